#include "tui/option_specs.h"

#include <assert.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "tui/source/probes.h"
#include "tui/source/remote.h"
#include "tui/source/replay.h"

#define SETS(member)                                                                                         \
    { ARGUMENT_VERBATIM, NULL, offsetof(struct options, member) }

static const uint64_t interval_min_ns = 10 * NS_PER_MS;

static int take_host(struct options *options, const char *host) {
    if (!ssh_is_destination(host))
        return log_error(ERROR_USAGE, "'%s' is not a host, such as node7, root@node7 or ssh://node7:2222",
                         host);
    if (options->source.host)
        return log_error(ERROR_USAGE, "--host takes one machine; for many, use Prometheus");
    options->source.host = strdup(host);
    return options->source.host ? 0 : -ENOMEM;
}

static int take_replay(struct options *options, const char *path) {
    options->source.replay = path;
    return table_extend(&options->source.replays, &(struct replay_file){ .path = path }, 1);
}

static int take_region(struct options *options, const char *typed) {
    struct reason why;

    options->source.needs_regions = true;
    return probes_resolve(typed, &options->source.probes, &why) < 0 ? log_error(ERROR_USAGE, "%s", why.text)
                                                                    : 0;
}

static int take_config(struct options *options, const char *path) {
    return table_extend(&options->config_paths, &path, 1);
}

/* After a slash or a colon, an equals sign belongs to the event: cpu/event=0x3c/ or cycles:c=1. */
size_t options_alias_length(const char *item) {
    size_t length = strcspn(item, "=/:");
    return item[length] == '=' ? length : 0;
}

static int take_event(struct options *options, const char *spec) {
    TABLE_FOREACH(struct event_option, earlier, &options->source.events)
        if (strcmp(earlier->spec, spec) == 0)
            return 0;

    struct event_option *event = table_append(&options->source.events, 1);
    if (!event)
        return -ENOMEM;
    /* The braces of a group, {a,b}, go to the daemon but belong to no name. */
    const char *bare = spec + (*spec == '{');
    size_t length = strcspn(bare, "}");
    size_t alias_length = options_alias_length(bare);
    bool has_alias = bare[alias_length] == '=' && alias_length < length;
    event->spec = strdup(spec);
    event->name = strndup(bare, length);
    if (!event->spec || !event->name)
        return -ENOMEM;
    if (has_alias)
        event->name[alias_length] = '\0';
    event->event = text_trim(has_alias ? event->name + alias_length + 1 : event->name);
    const char *name = text_trim(event->name);
    memmove(event->name, name, strlen(name) + 1);
    if (!has_alias)
        event->event = event->name;
    if (!*event->name || !*event->event)
        return log_error(ERROR_USAGE, "'%s' is not of the form [ALIAS=]EVENT", spec);
    return 0;
}

static int take_cgroup(struct options *options, const char *path) {
    char mount_point[PATH_MAX];
    uint64_t id = 0;

    if (names_add(&options->cgroup_paths, path, &id) < 0)
        return -ENOMEM;
    int r =
        filter_add_cgroup(&options->filter, path, cgroupfs_mount_point(mount_point) < 0 ? NULL : mount_point);
    return r < 0 && r != -ENOMEM ? log_error(ERROR_USAGE, "'%s' is not a cgroup's path", path) : r;
}

static int take_unit(struct options *options, const char *unit) {
    int r = filter_add_unit(&options->filter, unit);
    return r < 0 && r != -ENOMEM ? log_error(ERROR_USAGE, "'%s' is not a unit's name", unit) : r;
}

static int take_pid(struct options *options, const char *text) {
    uint64_t pid = 0;
    if (text_to_u64(text, INT_MAX, &pid) < 0 || pid == 0)
        return log_error(ERROR_USAGE, "'%s' is not a process id", text);
    return filter_add_pid(&options->filter, pid);
}

static int take_user(struct options *options, const char *name) {
    uint64_t id = 0;
    return names_add(&options->user_names, name, &id);
}

static int take_cpus(struct options *options, const char *list) {
    if (filter_add_cpus(&options->filter, list) < 0 || cpulist_next(&options->filter.cpus, 0) == CPUS_MAX)
        return log_error(ERROR_USAGE, "'%s' is not a list of CPUs below %d, such as 0-3,8", list, CPUS_MAX);
    return 0;
}

static int parse_length(const char *text, uint64_t *ret_ns) {
    int r = duration_parse(text, ret_ns);
    if (r == -ERANGE)
        return log_error(ERROR_USAGE, "the duration '%s' is longer than 100 years", text);
    if (r < 0 || *ret_ns == 0)
        return log_error(ERROR_USAGE, "'%s' is not a duration above zero, such as 500ms, 2s or 10min", text);
    return 0;
}

static int take_duration(struct options *options, const char *text) {
    return parse_length(text, &options->span.duration_ns);
}

static int take_moment(struct instant *moment, const char *text) {
    if (moment_parse(text, moment) < 0)
        return log_error(ERROR_USAGE,
                         "'%s' is not a time, such as +5s, -10min, 14:30 or '2026-03-01 14:30:05'", text);
    return 0;
}

static int take_since(struct options *options, const char *text) {
    return take_moment(&options->span.since, text);
}

static int take_until(struct options *options, const char *text) {
    return take_moment(&options->span.until, text);
}

static int take_interval(struct options *options, const char *text) {
    int r = parse_length(text, &options->interval_ns);
    if (r >= 0 && options->interval_ns < interval_min_ns)
        return log_error(ERROR_USAGE, "the interval '%s' is below the minimum of 10ms", text);
    return r;
}

static int take_dimensions(struct options *options, const char *list) {
    struct reason why = { "" };

    if (grouping_parse(&options->grouping, list, &why) < 0)
        return log_error(ERROR_USAGE, "%s", why.text);
    options->source.sample |= grouping_has_functions(&options->grouping);
    options->source.needs_regions |=
        grouping_has(&options->grouping, (struct dimension){ .kind = DIMENSION_REGION });
    return 0;
}

static int keep_word(struct table *words, const char *word) {
    char **slot = table_append(words, 1);
    if (slot)
        *slot = strdup(word);
    return slot && *slot ? 0 : -ENOMEM;
}

static int take_metric(struct options *options, const char *name) {
    return keep_word(&options->metrics, name);
}

static int take_where(struct options *options, const char *condition) {
    return keep_word(&options->compare.where, condition);
}

static int take_sort(struct options *options, const char *key) {
    return keep_word(&options->compare.sort, key);
}

static int take_fail_on(struct options *options, const char *limit) {
    return keep_word(&options->compare.fail_on, limit);
}

static int take_format(struct options *options, const char *name) {
    static const char *const names[FORMAT_COUNT] = { "table", "json", "csv" };

    for (enum output_format format = 0; format < FORMAT_COUNT; format++) {
        if (strcasecmp(name, names[format]) == 0) {
            options->output.format = format;
            return 0;
        }
    }
    return log_error(ERROR_USAGE, "unknown format '%s'; the formats are table, json and csv", name);
}

static int take_output(struct options *options, const char *path) {
    options->output.path = strcmp(path, "-") == 0 ? NULL : path;
    return 0;
}

static int take_recording(struct options *options, const char *path) {
    options->record.path = path;
    options->source.welcomes_regions = true;
    return 0;
}

static int take_tag(struct options *options, const char *text) {
    AUTO_FREE char *copy = strdup(text);
    char *value = copy;

    if (!copy)
        return -ENOMEM;
    const char *key = text_trim(strsep(&value, "="));
    if (!value || !*key || strpbrk(key, "<>!~,"))
        return log_error(ERROR_USAGE, "--tag '%s' is not of the form KEY=VALUE, with none of <>!~, in KEY",
                         text);
    if (pairs_get(&options->record.tags, key))
        return log_error(ERROR_USAGE, "the tag '%s' is given twice", key);
    int r = pairs_set(&options->record.tags, key, text_trim(value));
    return r == -E2BIG ? log_error(ERROR_USAGE, "a recording takes at most %d tags", PAIRS_MAX) : r;
}

static int parse_size(const char *text, uint64_t *ret) {
    if (size_parse(text, ret) < 0)
        return log_error(ERROR_USAGE, "'%s' is not a size, such as 500K, 64M or 2G", text);
    return 0;
}

static int take_max_size(struct options *options, const char *text) {
    return parse_size(text, &options->export.size_max);
}

static int take_trace_size(struct options *options, const char *text) {
    options->record.trace = true;
    return parse_size(text, &options->record.trace_size_max);
}

const struct option_spec option_specs[] = {
    { OPTIONS_SOURCE | OPTIONS_DOCTOR, 0, "socket", "PATH", SETS(source.socket),
      "use the daemon at this socket" },
    { OPTIONS_SOURCE,
      0,
      "host",
      "HOST",
      { ARGUMENT_WORD, take_host, 0 },
      "use that machine's daemon, through ssh" },
    { OPTIONS_SOURCE,
      0,
      "replay",
      "FILE",
      { ARGUMENT_FILES, take_replay, 0 },
      "read this recording instead of measuring" },
    { OPTIONS_DEFINITIONS,
      0,
      "config",
      "FILE",
      { ARGUMENT_VERBATIM, take_config, 0 },
      "also read this configuration" },
    { OPTIONS_SOURCE,
      'e',
      "event",
      "[ALIAS=]EVENT,...",
      { ARGUMENT_LIST, take_event, 0 },
      "also count these perf events" },
    { OPTIONS_SOURCE, 0, "sample", NULL, SETS(source.sample), "also sample which functions run" },
    { OPTIONS_SOURCE, 0, "exact", NULL, SETS(source.exact),
      "read counters at every switch, whatever it costs" },
    { OPTIONS_SOURCE, 0, "undisturbed", "CPUS", SETS(source.undisturbed),
      "never interrupt these; none measures isolated CPUs exactly" },
    { OPTIONS_SPAN, 0, "markers", NULL, SETS(source.needs_regions),
      "insist on the regions that programs mark" },
    { OPTIONS_SPAN,
      0,
      "region",
      "BINARY:FUNCTION",
      { ARGUMENT_WORD, take_region, 0 },
      "take each call of it for a region" },
    { OPTIONS_FILTER,
      0,
      "cgroup",
      "PATH",
      { ARGUMENT_WORD, take_cgroup, 0 },
      "only this subtree; may be a glob" },
    { OPTIONS_FILTER, 0, "unit", "NAME,...", { ARGUMENT_LIST, take_unit, 0 }, "only these systemd units" },
    { OPTIONS_FILTER, 0, "pid", "PID,...", { ARGUMENT_LIST, take_pid, 0 }, "only these processes" },
    { OPTIONS_FILTER, 0, "user", "NAME,...", { ARGUMENT_LIST, take_user, 0 }, "only these users" },
    { OPTIONS_FILTER, 0, "cpu", "LIST", { ARGUMENT_WORD, take_cpus, 0 }, "only these CPUs, such as 0-3,8" },
    { OPTIONS_SPAN | OPTIONS_RANGE, 0, "whole-machine", NULL, SETS(whole_machine),
      "all that ran, not only the command" },
    { OPTIONS_SPAN | OPTIONS_RANGE,
      0,
      "since",
      "TIME",
      { ARGUMENT_WORD, take_since, 0 },
      "history or replay from -10min, 14:30, +5s or a date" },
    { OPTIONS_SPAN | OPTIONS_RANGE,
      0,
      "until",
      "TIME",
      { ARGUMENT_WORD, take_until, 0 },
      "and up to this time" },
    { OPTIONS_SPAN,
      'd',
      "duration",
      "DURATION",
      { ARGUMENT_WORD, take_duration, 0 },
      "measure this long, such as 500ms or 10min" },
    { OPTIONS_INTERVAL,
      'i',
      "interval",
      "DURATION",
      { ARGUMENT_WORD, take_interval, 0 },
      "report this often (10ms or more)" },
    { OPTIONS_GROUPING,
      0,
      "by",
      "DIMENSION,...",
      { ARGUMENT_WORD, take_dimensions, 0 },
      "group by pu, core, l3, numa, cgroup, thread..." },
    { OPTIONS_METRICS,
      'm',
      "metrics",
      "METRIC,...",
      { ARGUMENT_EXPRESSIONS, take_metric, 0 },
      "show these, such as run_s,ipc or NAME=EXPRESSION" },
    { OPTIONS_RUNS,
      0,
      "where",
      "KEY=VALUE",
      { ARGUMENT_WORD, take_where, 0 },
      "only such runs; also != < <= > >= and globs" },
    { OPTIONS_RUNS,
      0,
      "sort",
      "[-]KEY,...",
      { ARGUMENT_LIST, take_sort, 0 },
      "order by these; with -, largest first" },
    { OPTIONS_DIFF,
      0,
      "fail-on",
      "METRIC>N%,...",
      { ARGUMENT_LIST, take_fail_on, 0 },
      "exit with 1 on such a rise; METRIC<-N% for a fall" },
    { OPTIONS_DIFF, 0, "threshold", "N%", SETS(compare.threshold),
      "the least change to list; 10% by default" },
    { OPTIONS_DIFF, 0, "rates", NULL, SETS(compare.rates), "compare jobs per second, not by their totals" },
    { OPTIONS_DIFF, 0, "all", NULL, SETS(compare.all), "also list small changes and noise" },
    { OPTIONS_OUTPUT, 0, "format", "FORMAT", { ARGUMENT_WORD, take_format, 0 }, "table, json or csv" },
    { OPTIONS_OUTPUT | OPTIONS_EXPORT,
      'o',
      "output",
      "FILE",
      { ARGUMENT_VERBATIM, take_output, 0 },
      "write to this file" },
    { OPTIONS_RECORD,
      'o',
      "output",
      "FILE",
      { ARGUMENT_VERBATIM, take_recording, 0 },
      "write to this file; - is stdout" },
    { OPTIONS_RECORD, 'f', "force", NULL, SETS(record.force), "overwrite the file if it exists" },
    { OPTIONS_RECORD,
      0,
      "tag",
      "KEY=VALUE",
      { ARGUMENT_WORD, take_tag, 0 },
      "store this, to find the run by" },
    { OPTIONS_RECORD, 0, "anonymize", NULL, SETS(record.anonymize),
      "replace host, user, command and cgroup names" },
    { OPTIONS_RECORD, 0, "trace", NULL, SETS(record.trace), "also keep each slice and wakeup" },
    { OPTIONS_RECORD,
      0,
      "trace-size",
      "SIZE",
      { ARGUMENT_WORD, take_trace_size, 0 },
      "keep at most this much of the trace (256M)" },
    { OPTIONS_EXPORT, 0, "to", "FORMAT", SETS(export.to), "svg, perfetto or paje" },
    { OPTIONS_EXPORT,
      0,
      "max-size",
      "SIZE",
      { ARGUMENT_WORD, take_max_size, 0 },
      "stop at this size (256M)" },
    { OPTIONS_DOCTOR, 0, "calibrate", NULL, SETS(calibrate),
      "measure each counter's error and cost per read" },
    { 0, 'h', "help", NULL, SETS(help), "show this help" },
    { 0, 'V', "version", NULL, SETS(version), "show the version" },
};

const size_t option_spec_count = ARRAY_SIZE(option_specs);
static_assert(ARRAY_SIZE(option_specs) <= OPTION_SPECS_MAX, "getopt_long() gets tables of this size");
