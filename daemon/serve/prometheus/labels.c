#include "daemon/serve/prometheus/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/text.h"
#include "lib/frame/frame.h"
#include "lib/query/cgroup_label.h"

void labels_clear(struct labels *labels) {
    labels->text[0] = '\0';
    labels->length = 0;
    labels->cgroups[0] = labels->cgroups[1] = NULL;
}

static void add_text(struct labels *labels, const char *name, const char *text) {
    if (labels->length + strlen(name) + 2 * strlen(text) + sizeof(",=\"\"") > sizeof(labels->text))
        return;
    char *end = stpcpy(labels->text + labels->length, labels->length ? "," : "");
    end = stpcpy(stpcpy(end, name), "=\"");
    for (const char *c = text; *c; c++) {
        if (*c == '\\' || *c == '"')
            *end++ = '\\';
        *end++ = *c;
    }
    labels->length = (size_t)(stpcpy(end, "\"") - labels->text);
}

void labels_add(struct labels *labels, const char *name, const char *value) {
    char text[LABEL_VALUE_MAX + 1];
    size_t hash_size = sizeof("#01234567");

    if (strcmp(text_escape(value, TEXT_TERMINAL, text, sizeof(text) - hash_size + 1), value) != 0)
        snprintf(text + strlen(text), hash_size, "#%08" PRIx32,
                 (uint32_t)crc32_z(0, (const Bytef *)value, strlen(value)));
    add_text(labels, name, text);
}

static const char *note_cgroup(struct labels *labels, const char *path) {
    return labels->cgroups[labels->cgroups[0] ? 1 : 0] = *path ? path : CGROUP_UNKNOWN;
}

void labels_add_cgroup(struct labels *labels, const char *name, const char *path) {
    char readable[CGROUP_LABEL_SIZE];
    char second_name[32];

    labels_add(labels, name, note_cgroup(labels, path));
    if (*cgroup_label(path, readable)) {
        stpcpy(stpcpy(second_name, name), "_name");
        labels_add(labels, second_name, readable);
    }
}

void labels_repeat_cgroup(struct labels *labels, const char *text, const char *path) {
    char *end = stpcpy(labels->text + labels->length, labels->length ? "," : "");

    labels->length = (size_t)(stpcpy(end, text) - labels->text);
    note_cgroup(labels, path);
}

/* printf would be most of the cost of a frame on a large machine. */
static void add_number(struct labels *labels, const struct hwloc_obj *object) {
    char digits[16] = "";
    char *first = digits + sizeof(digits) - 1;
    unsigned number = topology_number(object);

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    add_text(labels, object->type == HWLOC_OBJ_PU ? "cpu" : level_name(object->type), first);
}

static const hwloc_obj_type_t around[] = { HWLOC_OBJ_CORE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                                           HWLOC_OBJ_PACKAGE };

/* By type, so that a node has no "l3" label on a machine where the two happen to coincide. */
static size_t first_around(hwloc_obj_type_t type) {
    switch (type) {
    case HWLOC_OBJ_PU:
        return 0;
    case HWLOC_OBJ_CORE:
    case HWLOC_OBJ_L1CACHE:
    case HWLOC_OBJ_L2CACHE:
        return 1;
    case HWLOC_OBJ_L3CACHE:
        return 2;
    default:
        return 3;
    }
}

void labels_add_object(struct labels *labels, const struct topology *topology,
                       const struct hwloc_obj *object) {
    if (!object || object->type == HWLOC_OBJ_MACHINE)
        return;
    add_number(labels, object);
    int cpu = hwloc_bitmap_first(object->cpuset);
    for (size_t i = first_around(object->type); cpu >= 0 && i < ARRAY_SIZE(around); i++) {
        const struct hwloc_obj *outer = topology_object_of(topology, around[i], (uint64_t)cpu);
        if (outer && outer != object && hwloc_bitmap_isincluded(object->cpuset, outer->cpuset))
            add_number(labels, outer);
    }
}

static const struct unit {
    const char *symbol;
    const char *short_suffix;
    const char *suffix;
} units[] = {
    { "s", "_s", "_seconds" },         { "B", "_b", "_bytes" },
    { "J", "_j", "_joules" },          { "Joules", "_j", "_joules" },
    { "W", "_w", "_watts" },           { "Hz", "_hz", "_hertz" },
    { "°C", "_c", "_celsius" },        { "C", "_c", "_celsius" },
    { "share", "_ratio", "_ratio" },   { "B/s", "_bytes_per_second", "_bytes_per_second" },
    { "/s", "_per_s", "_per_second" },
};

void metric_name_make(char out[METRIC_NAME_MAX], const char *prefix, const char *name, const char *unit,
                      bool counter) {
    /* Prometheus reads these endings as parts of a counter or histogram. */
    static const char *const reserved[] = { "_total", "_count", "_sum", "_bucket" };
    char *end = stpcpy(out, prefix);

    for (const char *c = name; *c && end < out + METRIC_NAME_MAX - 32; c++)
        if (isascii(*c) && isalnum(*c))
            *end++ = (char)tolower(*c);
        else if (end[-1] != '_')
            *end++ = '_';
    end -= end[-1] == '_';
    *end = '\0';

    for (const struct unit *known = units; known < units + ARRAY_SIZE(units); known++)
        if (strcmp(unit, known->symbol) == 0 && !text_ends_with(out, known->suffix))
            end = stpcpy(end - (text_ends_with(out, known->short_suffix) ? strlen(known->short_suffix) : 0),
                         known->suffix);
    if (counter && !text_ends_with(out, "_total"))
        stpcpy(end, "_total");
    for (size_t i = 0; !counter && i < ARRAY_SIZE(reserved); i++)
        if (text_ends_with(out, reserved[i]))
            stpcpy(end, "_value");
}
