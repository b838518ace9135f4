/* What each placeholder writes. Every function returns 1, 0 to decline, or -errno. */
#pragma once

#include "lib/analysis/advice/survey.h"

/* What a step that declines has written is thrown away. */
struct step {
    const struct survey *survey;
    const struct cpulist *promised; /* to earlier findings */
    FILE *reason;
    FILE *command;
    struct cpulist offered;
};

/* placement.c */
int step_move_culprit(struct step *step);
int step_move_subject(struct step *step);
int step_spread_subject(struct step *step);
int step_pin_subject(struct step *step);
int step_own_core(struct step *step);
int step_own_cache(struct step *step);
int step_share_cache(struct step *step);
int step_faster_core(struct step *step);
int step_omp_places(struct step *step);
int step_move_to_memory(struct step *step);

/* settings.c */
int step_bind_memory(struct step *step);
int step_omp_threads(struct step *step);
int step_lower_culprit(struct step *step);
int step_raise_quota(struct step *step);
int step_subject_filter(struct step *step);
int step_culprit_filter(struct step *step);
