/* A timeline's tracks. Each is described to the dialect, after its ancestors, when it is first asked for. */
#pragma once

#include "tui/export/sorter.h"
#include "tui/export/timeline.h"

struct track_row {
    struct site site;
    uint64_t kind;
    uint64_t metric;
    struct track track;
    /* Of a counter or a quality: what it shows now, and the sample that last said so. */
    struct value shown;
    bool is_showing;
    uint64_t sample;
};

struct tracks {
    const struct export *export;
    const struct dialect *dialect;
    struct sorter *sorter;
    uint64_t birth_ns; /* the time given to new ones */
    struct table rows;
    struct table classes;
    struct names regions;
};

struct tracks tracks_empty(const struct export *export, const struct dialect *dialect, struct sorter *sorter);
void tracks_release(struct tracks *tracks);

/* All are valid until the next call, and NULL when out of memory. `object` is NULL for an offline CPU. */
struct track_row *tracks_get(struct tracks *tracks, struct site site, hwloc_obj_t object,
                             enum track_kind kind, size_t metric);
struct track_row *tracks_of_machine(struct tracks *tracks, enum track_kind kind);
/* The texts are escaped already. */
struct track_row *tracks_of_region(struct tracks *tracks, uint64_t serial, const char *thread,
                                   const char *region);
