/* The messages and advice of rules: text with placeholders and alternatives. */
#pragma once

#include "lib/analysis/advice.h"
#include "lib/analysis/finding.h"
#include "lib/analysis/phases.h"
#include "lib/monitor/monitors.h"
#include "lib/query/metric.h"

enum {
    FIGURES_MAX = 16 /* expressions in one rule's templates */
};

/* What one of those expressions came to, over a finding's rows and intervals. */
struct figure {
    double weight; /* 0 while it has had no value */
    double weighted;
    double total;
    double peak;
    enum metric_unit unit;
    char unit_label[16];
};

/* All zero when empty. */
struct template {
    struct table pieces;
};

/* Where a template's expressions go. */
struct template_reader {
    struct monitors *monitors;
    const struct config_section *section;
    size_t *figures; /* FIGURES_MAX positions in monitors.all */
    size_t figure_count;
};

int template_parse(struct template *template, const struct config_entry *entry,
                   struct template_reader *reader, struct reason *why);
void template_release(struct template *template);

/* What changed around a finding. The texts are kept, as phases forget a moment before the finding ends. */
struct story {
    const struct phases *phases; /* or NULL */
    uint64_t lead_ns;            /* how long before its start a drift was under way */
    uint64_t start_ns;
    uint64_t end_ns;
    char change[PHASE_CHANGE_SIZE];
    char drift[PHASE_CHANGE_SIZE];
};

struct template_input {
    const struct finding *finding;
    const struct figure *figures;
    struct story *story;
    struct adviser *adviser; /* considering this finding */
};

/* The caller frees the text, which is "" when everything declined. */
int template_render(const struct template *template, const struct template_input *input, char **ret);
