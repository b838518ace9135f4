#include "lib/frame/epoch.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/frame/frame.h"

int epoch_new(struct epoch **ret) {
    CLEANUP(epoch_freep) struct epoch *epoch = calloc(1, sizeof(*epoch));
    if (!epoch)
        return -ENOMEM;
    epoch->series = ARRAY_OF(struct series);
    if (epoch_set_text(&epoch->host, "") < 0 || epoch_set_text(&epoch->boot_id, "") < 0 ||
        epoch_set_text(&epoch->notice, "") < 0)
        return -ENOMEM;
    *ret = TAKE(epoch);
    return 0;
}

void epoch_free(struct epoch *epoch) {
    if (!epoch)
        return;
    TABLE_FOREACH(struct series, series, &epoch->series)
        free((char *)series->name);
    table_release(&epoch->series);
    topology_free(epoch->topology);
    free(epoch->host);
    free(epoch->boot_id);
    free(epoch->notice);
    free(epoch);
}

int epoch_set_text(char **field, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        return -ENOMEM;
    free(*field);
    *field = copy;
    return 0;
}

/* Moves the strings to one new block, which `name` owns. */
static int copy_texts(struct series *series) {
    const char **texts[] = { &series->name,        &series->event,   &series->unit,
                             &series->description, &series->missing, &series->source };
    size_t size = 0;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (!*texts[i])
            *texts[i] = "";
        size += strlen(*texts[i]) + 1;
    }
    char *block = malloc(size);
    if (!block)
        return -ENOMEM;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        char *next = stpcpy(block, *texts[i]) + 1;
        *texts[i] = block;
        block = next;
    }
    return 0;
}

int epoch_add_series(struct epoch *epoch, const struct series *series) {
    struct series copy = *series;

    bool takes_column = copy.kind == SERIES_COUNTER && !(copy.missing && *copy.missing);
    if (takes_column && epoch->counter_count == COUNTERS_MAX)
        return -E2BIG;
    copy.column = takes_column ? (uint32_t)epoch->counter_count : 0;
    if (copy.scale == 0)
        copy.scale = 1;
    if (copy_texts(&copy) < 0)
        return -ENOMEM;
    if (table_extend(&epoch->series, &copy, 1) < 0) {
        free((char *)copy.name);
        return -ENOMEM;
    }
    epoch->counter_count += takes_column;
    return 0;
}

int epoch_set_missing(struct epoch *epoch, size_t position, const char *missing) {
    struct series *series = table_at(&epoch->series, position);
    struct series copy = *series;

    copy.missing = missing;
    if (copy_texts(&copy) < 0)
        return -ENOMEM;
    free((char *)series->name);
    *series = copy;
    return 0;
}

const struct series *epoch_find_series(const struct epoch *epoch, const char *name) {
    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (strcasecmp(series->name, name) == 0)
            return series;
    return NULL;
}

bool epoch_has_several_hosts(const struct epoch *epoch) {
    return strchr(epoch->host, ',') != NULL;
}

char *epoch_host_name(const struct epoch *epoch, uint64_t host, char out[HOST_NAME_SIZE]) {
    const char *name = epoch->host;

    for (; host > 0 && *name; name++)
        host -= *name == ',';
    snprintf(out, HOST_NAME_SIZE, "%.*s", (int)strcspn(name, ","), name);
    return out;
}

const char *collector_name(enum collector_kind collector) {
    static const char *const names[COLLECTOR_KIND_COUNT] = { "bpf", "proc", "simulated" };
    return names[collector];
}
