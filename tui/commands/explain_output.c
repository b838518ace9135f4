#include "tui/commands/explain_output.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "tui/commands/explain_regions.h"
#include "tui/output/csv.h"
#include "tui/output/grid.h"
#include "tui/output/json.h"
#include "tui/output/report.h"
#include "tui/output/units.h"

enum {
    REGIONS_SHOWN = 10, /* in the table */
    INSTANCES_SHOWN = 5,
};

static void each_warning(const struct explanation *explanation,
                         void (*say)(const char *sentence, void *context), void *context) {
    health_warnings(explanation->health, explanation->unattributed_ns, say, context);
    if (explainer_left_some_out(explanation->explainer))
        say("there were too many findings, and the cheapest are left out", context);
    if (instances_left_some_out(explanation->instances))
        say("there were too many regions, and those that came last are left out", context);
}

static uint64_t phase_wall_end_ns(const struct phase *phase) {
    return phase->wall_start_ns + saturating_sub(phase->end_ns, phase->start_ns);
}

/* NULL for none. */
static json_t *code_to_json(const struct hot_code *code) {
    if (!code->function)
        return NULL;
    return json_pack("{so so? so? so? sf}", "function", json_text(code->function), "binary",
                     *code->binary ? json_text(code->binary) : NULL, "file",
                     *code->file ? json_text(code->file) : NULL, "line",
                     *code->file ? json_integer(code->line) : NULL, "share", code->share);
}

static json_t *party_to_json(const struct party *party) {
    if (!party->known)
        return json_null();
    json_t *key = party->level.kind == DIMENSION_CGROUP ? json_text(party->cgroup)
                                                        : json_integer((json_int_t)party->number);
    if (!party->name)
        return json_pack("{so}", dimension_name(party->level), key);
    return json_pack("{so so so so*}", dimension_name(party->level), key, "name", json_text(party->name),
                     "cgroup", party->cgroup ? json_text(party->cgroup) : json_null(), "rank",
                     party->rank ? json_integer((json_int_t)party->rank - 1) : NULL);
}

static json_t *finding_to_json(const struct finding *finding) {
    char cpus[CPULIST_TEXT_SIZE];

    cpulist_format(&finding->cpus, cpus, sizeof(cpus));
    return json_pack(
        "{so so so so ss sf sf sf sf sf so so so* so* so*}", "rule", json_text(finding->rule), "subject",
        party_to_json(&finding->subject), "culprit", party_to_json(&finding->culprit), "where",
        party_to_json(&finding->where), "cpus", cpus, "start", ns_to_seconds(finding->start_ns), "end",
        ns_to_seconds(finding->end_ns), "lost_s", finding->lost_s, "severity", finding->severity,
        "confidence", finding->confidence, "message", json_text(finding->message), "advice",
        json_text(finding->advice), "subject_code", code_to_json(&finding->subject_code), "culprit_code",
        code_to_json(&finding->culprit_code), "host", *finding->host ? json_text(finding->host) : NULL);
}

static json_t *phase_to_json(const struct phase *phase) {
    return json_pack("{sf sf so si so}", "start", ns_to_seconds(phase->wall_start_ns), "end",
                     ns_to_seconds(phase_wall_end_ns(phase)), "label", json_text(phase->label), "kind",
                     (int)phase->kind, "change", *phase->change ? json_text(phase->change) : json_null());
}

static void append_warning(const char *sentence, void *warnings) {
    json_array_append_new(warnings, json_text(sentence));
}

static int print_json(const struct explanation *explanation, FILE *stream) {
    json_auto_t *findings = json_array();
    json_auto_t *phases = json_array();
    json_auto_t *unchecked = json_array();
    json_auto_t *warnings = json_array();
    json_auto_t *all =
        json_pack("{sf sf ss sO sO sO sO}", "start", ns_to_seconds(explanation->wall_start_ns), "seconds",
                  ns_to_seconds(explanation->covered_ns), "collector", collector_name(explanation->collector),
                  "findings", findings, "phases", phases, "not_checked", unchecked, "warnings", warnings);
    int failed = !all;

    for (size_t i = 0; i < explainer_finding_count(explanation->explainer); i++)
        failed |=
            json_array_append_new(findings, finding_to_json(explainer_finding(explanation->explainer, i)));
    for (size_t i = 0, count = phases_count(explanation->phases); i < count; i++)
        failed |= json_array_append_new(phases, phase_to_json(phases_at(explanation->phases, i)));
    TABLE_FOREACH(const struct unchecked, entry, &explanation->unchecked)
        failed |= json_array_append_new(
            unchecked, json_pack("{so so}", "rule", json_text(entry->rule), "why", json_text(entry->why)));
    json_t *regions = explanation->has_regions ? json_array() : json_null();
    TABLE_FOREACH(const struct repeated_region, region, &explanation->regions)
        failed |= json_array_append_new(regions, repeated_region_to_json(region, party_to_json));
    failed |= json_object_set_new(all, "regions", regions);
    each_warning(explanation, append_warning, warnings);
    return failed ? -ENOMEM : json_print_line(all, stream);
}

/* One table holds all that the JSON has, so a row says of which type it is. */
struct csv_row {
    const char *type;
    const char *rule;
    uint64_t start_ns; /* 0 for a row without times */
    uint64_t end_ns;
    const struct finding *finding;
    const char *message;
    const char *change;
};

struct csv_sheet {
    struct csv csv;
    bool simulated;
    bool has_hosts;
};

static void put_number_if(struct csv *csv, bool present, double number) {
    if (present && !isnan(number))
        csv_number(csv, "%.6f", number);
    else
        csv_text(csv, "");
}

static void put_party(struct csv *csv, const struct party *party) {
    char label[PARTY_LABEL_SIZE];
    csv_text(csv, party->known ? party_label(party, label, sizeof(label)) : "");
}

static void put_row(struct csv_sheet *sheet, struct csv_row row) {
    static const struct finding none = { .advice = "" };
    const struct finding *finding = row.finding ? row.finding : &none;
    struct csv *csv = &sheet->csv;

    csv_text(csv, row.type);
    csv_text(csv, row.rule ? row.rule : "");
    put_number_if(csv, row.start_ns, ns_to_seconds(row.start_ns));
    put_number_if(csv, row.start_ns, ns_to_seconds(row.end_ns));
    put_party(csv, &finding->subject);
    put_party(csv, &finding->culprit);
    put_party(csv, &finding->where);
    put_number_if(csv, row.finding, finding->lost_s);
    put_number_if(csv, row.finding, finding->severity);
    put_number_if(csv, row.finding, finding->confidence);
    csv_text(csv, row.message);
    csv_text(csv, finding->advice);
    csv_text(csv, row.change ? row.change : "");
    if (sheet->has_hosts)
        csv_text(csv, finding->host);
    if (sheet->simulated)
        csv_text(csv, "true");
    csv_end_row(csv);
}

static void put_warning(const char *sentence, void *sheet) {
    put_row(sheet, (struct csv_row){ "warning", .message = sentence });
}

static void put_slow_instances(struct csv_sheet *sheet, const struct repeated_region *region) {
    char sentence[INSTANCE_TEXT_SIZE];

    for (const struct slow_instance *slow = region->slow; slow < region->slow + region->slow_count; slow++) {
        struct finding finding = { .subject = region->thread,
                                   .culprit = slow->culprit,
                                   .lost_s = slow->excess_s,
                                   .severity = slow->excess_s / slow->length_s,
                                   .confidence = NAN,
                                   .advice = "" };
        put_row(sheet,
                (struct csv_row){ "slow_instance", NULL, slow->start_ns,
                                  slow->start_ns + (uint64_t)(slow->length_s * (double)NS_PER_S), &finding,
                                  .message = slow_instance_sentence(region, slow, sentence) });
    }
}

static int print_csv(const struct explanation *explanation, FILE *stream) {
    struct csv_sheet sheet = { { .stream = stream },
                               explanation->collector == COLLECTOR_SIMULATED,
                               strchr(explanation->host, ',') != NULL };

    fprintf(
        stream,
        "type,rule,start,end,subject,culprit,where,lost_s,severity,confidence,message,advice,change%s%s\n",
        sheet.has_hosts ? ",host" : "", sheet.simulated ? ",simulated" : "");
    for (size_t i = 0; i < explainer_finding_count(explanation->explainer); i++) {
        const struct finding *found = explainer_finding(explanation->explainer, i);
        put_row(&sheet, (struct csv_row){ "finding", found->rule, found->start_ns, found->end_ns, found,
                                          .message = found->message });
    }
    for (size_t i = 0, count = phases_count(explanation->phases); i < count; i++) {
        const struct phase *phase = phases_at(explanation->phases, i);
        put_row(&sheet, (struct csv_row){ "phase", NULL, phase->wall_start_ns, phase_wall_end_ns(phase), NULL,
                                          phase->label, phase->change });
    }
    TABLE_FOREACH(const struct unchecked, entry, &explanation->unchecked)
        put_row(&sheet, (struct csv_row){ "not_checked", entry->rule, .message = entry->why });
    TABLE_FOREACH(const struct repeated_region, region, &explanation->regions)
        put_slow_instances(&sheet, region);
    each_warning(explanation, put_warning, &sheet);
    return 0;
}

static char *clock_text(uint64_t wall_ns, bool with_date, char out[VALUE_TEXT_SIZE]) {
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm local = { 0 };

    localtime_r(&seconds, &local);
    strftime(out, VALUE_TEXT_SIZE, with_date ? "%F %T" : "%T", &local);
    return out;
}

/* Counted from the span's start while that is easy to read. */
static char *moment_text(const struct explanation *explanation, uint64_t wall_ns, char out[VALUE_TEXT_SIZE]) {
    uint64_t offset_ns = wall_ns - explanation->wall_start_ns;

    if (explanation->covered_ns > 120 * NS_PER_S || offset_ns > 2 * explanation->covered_ns)
        return clock_text(wall_ns, offset_ns >= NS_PER_S * 12 * 3600, out);
    snprintf(out, VALUE_TEXT_SIZE, "+%.1fs", ns_to_seconds(offset_ns));
    return out;
}

/* Never wrapped or cut, since advice ends in a command to copy. */
static int print_line(const char *lead, const char *raw, FILE *stream) {
    size_t size = TEXT_ESCAPED_SIZE(strlen(raw));
    AUTO_FREE char *text = malloc(size);

    if (text && *raw)
        fprintf(stream, "%s%s\n", lead, text_escape(raw, terminal_text_target(), text, size));
    return text ? 0 : -ENOMEM;
}

static int print_finding(const struct explanation *explanation, size_t rank, FILE *stream) {
    const struct finding *finding = explainer_finding(explanation->explainer, rank);
    char rule[TEXT_ESCAPED_SIZE(CONFIG_HEADER_MAX)];
    char host[TEXT_ESCAPED_SIZE(HOST_NAME_SIZE)];
    char lost[AMOUNT_TEXT_SIZE];
    char start[VALUE_TEXT_SIZE];
    char end[VALUE_TEXT_SIZE];

    fprintf(stream, "\n%zu. %s: ", rank + 1,
            text_escape(finding->rule, terminal_text_target(), rule, sizeof(rule)));
    if (*finding->host)
        fprintf(stream, "on %s, ", text_escape(finding->host, terminal_text_target(), host, sizeof(host)));
    if (finding->lost_s > 0)
        fprintf(stream, "%s lost, ", amount_format(finding->lost_s, UNIT_SECONDS, lost));
    fprintf(stream, "%s to %s, severity %.0f%%, confidence %.0f%%\n",
            moment_text(explanation, finding->start_ns, start),
            moment_text(explanation, finding->end_ns, end), 100 * finding->severity,
            100 * finding->confidence);
    int r = print_line("   ", finding->message, stream);
    return r < 0 ? r : print_line("   ", finding->advice, stream);
}

static int print_regions(const struct explanation *explanation, FILE *stream) {
    char sentence[INSTANCE_TEXT_SIZE];
    bool lacks_counters = false;
    bool is_cut = explanation->regions.count > REGIONS_SHOWN;
    int r = 0;

    fputs(explanation->regions.count ? "\nRepeated regions:\n" : "", stream);
    for (size_t i = 0; r >= 0 && i < explanation->regions.count && i < REGIONS_SHOWN; i++) {
        const struct repeated_region *region = table_at(&explanation->regions, i);
        r = print_line("", repeated_region_sentence(region, sentence), stream);
        is_cut |= region->slow_count > INSTANCES_SHOWN;
        for (size_t slow = 0; r >= 0 && slow < region->slow_count && slow < INSTANCES_SHOWN; slow++) {
            r = print_line("   ", slow_instance_sentence(region, &region->slow[slow], sentence), stream);
            lacks_counters |= region->slow[slow].cause == EXCESS_RUNNING;
        }
    }
    if (is_cut)
        fputs("These are the costliest; --format json has more.\n", stream);
    if (lacks_counters)
        fputs("Instructions were not counted, so own work may be more work or slower work.\n", stream);
    return r;
}

static int print_phases(const struct explanation *explanation, FILE *stream) {
    CLEANUP(grid_release) struct grid grid = grid_empty(4);
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0, count = phases_count(explanation->phases); i < count; i++) {
        const struct phase *phase = phases_at(explanation->phases, i);
        grid_add(&grid, ALIGN_RIGHT, moment_text(explanation, phase->wall_start_ns, text));
        grid_add(
            &grid, ALIGN_RIGHT,
            amount_format(ns_to_seconds(saturating_sub(phase->end_ns, phase->start_ns)), UNIT_SECONDS, text));
        grid_add(&grid, ALIGN_LEFT, phase->label);
        grid_add(&grid, ALIGN_LEFT, phase->change);
    }
    fputs(grid.cells.count ? "\nPhases:\n" : "", stream);
    return grid_print(&grid, stream);
}

static int print_unchecked(const struct explanation *explanation, FILE *stream) {
    CLEANUP(grid_release) struct grid grid = grid_empty(2);

    TABLE_FOREACH(const struct unchecked, entry, &explanation->unchecked) {
        grid_add(&grid, ALIGN_LEFT, entry->rule);
        grid_add(&grid, ALIGN_LEFT, entry->why);
    }
    fputs(explanation->unchecked.count ? "\nNot checked:\n" : "", stream);
    return grid_print(&grid, stream);
}

static int print_table(const struct explanation *explanation, FILE *stream) {
    size_t count = explainer_finding_count(explanation->explainer);
    int r = 0;

    print_span_heading(explanation->host, explanation->wall_start_ns, explanation->covered_ns,
                       explanation->collector, stream);
    if (count == 0)
        fprintf(stream, "\nNo findings; %zu of %zu rules were checked.\n",
                explanation->rule_count - explanation->unchecked.count, explanation->rule_count);
    for (size_t rank = 0; r >= 0 && rank < count; rank++)
        r = print_finding(explanation, rank, stream);
    if (r >= 0)
        r = print_regions(explanation, stream);
    if (r >= 0)
        r = print_phases(explanation, stream);
    if (r >= 0)
        r = print_unchecked(explanation, stream);
    each_warning(explanation, print_warning, stream);
    return r;
}

int explanation_print(const struct explanation *explanation, enum output_format format, FILE *stream) {
    return format == FORMAT_JSON  ? print_json(explanation, stream)
           : format == FORMAT_CSV ? print_csv(explanation, stream)
                                  : print_table(explanation, stream);
}
