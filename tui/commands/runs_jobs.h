/* Finds the recordings that are the ranks of one job, and makes one run of them. */
#pragma once

#include "tui/commands/runs_file.h"

/* Whether it may be one of several. */
bool run_is_rank(const struct run *run);
/* Folds an array of struct run: each job's lowest rank takes in the others, which are left without a path. */
int runs_fold_jobs(struct table *runs);
/* As recording_totals(), for a run that has `files`. */
int job_totals(const struct run *run, struct epoch_cache *cache, const struct epoch **ret_epoch,
               struct frame *totals);
