#include "tui/screens/cpu_text.h"

#include <stdio.h>
#include <string.h>

char *cpu_text(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]) {
    int length = (int)cpulist_format(cpus, out, CPU_TEXT_SIZE);

    if (length > width || length >= CPU_TEXT_SIZE)
        snprintf(out, CPU_TEXT_SIZE, "%u CPUs", cpulist_count(cpus));
    return out;
}

char *cpu_phrase(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]) {
    unsigned count = cpulist_count(cpus);
    char list[CPU_TEXT_SIZE];

    if (count == 0)
        snprintf(out, CPU_TEXT_SIZE, "no CPU");
    else if (!strchr(cpu_text(cpus, width, out), ' '))
        snprintf(out, CPU_TEXT_SIZE, "CPU%s %.100s", count > 1 ? "s" : "", cpu_text(cpus, width, list));
    return out;
}
