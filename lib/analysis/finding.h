/* One problem that a rule found: who lost how much time, where, when and to whom. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/query/metric.h"

enum {
    PARTY_LABEL_SIZE = 4096,
    AMOUNT_TEXT_SIZE = 48,
};

/* A cgroup, process or thread, or an object of the topology. The strings are untrusted bytes. */
struct party {
    bool known;
    struct dimension level;
    uint64_t number;    /* a pid, a tid, or an object's number as in `stat` */
    uint64_t pid;       /* of a process or thread */
    const char *name;   /* of a process or thread, else NULL */
    const char *cgroup; /* of a cgroup, process or thread, else NULL */
    uint64_t rank;      /* of a process or thread, both as in its thread_row */
    uint64_t host;
};

/* The function with most of a party's samples. The strings are untrusted bytes. */
struct hot_code {
    const char *function; /* NULL without samples, and then so are the others */
    const char *binary;   /* these two may be "" */
    const char *file;
    unsigned line;
    double share; /* 0 to 1 */
};

struct finding {
    uint64_t id; /* from 1, in the order in which findings began */
    const char *rule;
    struct party subject;
    struct party culprit;      /* may be unknown */
    struct party where;        /* the smallest object that holds `cpus` */
    char host[HOST_NAME_SIZE]; /* in a job across hosts, else "" */
    struct cpulist cpus;       /* where most of the time was lost */
    uint64_t start_ns; /* CLOCK_REALTIME, from the first to the last interval in which the rule held */
    uint64_t end_ns;
    uint64_t first_ns; /* that start on the frames' clock */
    bool ended;
    double lost_s;
    double severity;      /* 0 to 1 */
    double confidence;    /* 0 to 1 */
    double culprit_share; /* of the blame, 0 to 1 */
    const char *message;  /* both hold untrusted bytes; the advice may be "" */
    const char *advice;
    struct hot_code subject_code;
    struct hot_code culprit_code;
};

/* A rule that lacked its data, wholly or in part. */
struct unchecked {
    const char *rule;
    const char *why;
    bool partly;
};

/* "/a/b", "solver (812)", "CPU 3", "l3 1" or "the machine", unescaped. Returns `out`. */
char *party_label(const struct party *party, char *out, size_t size);
/* Whether all of `inner` is part of `outer`. A place holds any task. */
bool party_lies_within(const struct party *inner, const struct party *outer);
bool party_equal(const struct party *a, const struct party *b);

static inline bool party_is_machine(const struct party *party) {
    return party->level.kind == DIMENSION_LEVEL && party->level.level == HWLOC_OBJ_MACHINE;
}

/* For sentences: "1.15 s", "12 min", "73%", "1.2 million". Returns `out`. */
char *amount_format(double number, enum metric_unit unit, char out[AMOUNT_TEXT_SIZE]);
