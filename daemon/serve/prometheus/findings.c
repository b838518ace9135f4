#include "daemon/serve/prometheus/findings.h"

#include <errno.h>
#include <math.h>

static void add_account(struct registry *registry, const struct rule_account *account) {
    struct labels labels;

    labels_clear(&labels);
    labels_add(&labels, "rule", account->rule);
    if (!account->has_no_data || account->going_on > 0) {
        registry_put_number(registry, "topotop_findings_active", FAMILY_GAUGE, "Findings that go on", &labels,
                            account->going_on);
        registry_put_number(registry, "topotop_findings_total", FAMILY_COUNTER, "Findings that have begun",
                            &labels, account->began);
        /* Rounding can take a little off a sum whose order has changed. */
        registry_put_number(registry, "topotop_findings_lost_seconds_total", FAMILY_COUNTER,
                            "Time that findings have cost", &labels, fmax(account->lost_growth_s, 0));
    }
    if (account->unchecked) {
        labels_add(&labels, "reason", account->unchecked);
        registry_put_number(registry, "topotop_rule_unchecked_info", FAMILY_GAUGE,
                            "Rules that have lacked their data", &labels, 1);
    }
}

struct finding_labels {
    struct labels labels;
    char paths[2][PATH_MAX];
};

/* Tasks are never exported, so their cgroup stands for them. */
static void label_finding(struct finding_labels *out, const struct finding *finding,
                          const struct epoch *epoch, const struct cgroup_scope *scope) {
    const struct party *subject = &finding->subject;
    struct labels *labels = &out->labels;

    labels_clear(labels);
    labels_add(labels, "rule", finding->rule);
    if (subject->cgroup)
        labels_add_cgroup(labels, "cgroup", cgroup_scope_map(scope, subject->cgroup, out->paths[0]));
    else if (subject->level.kind == DIMENSION_LEVEL)
        labels_add_object(labels, epoch->topology,
                          topology_numbered(epoch->topology, subject->level.level, subject->number));
    if (finding->culprit.known && finding->culprit.cgroup)
        labels_add_cgroup(labels, "culprit", cgroup_scope_map(scope, finding->culprit.cgroup, out->paths[1]));
}

int exported_findings_add(struct registry *registry, const struct findings *findings,
                          const struct epoch *epoch, const struct cgroup_scope *scope) {
    CLEANUP(names_release) struct names taken = names_empty();
    struct finding_labels series;
    size_t count = 0;
    uint64_t id = 0;

    TABLE_FOREACH(const struct rule_account, account, &findings->accounts)
        add_account(registry, account);
    for (size_t rank = 0; rank < explainer_finding_count(findings->explainer); rank++) {
        const struct finding *finding = explainer_finding(findings->explainer, rank);
        if (finding->ended)
            continue;
        label_finding(&series, finding, epoch, scope);
        if (names_find(&taken, series.labels.text, &id))
            continue;
        if (names_add(&taken, series.labels.text, &id) < 0)
            return -ENOMEM;
        registry_put_number(registry, "topotop_finding_severity_ratio", FAMILY_GAUGE,
                            "The severity so far of a finding that goes on", &series.labels,
                            finding->severity);
        if (++count == EXPORTED_FINDINGS_MAX)
            break;
    }
    return 0;
}
