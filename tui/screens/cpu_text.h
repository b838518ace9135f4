/* A set of CPUs in little room. */
#pragma once

#include "lib/base/cpulist.h"

enum {
    CPU_TEXT_SIZE = 128
};

/* "0-3,8" if that fits in `width`, else "5 CPUs". Returns `out`. */
char *cpu_text(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]);
