#include "tui/screens/cpu_text.h"

#include <stdio.h>

char *cpu_text(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]) {
    int length = (int)cpulist_format(cpus, out, CPU_TEXT_SIZE);

    if (length > width || length >= CPU_TEXT_SIZE)
        snprintf(out, CPU_TEXT_SIZE, "%u CPUs", cpulist_count(cpus));
    return out;
}
