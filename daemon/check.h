/* topotopd --check. */
#pragma once

#include "daemon/settings.h"

/* Finds every mistake in the configuration that starting would, without privileges and without measuring. */
int check_configuration(const struct settings *settings, struct reason *why);
/* The part of that which needs the names of the series. The epoch may lack a topology. */
int check_against_epoch(const struct settings *settings, const struct epoch *epoch, struct reason *why);
