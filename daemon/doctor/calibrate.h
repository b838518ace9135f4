/* topotop doctor --calibrate: counters held against code whose counts are known. */
#pragma once

#include "daemon/doctor/findings.h"

/* Appends a record for each event. */
int calibrate_run(json_t *records, struct reason *why);
