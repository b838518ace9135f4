/* The inside of a compiled rule. */
#pragma once

#include "lib/analysis/rules.h"
#include "lib/analysis/template.h"

enum {
    RULE_DEPTH_MAX = 16,
};

#define NO_EXPRESSION SIZE_MAX

/* Positions in rule.expressions. Those of the templates follow. */
enum rule_expression {
    RULE_WHEN,
    RULE_LOST,
    RULE_SEVERITY,
    RULE_CONFIDENCE,
    RULE_BLAME,
    RULE_FIGURES,
    RULE_EXPRESSIONS_MAX = RULE_FIGURES + FIGURES_MAX,
};

/* What the keys "culprit" and "narrow" take. */
enum task_level {
    TASK_NONE,
    TASK_CGROUP,
    TASK_PROCESS
};

struct rule {
    const struct config_section *section;
    const char *name;
    bool enabled;
    bool across_hosts;
    bool reports; /* it has a message */
    struct dimension on;
    struct dimension where; /* the machine unless given */
    const struct rule *parent;
    unsigned depth;     /* the number of rules above it */
    struct table hides; /* of const struct rule * */
    uint64_t for_ns;
    enum task_level culprit;
    bool blames_waker;
    enum task_level narrow;
    size_t expressions[RULE_EXPRESSIONS_MAX]; /* positions in monitors.all, or NO_EXPRESSION */
    struct template message;
    struct template advice;
};

struct rules {
    struct monitors *monitors;
    struct table all;       /* of struct rule */
    struct table reporting; /* of const struct rule * */
};

/* The rule's rows: by `where`, then by `on`. */
struct grouping rule_grouping(const struct rule *rule);
/* Whether its `blame` is one comparison with a suspect, and so is worked out on the rule's own rows. */
bool rule_blames_suspect(const struct rules *rules, const struct rule *rule);
bool rule_hides(const struct rule *rule, const struct rule *other);
