#include "daemon/serve/journal_findings.h"

#include "daemon/serve/journal.h"
#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"

struct finding_log finding_log_empty(void) {
    return (struct finding_log){ .begun = ARRAY_OF(uint64_t), .ends = ARRAY_OF(struct journal_entry) };
}

/* `prefix` is "" or ends in "_". The fields are named as those of a [log]'s row. */
static void add_party(struct journal_entry *entry, const char *prefix, const struct party *party) {
    char field[JOURNAL_NAME_MAX];
    char label[CGROUP_LABEL_SIZE];

    if (party->cgroup) {
        (void)snprintf(field, sizeof(field), "%sCGROUP", prefix);
        journal_entry_text(entry, field, party->cgroup);
        (void)snprintf(field, sizeof(field), "%sCGROUP_NAME", prefix);
        if (*cgroup_label(party->cgroup, label))
            journal_entry_text(entry, field, label);
    }
    if (party->level.kind == DIMENSION_CGROUP || party_is_machine(party))
        return;
    (void)snprintf(field, sizeof(field), "%s%s", prefix, dimension_name(party->level));
    journal_entry_count(entry, field, party->number);
    (void)snprintf(field, sizeof(field), "%s%s_NAME", prefix, dimension_name(party->level));
    if (party->name)
        journal_entry_text(entry, field, party->name);
    (void)snprintf(field, sizeof(field), "%sPROCESS", prefix);
    if (party->level.kind == DIMENSION_THREAD)
        journal_entry_count(entry, field, party->pid);
}

static void add_parties(struct journal_entry *entry, const struct finding *finding) {
    char text[JOURNAL_TEXT_MAX];

    journal_entry_text(entry, "SUBJECT", party_label(&finding->subject, text, sizeof(text)));
    add_party(entry, "", &finding->subject);
    if (finding->culprit.known) {
        journal_entry_text(entry, "CULPRIT", party_label(&finding->culprit, text, sizeof(text)));
        add_party(entry, "CULPRIT_", &finding->culprit);
    }
    if (finding->where.known)
        journal_entry_text(entry, "WHERE", party_label(&finding->where, text, sizeof(text)));
    size_t length = cpulist_format(&finding->cpus, text, sizeof(text));
    if (length > 0 && length < sizeof(text))
        journal_entry_text(entry, "CPUS", text);
}

static struct journal_entry describe(const struct finding *finding, bool ends) {
    struct journal_entry entry = journal_entry_new(LOG_NOTICE, "finding", "[%s] %s: %s", finding->rule,
                                                   ends ? "ends" : "begins", finding->message);

    journal_entry_text(&entry, "STATE", ends ? "end" : "begin");
    journal_entry_text(&entry, "RULE", finding->rule);
    add_parties(&entry, finding);
    journal_entry_time(&entry, "SINCE", finding->start_ns);
    if (ends)
        journal_entry_number(&entry, "DURATION", ns_to_seconds(finding->end_ns - finding->start_ns));
    journal_entry_number(&entry, "LOST_S", finding->lost_s);
    journal_entry_number(&entry, "SEVERITY", finding->severity);
    journal_entry_number(&entry, "CONFIDENCE", finding->confidence);
    if (*finding->advice)
        journal_entry_text(&entry, "ADVICE", finding->advice);
    return entry;
}

static uint64_t *find_begun(const struct finding_log *log, const struct finding *finding) {
    TABLE_FOREACH(uint64_t, id, &log->begun)
        if (*id == finding->id)
            return id;
    return NULL;
}

static void send_ends(struct finding_log *log, bool is_last_chance) {
    size_t sent = 0;

    while (sent < log->ends.count && (is_last_chance || journal_has_room(JOURNAL_FINDINGS)))
        (void)journal_send(table_at(&log->ends, sent++), JOURNAL_FINDINGS);
    if (sent > 0)
        table_drop_front(&log->ends, sent);
}

void finding_log_begin(struct finding_log *log, const struct finding *finding) {
    struct journal_entry entry = describe(finding, false);

    send_ends(log, false);
    if (journal_send(&entry, JOURNAL_FINDINGS) && table_extend(&log->begun, &finding->id, 1) < 0)
        log_warning("out of memory: the end of a finding of %s will not be logged", finding->rule);
}

static void queue_end(struct finding_log *log, const struct finding *finding, const char *reason) {
    uint64_t *id = find_begun(log, finding);

    if (!id)
        return;
    *id = *(uint64_t *)table_at(&log->begun, log->begun.count - 1);
    table_truncate(&log->begun, log->begun.count - 1);
    struct journal_entry entry = describe(finding, true);
    if (reason)
        journal_entry_text(&entry, "REASON", reason);
    if (table_extend(&log->ends, &entry, 1) < 0)
        (void)journal_send(&entry, JOURNAL_FINDINGS);
}

void finding_log_end(struct finding_log *log, const struct finding *finding) {
    queue_end(log, finding, NULL);
}

void finding_log_catch_up(struct finding_log *log, const struct explainer *explainer) {
    send_ends(log, false);
    for (size_t rank = 0; rank < explainer_finding_count(explainer); rank++) {
        const struct finding *finding = explainer_finding(explainer, rank);
        if (!finding->ended && journal_has_room(JOURNAL_FINDINGS) && !find_begun(log, finding))
            finding_log_begin(log, finding);
    }
    if (!log->said_limit && explainer_missed_some(explainer)) {
        log_notice("more findings at once than can be followed; the cheapest are left out");
        log->said_limit = true;
    }
}

void finding_log_close(struct finding_log *log, const struct explainer *explainer) {
    for (size_t rank = 0; explainer && rank < explainer_finding_count(explainer); rank++)
        queue_end(log, explainer_finding(explainer, rank), "unwatched");
    send_ends(log, true);
    table_release(&log->begun);
    table_release(&log->ends);
}
