#include "lib/analysis/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

char *party_label(const struct party *party, char *out, size_t size) {
    if (party->level.kind == DIMENSION_CGROUP)
        snprintf(out, size, "%s", party->cgroup);
    else if (party->rank)
        snprintf(out, size, "%s (%" PRIu64 ", rank %" PRIu64 ")", party->name, party->number,
                 party->rank - 1);
    else if (!dimension_is_place(party->level))
        snprintf(out, size, "%s (%" PRIu64 ")", party->name, party->number);
    else if (party->level.level == HWLOC_OBJ_MACHINE)
        snprintf(out, size, "the machine");
    else
        snprintf(out, size, "%s %" PRIu64,
                 party->level.level == HWLOC_OBJ_PU ? "CPU" : dimension_name(party->level), party->number);
    return out;
}

bool party_equal(const struct party *a, const struct party *b) {
    if (!a->known || !b->known || !dimension_equal(a->level, b->level) || a->host != b->host)
        return false;
    return a->level.kind == DIMENSION_CGROUP ? strcmp(a->cgroup, b->cgroup) == 0 : a->number == b->number;
}

bool party_lies_within(const struct party *inner, const struct party *outer) {
    if (!inner->known || !outer->known)
        return false;
    if (dimension_equal(inner->level, outer->level))
        return party_equal(inner, outer);
    if (dimension_is_place(outer->level))
        return !dimension_is_place(inner->level) || outer->level.level == HWLOC_OBJ_MACHINE;
    if (outer->level.kind == DIMENSION_CGROUP)
        return inner->cgroup && strcmp(inner->cgroup, outer->cgroup) == 0;
    return inner->level.kind == DIMENSION_THREAD && inner->pid == outer->pid;
}

/* Each step is used from `from` on. */
struct step {
    double from;
    double size;
    const char *word;
};

static const struct step times[] = { { 7200, 3600, " h" },       { 120, 60, " min" },    { 0.9995, 1, " s" },
                                     { 0.9995e-3, 1e-3, " ms" }, { 1e-12, 1e-6, " us" }, { 0, 1, " s" } };
static const struct step amounts[] = { { 1e9, 1e9, " billion" }, { 1e6, 1e6, " million" }, { 0, 1, "" } };

char *amount_format(double number, enum metric_unit unit, char out[AMOUNT_TEXT_SIZE]) {
    const struct step *step = unit == UNIT_SECONDS ? times : amounts;

    while (fabs(number) < step->from)
        step++;
    double scaled = number / step->size;
    if (unit == UNIT_SHARE)
        snprintf(out, AMOUNT_TEXT_SIZE, fabs(number) < 0.01 ? "%.1g%%" : "%.0f%%", 100 * number);
    else if (fabs(scaled) < 1e6 && (fabs(scaled) >= 100 || (unit == UNIT_COUNT && step->size == 1)))
        snprintf(out, AMOUNT_TEXT_SIZE, "%.0f%s", scaled, step->word);
    else
        snprintf(out, AMOUNT_TEXT_SIZE, "%.3g%s", scaled, step->word);
    return out;
}
