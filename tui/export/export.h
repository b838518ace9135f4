/* What the formats of `topotop export` are given, and what each must do. */
#pragma once

#include <errno.h>

#include "lib/frame/trace.h"
#include "lib/store/recording.h"
#include "tui/export/readout.h"

#define SIMULATED_BANNER "SIMULATED: made-up data, not a measurement"

struct export {
    FILE *stream;
    const struct metadata *metadata;
    struct filter filter;
    struct readout readout;
    struct table about;   /* PAIRS: the recording, the filter and the time of the start */
    struct names notes;   /* what a reader must know of the data, a sentence each; complete only at the end */
    struct extent extent; /* of the frames so far; its start is known from the first trace or frame on */
    bool simulated;
    uint64_t size_max;
};

/* Logs it, and keeps it for the file unless it is there already. */
void export_note(struct export *export, const char *format, ...) PRINTF_LIKE(2, 3);
/* Merges frames, keeping only those threads apart that the filter or a monitor must tell apart. Logs errors.
 */
int export_merge(const struct export *export, struct frame *into, const struct frame *from);
/* Fills `about`, once the start is known. */
int export_describe(struct export *export);
/* Notes what the frames' health counts, added up, call for. */
void export_note_health(struct export *export, const uint64_t health[HEALTH_COUNT]);

/* From take_trace() or take_sample(): the file has reached its size limit, and is to be finished. */
#define ERROR_EXPORT_FULL (-ECANCELED)

/* Any other failure has been logged. */
struct exporter {
    const char *name;
    const char *extensions[2];
    const char *default_metrics[4];
    /* If set: how many samples it has room for. The recording must then be seekable. */
    uint64_t (*samples_max)(const struct export *export);
    int (*start)(struct export *export, void **ret_state);
    int (*take_trace)(void *state, const struct trace *trace); /* may be NULL */
    int (*take_frame)(void *state, const struct frame *frame); /* before it is merged; may be NULL */
    /* export->readout has its values. */
    int (*take_sample)(void *state, const struct frame *sample);
    int (*finish)(void *state);
    void (*release)(void *state);
};

extern const struct exporter svg_exporter;
extern const struct exporter perfetto_exporter;
extern const struct exporter paje_exporter;
