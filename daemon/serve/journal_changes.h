/* Finds the changes of state that frames and epochs show, and logs each as it begins and ends. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/base/log.h"
#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

enum {
    /* A trouble that comes and goes is one trouble, until this many frames in a row are without it. */
    CHANGES_CALM_FRAMES = 30,
    CHANGES_TROUBLE_KINDS = 5,
};

struct trouble {
    uint64_t frames; /* in a row that had it, before it has begun */
    uint64_t calm_frames;
    uint64_t count;
    bool has_begun;
};

/* All zeros at the start. */
struct changes {
    uint64_t epoch_id;
    bool is_falling_back;
    char notice[sizeof(struct reason)];
    char unsupported[2048];
    bool knows_cpus;
    struct cpulist online;
    struct trouble troubles[CHANGES_TROUBLE_KINDS];
    struct trouble counters[COUNTERS_MAX];
};

void changes_follow(struct changes *changes, const struct epoch *epoch, const struct frame *frame);
