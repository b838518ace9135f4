#include "lib/analysis/advice/commands.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/shell.h"
#include "lib/base/text.h"

/* A unit stands for a crew that has this much of its run time. */
#define UNIT_SHARE_MIN 0.9

/* As systemd.unit(5) allows. So it holds no glob, which systemctl would expand. */
static bool is_unit_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\\@";
    return *name != '-' && *name != '.' && name[strspn(name, allowed)] == '\0';
}

bool command_find_unit(const char *cgroup, struct unit *ret) {
    /* Below the first that is no slice, names belong to a container or a user, who can copy ours. */
    for (const char *start = cgroup; start && *start == '/';) {
        size_t length = strcspn(++start, "/");

        if (length > NAME_MAX || start + length - cgroup >= PATH_MAX)
            return false;
        /* systemd puts an underscore before a name that the kernel might use itself. */
        size_t escape = *start == '_';
        snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(length - escape), start + escape);
        start += length;
        if (text_ends_with(ret->name, ".slice"))
            continue;
        snprintf(ret->cgroup, sizeof(ret->cgroup), "%.*s", (int)(start - cgroup), cgroup);
        return (text_ends_with(ret->name, ".service") || text_ends_with(ret->name, ".scope")) &&
               is_unit_name(ret->name) && !text_starts_with(ret->name, "session-") &&
               !text_starts_with(ret->name, "user@") && strcmp(ret->name, "init.scope") != 0;
    }
    return false;
}

void command_write_cpus(const struct cpulist *cpus, FILE *out) {
    char text[CPULIST_TEXT_SIZE];

    cpulist_format(cpus, text, sizeof(text));
    fputs(text, out);
}

void command_write_cgroup_file(const char *cgroup, const char *file, FILE *out) {
    fputs("\"$(findmnt -nfo TARGET -t cgroup2)\"", out);
    shell_write_word(cgroup, out);
    fprintf(out, "/%s", file);
}

void command_start_set_property(const struct unit *unit, const char *property, FILE *out) {
    fputs("systemctl set-property ", out);
    shell_write_word(unit->name, out);
    fprintf(out, " %s=", property);
}

static bool crew_is_cgroup(const struct crew *crew) {
    return !crew->party.pid && !crew->party.tid && !crew->holds_other && crew->cgroup &&
           strcmp(crew->cgroup, "/") != 0;
}

static bool crew_is_unit(const struct survey *survey, enum side side, struct unit *ret) {
    const struct crew *crew = &survey->crews[side];
    const char *other = survey->crews[!side].cgroup;
    struct unit others;

    if (crew->party.tid || crew->holds_other || !command_find_unit(crew->cgroup, ret) ||
        (command_find_unit(other, &others) && strcmp(others.cgroup, ret->cgroup) == 0))
        return false;
    return (double)crew->run_ns >= UNIT_SHARE_MIN * (double)survey_subtree_run_ns(survey, ret->cgroup);
}

static bool overlap(const struct cpulist *a, const struct cpulist *b) {
    CPULIST_FOREACH(cpu, a)
        if (cpulist_has(b, cpu))
            return true;
    return false;
}

static bool lies_within(const struct cpulist *inner, const struct cpulist *outer) {
    CPULIST_FOREACH(cpu, inner)
        if (!cpulist_has(outer, cpu))
            return false;
    return true;
}

/* Whole processes, unless that would take along threads that are not meant. */
static int write_tasksets(const struct survey *survey, const struct crew *crew, const struct cpulist *cpus,
                          FILE *out) {
    CLEANUP(table_release) struct table ids = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) };
    bool by_thread = crew->party.tid || crew->holds_other;

    TABLE_FOREACH(const struct member, member, &crew->members) {
        const struct thread_row *thread = frame_thread(survey->frame, member->thread);
        if (survey_affinity(survey, member->thread) && thread->tid && thread->pid &&
            !table_upsert(&ids, by_thread ? &thread->tid : &thread->pid))
            return -ENOMEM;
    }
    if (crew_is_cgroup(crew) && (crew->has_unknown || ids.count > COMMAND_TASKS_MAX)) {
        fputs("xargs -rn1 taskset -a -c -p ", out);
        command_write_cpus(cpus, out);
        fputs(" < ", out);
        command_write_cgroup_file(crew->cgroup, "cgroup.procs", out);
        return 1;
    }
    if (ids.count == 0 || ids.count > COMMAND_TASKS_MAX)
        return 0;
    TABLE_FOREACH(const uint64_t, id, &ids) {
        fprintf(out, "%staskset %s-c -p ", id == table_first(&ids) ? "" : "; ", by_thread ? "" : "-a ");
        command_write_cpus(cpus, out);
        fprintf(out, " %" PRIu64, *id);
    }
    return 1;
}

int command_confine(const struct survey *survey, enum side side, const struct cpulist *cpus, FILE *out) {
    const struct crew *crew = &survey->crews[side];
    struct unit unit;

    if (!crew_is_unit(survey, side, &unit))
        return write_tasksets(survey, crew, cpus, out);

    struct cpulist reach = survey_reach(survey, crew->cgroup);
    if (!crew_is_cgroup(crew) && lies_within(cpus, &reach))
        return write_tasksets(survey, crew, cpus, out);

    command_start_set_property(&unit, "AllowedCPUs", out);
    command_write_cpus(cpus, out);
    fputs(" --runtime", out);
    /*
     * A frame does not tell a cpuset from a thread's own mask. Since Linux 6.2 that mask outlives a change of
     * the cpuset, unless the two have no CPU in common.
     */
    if (!overlap(cpus, &reach) || (crew->affinity && lies_within(cpus, &reach)))
        return 1;
    fputs("; ", out);
    return write_tasksets(survey, crew, cpus, out);
}
