/* One [source] section, and the host that its source calls. It owns copies of all that it needs. */
#pragma once

#include "daemon/sources/ledger.h"
#include "daemon/sources/objects.h"
#include "lib/plugin/loader.h"

enum {
    INSTANCE_METRICS_MAX = 64,
    INSTANCE_CGROUPS_MAX = 4096, /* in one sample */
};

struct instance_metric {
    struct topotop_metric declared;
    bool of_cgroups;
    hwloc_obj_type_t level;
    const char *missing; /* or NULL; settled by the first open() that succeeds */
};

enum instance_phase {
    PHASE_DESCRIBE,
    PHASE_FIRST_OPEN,
    PHASE_RUN,
};

struct instance {
    struct topotop_host host; /* first, so that a callback finds the rest */
    struct topotop_source type;
    bool enabled;
    uint64_t period_ns;    /* 0 to be sampled at the end of every frame */
    struct table settings; /* of struct config_entry, without origins */
    struct table metrics;  /* of struct instance_metric */
    struct table strings;

    /* From here on, only for the thread that calls the source. */
    enum instance_phase phase;
    bool is_open;
    void *state;
    struct objects *objects;
    struct sample sample;
    struct reason failure; /* of the last call, or "" */
    char failed_key[64];
};

/* Calls describe(). -EINVAL with "FILE:LINE: cause" in `why`, or -ENOENT likewise for an unknown type. */
int instance_new(const struct config_section *section, const struct plugins *plugins, struct instance **ret,
                 struct reason *why);
void instance_free(struct instance *instance); /* accepts NULL */
DEFINE_CLEANUP(struct instance *, instance_free)

/* Takes the objects over, and closes the source so that it opens on them. */
void instance_set_objects(struct instance *instance, struct objects *objects);
/* Opens the source if need be, and fills `sample`, which stays empty after a failure. */
void instance_sample(struct instance *instance);
bool instance_has_work(const struct instance *instance);
