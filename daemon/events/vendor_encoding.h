/* libpfm4's encoding of a vendor's event, fitted to the PMUs of this machine. */
#pragma once

#include "daemon/events/event.h"

/* -ENOENT when none of this machine's tables has the name, -EINVAL when it is used wrongly. */
int vendor_encode(const struct table *pmus, const char *name, struct event *event, struct reason *why);
