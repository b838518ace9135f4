/* topotop doctor: what works on this machine, what does not, why, and the remedy. */
#pragma once

#include "tui/options.h"

/* A check that fails is a result and no error. Returns 0, or a negative errno that has been logged. */
int doctor_run(const struct options *options);
