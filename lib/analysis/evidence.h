/* What was seen of one rule and one subject, in one interval or added up over many. */
#pragma once

#include "lib/analysis/rule.h"
#include "lib/analysis/tally.h"

struct cpu_weight {
    uint64_t cpu;
    double weight;
};

struct evidence {
    const struct rule *rule;
    struct party subject; /* of the rule's level; owns its strings */
    double lost_s;
    double run_s;
    double weight;   /* the loss, but above 0 even for a rule that has none */
    double severity; /* both times the weight */
    double confidence;
    struct figure figures[FIGURES_MAX];
    struct table cpus;    /* of struct cpu_weight */
    struct tally bearers; /* of the loss */
    struct tally culprits;
};

/* Copies the subject. Release the evidence even after a failure. */
int evidence_init(struct evidence *evidence, const struct rule *rule, const struct party *subject);
void evidence_release(struct evidence *evidence);

int evidence_add_cpu(struct evidence *evidence, uint64_t cpu, double weight);
void figure_merge(struct figure *into, const struct figure *from);
int evidence_merge(struct evidence *into, const struct evidence *from);

/* Fills in all of a finding but its id, times and texts. It borrows until the evidence next changes. */
void evidence_conclude(struct evidence *evidence, const struct topology *topology, struct finding *finding);
