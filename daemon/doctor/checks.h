/* topotop doctor: what works on this machine with this process's privileges, found by trying it. */
#pragma once

#include "daemon/doctor/findings.h"

/* Appends a record for each check. A check that fails is no error. */
int checks_run(json_t *records, struct reason *why);

/* Its parts. */
void check_bpf(struct findings *findings);
void check_counters(struct findings *findings);
