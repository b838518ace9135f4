/*
 * The series of /metrics. To export something new, name its family, and in each round give it values with
 * registry_put(). Running out of memory is counted in `errors`, and needs no handling by callers.
 */
#pragma once

#include "daemon/serve/prometheus/labels.h"
#include "lib/base/names.h"
#include "lib/query/value.h"

/* Stands in for the cgroups that the cap has no room for. */
#define CGROUP_OVERFLOW "(overflow)"

enum family_type {
    FAMILY_COUNTER,
    FAMILY_GAUGE,
    FAMILY_HISTOGRAM,
};

enum {
    /* Their ends are powers of four in nanoseconds, which are also ends of the collector's buckets. */
    WAIT_BUCKETS = 11,
    WAIT_FIRST_END_NS = 4096,
};

typedef uint64_t family_ref;

struct family {
    char *help;
    enum family_type type;
    uint64_t round;
    uint64_t previous_round;
    enum quality worst; /* of this round's values */
    bool was_inexact;
};

struct sample {
    struct value value; /* a counter's growth, a gauge's value, or the growth of a histogram's sum */
    const uint64_t *buckets;
};

struct registry {
    size_t cap;       /* of series that name a cgroup */
    size_t capped;    /* how many there are; a histogram counts with all its lines */
    size_t pairs;     /* those that name two */
    uint64_t refused; /* values that the cap kept from their own series */
    uint64_t expired;
    uint64_t errors;
    uint64_t round;
    uint64_t now_ns;
    struct names family_names;
    struct table families; /* of struct family, at their name's number - 1 */
    struct names texts;    /* labels and paths */
    struct table series;
    bool sorted;
};

struct registry registry_empty(size_t cap);
void registry_release(struct registry *registry);

/* Finds or adds it. The first help and type stay. */
family_ref registry_family(struct registry *registry, const char *name, enum family_type type,
                           const char *help);
/* For a family whose description a reload can change. */
void registry_set_help(struct registry *registry, family_ref ref, const char *help);
/* NULL for the 0 that registry_family() gives without memory. */
struct family *registry_family_at(const struct registry *registry, family_ref family);

/* A series is shown only in rounds that give it a value; a cgroup's counter also in those that give none. */
void registry_begin_round(struct registry *registry, uint64_t now_ns);
/* Lets the family show the values of the round before. */
void registry_carry(struct registry *registry, family_ref family);

/* False when the cap has no room for a new series. A missing value hides the series for this round. */
bool registry_put(struct registry *registry, family_ref family, const struct labels *labels,
                  struct sample sample);

/* Both steps, for an exact number. */
void registry_put_number(struct registry *registry, const char *name, enum family_type type, const char *help,
                         const struct labels *labels, double number);

/* Drops the series that have had no value for `age_ns`, unless they are counters of cgroups that exist. */
void registry_expire(struct registry *registry, uint64_t age_ns,
                     bool (*exists)(const char *cgroup, void *context), void *context);

/* In the text format 0.0.4. */
void registry_write(struct registry *registry, FILE *out);
