/*
 * What Perfetto and Paje have in common: tracks nested as the machine is, and events on them in the order of
 * time. A dialect only spells them. All text that it gets is valid UTF-8 without control characters.
 */
#pragma once

#include "tui/export/export.h"

enum track_kind {
    TRACK_OBJECT,  /* a part of the machine; the others are its children */
    TRACK_COUNTER, /* a metric's values */
    TRACK_QUALITY, /* slices for as long as that metric is not exact, named after the quality */
    TRACK_THREADS, /* a CPU's slices and wakeups */
    TRACK_NOTES,
    TRACK_REGION, /* its instances in one thread, which is an object below the machine */
    TRACK_KIND_COUNT,
};

/* Ids count from 1. */
struct track {
    uint64_t id;
    uint64_t parent; /* 0 for the machine */
    /* Tracks of one class have the same kind, level or metric, and their parents have one class too. */
    uint64_t class;
    uint64_t parent_class;
    enum track_kind kind;
};

struct track_description {
    const char *name;
    const char *class_name; /* set for the first track of its class */
    const char *unit;
    int32_t rank; /* orders it among its siblings */
};

struct detail {
    const char *name;
    const char *text; /* or NULL, for the number */
    uint64_t number;
};

enum event_kind {
    EVENT_VALUE,
    EVENT_BEGIN,
    EVENT_END,
    EVENT_INSTANT
};

enum {
    DETAILS_MAX = 8,
    /* The details of events on TRACK_THREADS start with these. */
    DETAIL_TID = 0,
    DETAIL_PID,
    DETAIL_CGROUP,
};

struct event {
    enum event_kind kind;
    uint64_t time_ns; /* since the export's start */
    double value;
    const char *name;
    uint64_t flow; /* joins a wakeup to the slice that it led to, or 0 */
    size_t detail_count;
    struct detail details[DETAILS_MAX];
};

struct dialect {
    void (*put_preamble)(FILE *stream, bool simulated); /* may be NULL */
    void (*put_track)(FILE *stream, const struct track *track, const struct track_description *description,
                      uint64_t time_ns);
    void (*put_event)(FILE *stream, const struct track *track, const struct event *event);
    void (*put_ending)(FILE *stream, const struct track *machine, uint64_t time_ns); /* may be NULL */
};

/* The members of a struct exporter. */
int timeline_start(struct export *export, const struct dialect *dialect, void **ret_state);
int timeline_take_trace(void *state, const struct trace *trace);
int timeline_take_frame(void *state, const struct frame *frame);
int timeline_take_sample(void *state, const struct frame *sample);
int timeline_finish(void *state);
void timeline_release(void *state);

#define TIMELINE_EXPORTER                                                                                    \
    .default_metrics = { "busy", "wait_s", "switches" }, .take_trace = timeline_take_trace,                  \
    .take_frame = timeline_take_frame, .take_sample = timeline_take_sample, .finish = timeline_finish,       \
    .release = timeline_release
