/* A set of CPUs in little room. */
#pragma once

#include "lib/base/cpulist.h"

enum {
    CPU_TEXT_SIZE = 128
};

/* "0-3,8" if that fits in `width`, else "5 CPUs". Returns `out`. */
char *cpu_text(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]);
/* The same where no heading says what the numbers are: "CPUs 0-3,8", "CPU 2", "5 CPUs" or "no CPU". */
char *cpu_phrase(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]);
