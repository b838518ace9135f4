/* The [rule] sections of a configuration, compiled. docs/rules.md has their keys. */
#pragma once

#include "lib/monitor/monitors.h"

struct rules;

/* Borrows both, as monitors_new() does. Fails with -EINVAL and "FILE:LINE: cause". */
int rules_new(const struct config *config, const struct table *functions, struct rules **ret,
              struct reason *why);
void rules_free(struct rules *rules); /* accepts NULL */
DEFINE_CLEANUP(struct rules *, rules_free)

/* The configuration's monitors and the rules' expressions, for monitors_check_names() and _add_events(). */
const struct monitors *rules_monitors(const struct rules *rules);

/* Of the enabled rules that can give findings, unlike those that only narrow the search. */
size_t rules_count(const struct rules *rules);
const char *rules_name(const struct rules *rules, size_t index);
