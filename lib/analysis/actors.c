#include "lib/analysis/actors.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"

/* A change is told from this many CPUs on, and from this share of the larger side. */
#define LEAST_CPUS 0.1
#define LEAST_SHARE 0.25
/* Below this share of the other side, it was not there. */
#define ABSENT_SHARE 0.02

enum {
    COMMANDS_TOLD = 2 /* and one cgroup, of each list */
};

static void enter(struct cast *cast, enum actor_list list, const char *name, double run_s) {
    struct actor *actors = cast->lists[list].actors;
    size_t place = ACTORS_MAX - 1;
    size_t length = strlen(name);

    cast->lists[list].omitted_s = fmax(cast->lists[list].omitted_s, fmin(run_s, actors[place].run_s));
    if (run_s <= actors[place].run_s)
        return;
    for (; place > 0 && actors[place - 1].run_s < run_s; place--)
        actors[place] = actors[place - 1];
    actors[place].run_s = run_s;
    if (length < ACTOR_NAME_SIZE)
        memcpy(actors[place].name, name, length + 1);
    else
        snprintf(actors[place].name, ACTOR_NAME_SIZE, "...%s", name + length - (ACTOR_NAME_SIZE - 4));
}

int cast_take(struct cast *cast, const struct frame *frame, const struct filter *filter,
              struct table *scratch) {
    /* For each name: its run time in each list, then 1 or -1 once the filter has been asked about it. */
    enum {
        VERDICT = ACTOR_LIST_COUNT
    };
    size_t names = names_count(&frame->names);

    table_truncate(scratch, 0);
    double(*sums)[VERDICT + 1] = table_append(scratch, names * (VERDICT + 1));
    if (!sums)
        return -ENOMEM;
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct thread_row *thread = frame_thread(frame, row->thread);
        if (thread->kind > THREAD_OTHER || !filter_takes_cpu(filter, row->cpu))
            continue;
        double *verdict = &sums[row->cgroup][VERDICT];
        if (*verdict == 0)
            *verdict = filter_takes_cgroup(filter, frame_name(frame, row->cgroup)) ? 1 : -1;
        bool within = *verdict > 0 && filter_takes_thread(filter, thread);
        sums[thread->command][within ? COMMANDS_WITHIN : COMMANDS_AROUND] += ns_to_seconds(row->run_ns);
        sums[row->cgroup][within ? CGROUPS_WITHIN : CGROUPS_AROUND] += ns_to_seconds(row->run_ns);
    }

    *cast = (struct cast){ .seconds = ns_to_seconds(frame->covered_ns) };
    for (name_ref name = 1; name < names; name++)
        for (enum actor_list list = 0; list < ACTOR_LIST_COUNT; list++)
            if (sums[name][list] > 0)
                enter(cast, list, frame_name(frame, name), sums[name][list]);
    return 0;
}

/* The CPUs that it kept busy. Where it is missing from a full list, only bounds are known. */
struct usage {
    double least;
    double most;
};

static struct usage usage_of(struct casts casts, enum actor_list list, const char *name) {
    double listed_s = 0;
    double omitted_s = 0;
    double seconds = 0;

    for (const struct cast *cast = casts.at; cast < casts.at + casts.count; cast++) {
        const struct actor *actors = cast->lists[list].actors;
        size_t i = 0;
        while (i < ACTORS_MAX && strcmp(actors[i].name, name) != 0)
            i++;
        if (i < ACTORS_MAX)
            listed_s += actors[i].run_s;
        else
            omitted_s += cast->lists[list].omitted_s;
        seconds += cast->seconds;
    }
    return (struct usage){ listed_s / seconds, (listed_s + omitted_s) / seconds };
}

struct shift {
    const char *name;
    struct usage before;
    struct usage after;
    double cpus; /* the change that is certain */
};

static void weigh(struct casts before, struct casts after, enum actor_list list, const char *name,
                  struct shift top[COMMANDS_TOLD]) {
    for (size_t i = 0; i < COMMANDS_TOLD; i++)
        if (top[i].name && strcmp(top[i].name, name) == 0)
            return;

    struct shift shift = { name, usage_of(before, list, name), usage_of(after, list, name), 0 };
    shift.cpus = fmax(shift.after.least - shift.before.most, shift.before.least - shift.after.most);
    if (shift.cpus < fmax(LEAST_CPUS, LEAST_SHARE * fmax(shift.before.least, shift.after.least)))
        return;
    for (size_t i = 0; i < COMMANDS_TOLD; i++)
        if (shift.cpus > top[i].cpus) {
            struct shift displaced = top[i];
            top[i] = shift;
            shift = displaced;
        }
}

static void tell(const struct shift *shift, enum actor_list list, FILE *out) {
    bool grew = shift->after.least > shift->before.least;
    struct usage low = grew ? shift->before : shift->after;
    struct usage high = grew ? shift->after : shift->before;
    const char *bound = low.most - low.least >= 0.01 ? "at most " : "";

    fprintf(out, "; %s%s %s ", list == COMMANDS_AROUND || list == CGROUPS_AROUND ? "around it, " : "",
            list < CGROUPS_WITHIN ? "command" : "cgroup", shift->name);
    if (low.most < ABSENT_SHARE * high.least)
        fprintf(out, "%s (%.2f CPUs)", grew ? "appeared" : "left", high.least);
    else if (grew)
        fprintf(out, "grew from %s%.2f to %.2f CPUs", bound, low.most, high.least);
    else
        fprintf(out, "shrank from %.2f to %s%.2f CPUs", high.least, bound, low.most);
}

void casts_compare(struct casts before, struct casts after, FILE *out) {
    const struct casts sides[] = { before, after };

    for (enum actor_list list = 0; list < ACTOR_LIST_COUNT; list++) {
        struct shift top[COMMANDS_TOLD] = { 0 };
        for (const struct casts *side = sides; side < sides + ARRAY_SIZE(sides); side++)
            for (const struct cast *cast = side->at; cast < side->at + side->count; cast++)
                for (size_t i = 0; i < ACTORS_MAX && cast->lists[list].actors[i].run_s > 0; i++)
                    weigh(before, after, list, cast->lists[list].actors[i].name, top);
        for (size_t i = 0; i < (list < CGROUPS_WITHIN ? COMMANDS_TOLD : 1) && top[i].name; i++)
            tell(&top[i], list, out);
    }
}
