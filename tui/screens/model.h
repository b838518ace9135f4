/* The value of every metric at every place, for one moment and one filter. */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/screens/places.h"
#include "tui/screens/scale.h"

/* One metric or monitor, measured at every level. */
struct probe {
    struct metric metric;
    const struct monitor *monitor; /* or NULL */
    struct scale scale;
    struct measure levels[HWLOC_OBJ_TYPE_MAX];
};

/* A probe's value at a place. */
struct gauge {
    struct value value; /* a rate, where the scale says so */
    double intensity;   /* the number that the scale colours: per CPU, where the scale says so */
    bool filtered_out;
    const char *top_thread; /* of a CPU, or NULL; only in model.gauges */
    uint64_t top_run_ns;
};

struct model {
    const struct monitors *monitors;
    const struct filter *filter;
    const struct epoch *epoch;
    uint64_t step_ns;
    struct evaluator *evaluator;
    struct places places;
    struct table probes;
    const struct probe *chosen;
    char chosen_name[128]; /* outlasts the epoch */

    const struct frame *frame; /* NULL without data */
    uint64_t sampled_ns;       /* the end of the newest sample in the monitors' histories */
    struct table gauges;       /* the chosen probe's, one for each place */
};

/* Borrows both. */
struct model model_empty(const struct monitors *monitors, const struct filter *filter);
void model_release(struct model *model);

/* Borrows the epoch, and forgets the frame and all probes. */
int model_reset(struct model *model, const struct epoch *epoch, uint64_t step_ns);
/* May move all probes. On -ENOENT, `why` has the nearest valid names. */
int model_add_probe(struct model *model, const char *name, struct reason *why);
/* A reset, and a probe for all that the epoch has. The chosen metric stays if it can. */
int model_set_epoch(struct model *model, const struct epoch *epoch, uint64_t step_ns);

/* Borrows the frame, which may be NULL. Call it again with the same after changing the filter. */
int model_set_frame(struct model *model, const struct frame *frame);
/* How many of its CPUs are online and inside the filter. */
unsigned model_shown_cpus(const struct model *model, const struct place *place);
struct gauge model_read(const struct model *model, const struct probe *probe, const struct place *place);
/* Why the probe has no value there, or not an exact one; else NULL. */
const char *model_explain(const struct model *model, const struct probe *probe, const struct place *place);

/* In any letter case. NULL when there is none. */
const struct probe *model_probe(const struct model *model, const char *name);
/* On -ENOENT, `why` has the nearest valid names. */
int model_choose_metric(struct model *model, const char *name, struct reason *why);
/* Moves to the next or previous metric that can be measured here. */
void model_step_metric(struct model *model, bool forward);

enum {
    UNIT_TEXT_SIZE = 32
};

/* The unit that scale_format() leaves out, such as "Hz" or "/s"; else "". Returns `out`. */
char *probe_unit(const struct probe *probe, char out[UNIT_TEXT_SIZE]);
/* Whether it can be measured here, and tells of the load and not of the machine's build. */
bool probe_is_live(const struct probe *probe);
/* Whether it is a monitor whose "on" names one of the place's objects. */
bool probe_is_placed_on(const struct probe *probe, const struct place *place);

static inline struct gauge *model_gauge(const struct model *model, const struct place *place) {
    return table_at(&model->gauges, table_position(&model->places.all, place));
}
