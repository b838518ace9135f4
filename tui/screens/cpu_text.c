#include "tui/screens/cpu_text.h"

#include <stdio.h>

char *cpu_text(const struct cpulist *cpus, int width, char out[CPU_TEXT_SIZE]) {
    unsigned count = 0;
    int length = 0;

    out[0] = '\0';
    CPULIST_FOREACH(cpu, cpus) {
        bool continues = cpu > 0 && cpulist_has(cpus, cpu - 1);
        bool is_inside = continues && cpulist_has(cpus, cpu + 1);
        const char *separator = continues ? "-" : count ? "," : "";
        if (!is_inside && length < CPU_TEXT_SIZE)
            length += snprintf(out + length, (size_t)(CPU_TEXT_SIZE - length), "%s%u", separator, cpu);
        count++;
    }
    if (length > width || length >= CPU_TEXT_SIZE)
        snprintf(out, CPU_TEXT_SIZE, "%u CPUs", count);
    return out;
}
