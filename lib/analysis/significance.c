#include "lib/analysis/significance.h"

#include <math.h>
#include <stdlib.h>

enum {
    SIMPSON_STEPS = 64
};

/* With t = sqrt(freedom) / tan(x), the tail is an integral of sin(x)^(freedom - 1) over a finite range. */
double student_p(double t, double freedom) {
    double step = atan2(sqrt(freedom), fabs(t)) / SIMPSON_STEPS;
    double sum = 0;

    for (int i = 0; i <= SIMPSON_STEPS; i++) {
        double weight = i == 0 || i == SIMPSON_STEPS ? 1 : 2 + 2 * (i % 2);
        sum += weight * pow(sin(i * step), freedom - 1);
    }
    double whole = sqrt(M_PI) / 2 * tgamma(freedom / 2) / tgamma((freedom + 1) / 2);
    return fmin(1, sum * step / 3 / whole);
}

struct uncertainty welch_uncertainty(struct uncertainty a, struct uncertainty b) {
    double error = hypot(a.standard_error, b.standard_error);

    if (a.freedom == 0 || b.freedom == 0)
        return (struct uncertainty){ 0 };
    if (error == 0)
        return (struct uncertainty){ 0, a.freedom + b.freedom };
    double inverse =
        pow(a.standard_error / error, 4) / a.freedom + pow(b.standard_error / error, 4) / b.freedom;
    return (struct uncertainty){ error, 1 / inverse };
}

double difference_p(double difference, struct uncertainty uncertainty) {
    if (uncertainty.standard_error == 0)
        return difference == 0 ? 1 : 0;
    return student_p(difference / uncertainty.standard_error, uncertainty.freedom);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double holm_limit(double *p, size_t count, double alpha) {
    double limit = -1;

    if (count > 0)
        qsort(p, count, sizeof(*p), compare_doubles);
    for (size_t i = 0; i < count && p[i] <= alpha / (double)(count - i); i++)
        limit = p[i];
    return limit;
}
