/*
 * The steps that a rule's advice can name, worked out from the topology, idle time and affinities. Each is a
 * placeholder that gives text or declines, so that a template can go on to its next alternative.
 *
 *     adviser_begin()                      for each list of findings, the costliest first
 *         adviser_consider()               for each finding
 *             adviser_write() ...          for each placeholder of an alternative
 *             adviser_keep() or _drop()    as the alternative is used or not
 */
#pragma once

#include <stdio.h>

#include "lib/base/cpulist.h"
#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* Some tasks: those that match every field that is set. With none set, nobody. */
struct advice_party {
    const char *cgroup; /* its own threads, without its children's */
    uint64_t pid;
    uint64_t tid;
};

/* All of it is borrowed until the next adviser_consider(). */
struct advice_case {
    const struct epoch *epoch;
    const struct frame *frame; /* unfiltered, from the finding's time: one frame, or several merged */
    struct advice_party subject;
    struct advice_party culprit;
    const struct cpulist *where; /* or NULL, for wherever the subject ran */
};

struct adviser;

int adviser_new(struct adviser **ret);
void adviser_free(struct adviser *adviser); /* accepts NULL */
DEFINE_CLEANUP(struct adviser *, adviser_free)

/* The placeholders' names in turn, then NULL. */
const char *advice_placeholder_name(size_t index);

/* Forgets which CPUs were promised to earlier findings. */
void adviser_begin(struct adviser *adviser);
void adviser_consider(struct adviser *adviser, const struct advice_case *finding);

/*
 * Returns 1 after writing printable ASCII, 0 if the placeholder declines and wrote nothing, or -errno. A step
 * ends with its command, so nothing may follow it in a template, not even a full stop.
 */
int adviser_write(struct adviser *adviser, const char *name, FILE *out);
/* Promises the CPUs that were offered since the last keep or drop to this finding alone. */
void adviser_keep(struct adviser *adviser);
void adviser_drop(struct adviser *adviser);
