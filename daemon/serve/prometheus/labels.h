/* Names and labels as Prometheus's text format takes them. */
#pragma once

#include <stdbool.h>

#include "lib/topology/topology.h"

enum {
    LABEL_VALUE_MAX = 512, /* bytes, before quoting */
    METRIC_NAME_MAX = 192,
};

struct labels {
    char text[5 * (2 * LABEL_VALUE_MAX + 32)]; /* what stands between the braces */
    size_t length;
    const char *cgroups[2]; /* borrowed: the paths that it names */
};

void labels_clear(struct labels *labels);
/* Any bytes. A value that has to be escaped or cut ends in a hash of itself, which keeps it apart. */
void labels_add(struct labels *labels, const char *name, const char *value);
/* Adds NAME with the path, and NAME_name if it has a readable name. Twice at most. */
void labels_add_cgroup(struct labels *labels, const char *name, const char *path);
/* The same, from the text that an earlier call made of this path. */
void labels_repeat_cgroup(struct labels *labels, const char *text, const char *path);
/* Adds the object's number and those of the objects around it. Accepts NULL. */
void labels_add_object(struct labels *labels, const struct topology *topology,
                       const struct hwloc_obj *object);

/* A valid name for a reading or monitor, with its unit spelled out. Several may get the same. */
void metric_name_make(char out[METRIC_NAME_MAX], const char *prefix, const char *name, const char *unit,
                      bool counter);
