#include "lib/base/cpulist.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"

unsigned cpulist_next(const struct cpulist *list, unsigned from) {
    for (; from < CPUS_MAX; from = (from / 64 + 1) * 64) {
        uint64_t rest = list->words[from / 64] >> (from % 64);
        if (rest)
            return from + (unsigned)__builtin_ctzll(rest);
    }
    return CPUS_MAX;
}

static int parse_cpu(const char **text, unsigned *ret) {
    char *end = NULL;

    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return -EINVAL;
    unsigned long cpu = strtoul(*text, &end, 10);
    if (cpu >= CPUS_MAX)
        return -ERANGE;
    *text = end + strspn(end, " ");
    *ret = (unsigned)cpu;
    return 0;
}

int cpulist_parse(struct cpulist *list, const char *text) {
    while (*(text += strspn(text, ", \t\r\n"))) {
        unsigned first = 0;
        int r = parse_cpu(&text, &first);
        unsigned last = first;
        if (r >= 0 && *text == '-') {
            text++;
            r = parse_cpu(&text, &last);
        }
        if (r < 0)
            return r;
        if (last < first)
            return -EINVAL;
        for (unsigned cpu = first; cpu <= last; cpu++)
            cpulist_add(list, cpu);
    }
    return 0;
}

int cpulist_read(struct cpulist *list, const char *path) {
    char text[CPUS_MAX * 3];
    int r = file_read(text, sizeof(text), "%s", path);
    return r < 0 ? r : cpulist_parse(list, text);
}

size_t cpulist_format(const struct cpulist *list, char *out, size_t size) {
    size_t length = 0;

    out[0] = '\0';
    CPULIST_FOREACH(cpu, list) {
        bool continues = cpu > 0 && cpulist_has(list, cpu - 1);
        const char *separator = continues ? "-" : length ? "," : "";
        size_t used = length < size ? length : size;
        if (!continues || !cpulist_has(list, cpu + 1))
            length += (size_t)snprintf(out + used, size - used, "%s%u", separator, cpu);
    }
    return length;
}

unsigned cpulist_count(const struct cpulist *list) {
    unsigned count = 0;

    for (size_t i = 0; i < CPUS_MAX / 64; i++)
        count += (unsigned)__builtin_popcountll(list->words[i]);
    return count;
}
