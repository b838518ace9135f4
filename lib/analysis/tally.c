#include "lib/analysis/tally.h"

#include <errno.h>
#include <string.h>

static int count(struct tally_slot slots[TALLY_SLOTS], const char *cgroup, uint64_t pid, const char *name,
                 double weight) {
    struct tally_slot *lightest = slots;

    for (struct tally_slot *slot = slots; slot < slots + TALLY_SLOTS; slot++) {
        if (slot->cgroup && slot->pid == pid && strcmp(slot->cgroup, cgroup) == 0 &&
            strcmp(slot->name, name) == 0) {
            slot->weight += weight;
            return 0;
        }
        if (slot->weight < lightest->weight)
            lightest = slot;
    }
    AUTO_FREE char *kept_cgroup = strdup(cgroup);
    AUTO_FREE char *kept_name = strdup(name);
    if (!kept_cgroup || !kept_name)
        return -ENOMEM;
    free(lightest->cgroup);
    free(lightest->name);
    *lightest = (struct tally_slot){ TAKE(kept_cgroup), TAKE(kept_name), pid, lightest->weight + weight,
                                     lightest->weight };
    return 0;
}

int tally_add(struct tally *tally, const char *cgroup, uint64_t pid, const char *name, double weight) {
    if (weight <= 0)
        return 0;
    tally->total += weight;
    int r = count(tally->cgroups, cgroup, 0, "", weight);
    return r >= 0 && pid ? count(tally->processes, cgroup, pid, name, weight) : r;
}

static double certain_weight(const struct tally_slot *slot) {
    return slot->weight - slot->inherited;
}

static int merge_slots(struct tally_slot into[TALLY_SLOTS], const struct tally_slot from[TALLY_SLOTS]) {
    for (const struct tally_slot *slot = from; slot < from + TALLY_SLOTS; slot++)
        if (slot->cgroup && count(into, slot->cgroup, slot->pid, slot->name, certain_weight(slot)) < 0)
            return -ENOMEM;
    return 0;
}

int tally_merge(struct tally *into, const struct tally *from) {
    into->total += from->total;
    int r = merge_slots(into->cgroups, from->cgroups);
    return r < 0 ? r : merge_slots(into->processes, from->processes);
}

void tally_release(struct tally *tally) {
    for (size_t i = 0; i < TALLY_SLOTS; i++) {
        free(tally->cgroups[i].cgroup);
        free(tally->cgroups[i].name);
        free(tally->processes[i].cgroup);
        free(tally->processes[i].name);
    }
    *tally = (struct tally){ 0 };
}

static struct leader top(const struct tally_slot slots[TALLY_SLOTS], const char *cgroup, double total) {
    const struct tally_slot *best = NULL;

    for (const struct tally_slot *slot = slots; slot < slots + TALLY_SLOTS; slot++)
        if (slot->cgroup && (!cgroup || strcmp(slot->cgroup, cgroup) == 0) &&
            (!best || certain_weight(slot) > certain_weight(best)))
            best = slot;
    if (!best)
        return (struct leader){ 0 };
    struct party party = { .known = true,
                           .level.kind = best->pid ? DIMENSION_PROCESS : DIMENSION_CGROUP,
                           .number = best->pid,
                           .pid = best->pid,
                           .name = best->pid ? best->name : NULL,
                           .cgroup = best->cgroup };
    double share = certain_weight(best) / total;
    return (struct leader){ party, share < 1 ? share : 1 };
}

struct leader tally_top_cgroup(const struct tally *tally) {
    return top(tally->cgroups, NULL, tally->total);
}

struct leader tally_top_process(const struct tally *tally, const char *cgroup) {
    return top(tally->processes, cgroup, tally->total);
}
