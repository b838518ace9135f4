/* Whether a difference is more than noise. */
#pragma once

#include <stddef.h>

#include "lib/analysis/batches.h"

/* The chance that Student's t, with at least one degree of freedom, is as far from 0 as `t`, on either side.
 */
double student_p(double t, double freedom);

/* The uncertainty of the difference of two independent estimates, by Welch and Satterthwaite. */
struct uncertainty welch_uncertainty(struct uncertainty a, struct uncertainty b);
/* Two-sided. Without any noise, every difference but 0 has a p of 0. */
double difference_p(double difference, struct uncertainty uncertainty);

/*
 * Holm's step-down procedure: sorts the p-values, and returns the largest that is significant, or -1. The
 * chance of any false finding among all of them is then at most `alpha`.
 */
double holm_limit(double *p, size_t count, double alpha);
