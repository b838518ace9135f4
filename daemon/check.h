/* topotopd --check. */
#pragma once

#include "daemon/settings.h"

/* Finds every mistake in the configuration that starting would, without privileges and without measuring. */
int check_configuration(const struct settings *settings, struct reason *why);
