/* The monitors of a configuration, compiled. Nothing here depends on a machine. */
#pragma once

#include "lib/config/config.h"
#include "lib/frame/epoch.h"
#include "lib/monitor/expression.h"

enum {
    /* Of operators and functions above one another, through all the monitors that one uses. */
    MONITOR_DEPTH_MAX = 1000
};

#define EVERY_OBJECT UINT64_MAX

/* Its strings belong to the configuration, and none is NULL. */
struct monitor {
    const struct config_section *section;
    const char *name;
    const char *unit;
    const char *description;     /* or else its expression */
    struct config_origin origin; /* of its expression */
    node_ref first_node;
    node_ref root;
    bool placed;    /* by "on" */
    bool has_level; /* placed, or made of monitors that are */
    struct dimension level;
    uint64_t object; /* the number of the one object that it is on */
    bool is_misled;  /* of a shipped rule, and at odds with the level of a monitor that the user defined */
    bool has_range;
    double calm; /* the values at the two ends of its colours; either may be the larger */
    double hot;
};

struct monitors {
    const struct config *config;
    struct forest forest;
    struct table all;        /* of struct monitor */
    struct table of_section; /* of size_t: for each of the configuration's sections, a position in `all` */
};

/*
 * Borrows both. `functions` are the plugins' (struct topotop_function), or NULL. Fails with -EINVAL and
 * "FILE:LINE: cause". Names that are not monitors are left to monitors_check_names().
 */
int monitors_new(const struct config *config, const struct table *functions, struct monitors **ret,
                 struct reason *why);
void monitors_free(struct monitors *monitors); /* accepts NULL */
DEFINE_CLEANUP(struct monitors *, monitors_free)

/*
 * Adds a monitor of any row that no name finds, for an expression in another kind of section. Gives its
 * position in `all`. Call monitors_check_levels() after the last.
 */
int monitors_add_expression(struct monitors *monitors, const struct config_section *section,
                            struct config_origin origin, const char *text, size_t *ret, struct reason *why);

/* In any letter case. NULL when there is none. */
const struct monitor *monitors_find(const struct monitors *monitors, const char *name);

/* Adds the events that a name is made of; for NULL, those of all monitors but the shipped ones. */
int monitors_add_events(const struct monitors *monitors, const char *name, struct names *events);
/* Fails on a name that is no event anywhere and that the epoch lacks, unless its monitor is inherited. */
int monitors_check_names(const struct monitors *monitors, const struct epoch *epoch, struct reason *why);
/* -ENOENT, with the nearest names, unless `name` means something on this or another machine. */
int monitors_check_name(const struct monitors *monitors, const struct epoch *epoch, const char *name,
                        struct reason *why);

/* For monitors_new(): finds cycles and wrong levels, and fills in the levels that follow from operands. */
int monitors_check_levels(struct monitors *monitors, struct reason *why);
