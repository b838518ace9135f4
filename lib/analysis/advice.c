#include "lib/analysis/advice.h"

#include <errno.h>
#include <string.h>

#include "lib/analysis/advice/steps.h"

static const struct placeholder {
    const char *name;
    int (*write)(struct step *step);
} placeholders[] = {
    { "move_culprit", step_move_culprit },
    { "move_subject", step_move_subject },
    { "spread_subject", step_spread_subject },
    { "pin_subject", step_pin_subject },
    { "own_core", step_own_core },
    { "own_cache", step_own_cache },
    { "share_cache", step_share_cache },
    { "faster_core", step_faster_core },
    { "move_to_memory", step_move_to_memory },
    { "bind_memory", step_bind_memory },
    { "omp_places", step_omp_places },
    { "omp_threads", step_omp_threads },
    { "lower_culprit", step_lower_culprit },
    { "raise_quota", step_raise_quota },
    { "subject_filter", step_subject_filter },
    { "culprit_filter", step_culprit_filter },
};

struct adviser {
    struct advice_case finding;
    struct survey survey;
    bool is_surveyed; /* not before a placeholder is asked for: it costs a pass over the frame */
    struct cpulist promised;
    struct cpulist offered;
};

int adviser_new(struct adviser **ret) {
    *ret = calloc(1, sizeof(**ret));
    return *ret ? 0 : -ENOMEM;
}

void adviser_free(struct adviser *adviser) {
    if (!adviser)
        return;
    survey_discard(&adviser->survey);
    free(adviser);
}

const char *advice_placeholder_name(size_t index) {
    return index < ARRAY_SIZE(placeholders) ? placeholders[index].name : NULL;
}

static const struct placeholder *find_placeholder(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++)
        if (strcasecmp(placeholders[i].name, name) == 0)
            return &placeholders[i];
    return NULL;
}

void adviser_begin(struct adviser *adviser) {
    adviser->promised = (struct cpulist){ 0 };
}

void adviser_consider(struct adviser *adviser, const struct advice_case *finding) {
    adviser_drop(adviser);
    adviser->finding = *finding;
    adviser->is_surveyed = false;
}

static int run_step(const struct placeholder *placeholder, struct step *step, char **reason, char **command) {
    size_t sizes[2];
    AUTO_FCLOSE FILE *reason_file = open_memstream(reason, &sizes[0]);
    AUTO_FCLOSE FILE *command_file = open_memstream(command, &sizes[1]);

    if (!reason_file || !command_file)
        return -ENOMEM;
    step->reason = reason_file;
    step->command = command_file;
    int r = placeholder->write(step);
    return fflush(reason_file) || fflush(command_file) ? -ENOMEM : r;
}

int adviser_write(struct adviser *adviser, const char *name, FILE *out) {
    const struct placeholder *placeholder = find_placeholder(name);
    struct step step = { .survey = &adviser->survey, .promised = &adviser->promised };
    AUTO_FREE char *reason = NULL;
    AUTO_FREE char *command = NULL;

    if (!placeholder)
        return -ENOENT;
    if (!adviser->finding.frame || !adviser->finding.epoch)
        return 0;
    if (!adviser->is_surveyed && survey_take(&adviser->survey, &adviser->finding) < 0)
        return -ENOMEM;
    adviser->is_surveyed = true;

    int r = run_step(placeholder, &step, &reason, &command);
    if (r <= 0)
        return r;
    fprintf(out, "%s%s%s", reason, *command ? ": " : "", command);
    CPULIST_FOREACH(cpu, &step.offered)
        cpulist_add(&adviser->offered, cpu);
    return 1;
}

void adviser_keep(struct adviser *adviser) {
    CPULIST_FOREACH(cpu, &adviser->offered)
        cpulist_add(&adviser->promised, cpu);
    adviser_drop(adviser);
}

void adviser_drop(struct adviser *adviser) {
    adviser->offered = (struct cpulist){ 0 };
}
