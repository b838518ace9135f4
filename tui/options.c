#include "tui/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/size.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "tui/source/probes.h"
#include "tui/source/remote.h"
#include "tui/source/replay.h"

static const uint64_t interval_min_ns = 10 * NS_PER_MS;

static int take_socket(struct options *options, const char *path) {
    options->source.socket = path;
    return 0;
}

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

static int take_whole_machine(struct options *options, const char *nothing) {
    (void)nothing;
    options->whole_machine = true;
    return 0;
}

static int take_undisturbed(struct options *options, const char *cpus) {
    options->source.undisturbed = cpus;
    return 0;
}

static int take_exact(struct options *options, const char *nothing) {
    (void)nothing;
    options->source.exact = true;
    return 0;
}

static int take_sample(struct options *options, const char *nothing) {
    (void)nothing;
    options->source.sample = true;
    return 0;
}

static int take_markers(struct options *options, const char *nothing) {
    (void)nothing;
    options->source.needs_regions = true;
    return 0;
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

static void release_words(struct table *words) {
    TABLE_FOREACH(char *, word, words)
        free(*word);
    table_release(words);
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

static int take_threshold(struct options *options, const char *percentage) {
    options->compare.threshold = percentage;
    return 0;
}

static int take_rates(struct options *options, const char *nothing) {
    (void)nothing;
    options->compare.rates = true;
    return 0;
}

static int take_all(struct options *options, const char *nothing) {
    (void)nothing;
    options->compare.all = true;
    return 0;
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

static int take_force(struct options *options, const char *nothing) {
    (void)nothing;
    options->record.force = true;
    return 0;
}

static int take_anonymize(struct options *options, const char *nothing) {
    (void)nothing;
    options->record.anonymize = true;
    return 0;
}

static int take_export_format(struct options *options, const char *name) {
    options->export.to = name;
    return 0;
}

static int parse_size(const char *text, uint64_t *ret) {
    if (size_parse(text, ret) < 0)
        return log_error(ERROR_USAGE, "'%s' is not a size, such as 500K, 64M or 2G", text);
    return 0;
}

static int take_max_size(struct options *options, const char *text) {
    return parse_size(text, &options->export.size_max);
}

static int take_trace(struct options *options, const char *nothing) {
    (void)nothing;
    options->record.trace = true;
    return 0;
}

static int take_trace_size(struct options *options, const char *text) {
    options->record.trace = true;
    return parse_size(text, &options->record.trace_size_max);
}

static int take_calibrate(struct options *options, const char *nothing) {
    (void)nothing;
    options->calibrate = true;
    return 0;
}

static int take_help(struct options *options, const char *nothing) {
    (void)nothing;
    options->help = true;
    return 0;
}

static int take_version(struct options *options, const char *nothing) {
    (void)nothing;
    options->version = true;
    return 0;
}

/* How an argument reaches take(). Only a verbatim one may be kept; the others are trimmed copies. */
enum argument_form {
    ARGUMENT_VERBATIM,
    ARGUMENT_WORD,
    ARGUMENT_LIST, /* one call for each item between commas */
};

struct option_spec {
    unsigned group; /* 0 for an option of every command */
    char letter;
    const char *name;
    const char *argument;
    enum argument_form form;
    /* Logs every error but -ENOMEM. */
    int (*take)(struct options *options, const char *argument);
    const char *help;
};

static const struct option_spec specs[] = {
    { OPTIONS_SOURCE | OPTIONS_DOCTOR, 0, "socket", "PATH", ARGUMENT_VERBATIM, take_socket,
      "use the daemon at this socket" },
    { OPTIONS_SOURCE, 0, "host", "HOST", ARGUMENT_WORD, take_host, "use that machine's daemon, through ssh" },
    { OPTIONS_SOURCE, 0, "replay", "FILE", ARGUMENT_VERBATIM, take_replay,
      "read this recording instead of measuring" },
    { OPTIONS_DEFINITIONS, 0, "config", "FILE", ARGUMENT_VERBATIM, take_config,
      "also read this configuration" },
    { OPTIONS_SOURCE, 'e', "event", "[ALIAS=]EVENT,...", ARGUMENT_LIST, take_event,
      "also count these perf events" },
    { OPTIONS_SOURCE, 0, "sample", NULL, ARGUMENT_VERBATIM, take_sample, "also sample which functions run" },
    { OPTIONS_SOURCE, 0, "exact", NULL, ARGUMENT_VERBATIM, take_exact,
      "read counters at every switch, whatever it costs" },
    { OPTIONS_SOURCE, 0, "undisturbed", "CPUS", ARGUMENT_VERBATIM, take_undisturbed,
      "never interrupt these; none measures isolated CPUs exactly" },
    { OPTIONS_SPAN, 0, "markers", NULL, ARGUMENT_VERBATIM, take_markers,
      "insist on the regions that programs mark" },
    { OPTIONS_SPAN, 0, "region", "BINARY:FUNCTION", ARGUMENT_WORD, take_region,
      "take each call of it for a region" },
    { OPTIONS_FILTER, 0, "cgroup", "PATH", ARGUMENT_WORD, take_cgroup, "only this subtree; may be a glob" },
    { OPTIONS_FILTER, 0, "unit", "NAME,...", ARGUMENT_LIST, take_unit, "only these systemd units" },
    { OPTIONS_FILTER, 0, "pid", "PID,...", ARGUMENT_LIST, take_pid, "only these processes" },
    { OPTIONS_FILTER, 0, "user", "NAME,...", ARGUMENT_LIST, take_user, "only these users" },
    { OPTIONS_FILTER, 0, "cpu", "LIST", ARGUMENT_WORD, take_cpus, "only these CPUs, such as 0-3,8" },
    { OPTIONS_SPAN | OPTIONS_RANGE, 0, "whole-machine", NULL, ARGUMENT_VERBATIM, take_whole_machine,
      "all that ran, not only the command" },
    { OPTIONS_SPAN | OPTIONS_RANGE, 0, "since", "TIME", ARGUMENT_WORD, take_since,
      "history or replay from -10min, 14:30, +5s or a date" },
    { OPTIONS_SPAN | OPTIONS_RANGE, 0, "until", "TIME", ARGUMENT_WORD, take_until, "and up to this time" },
    { OPTIONS_SPAN, 'd', "duration", "DURATION", ARGUMENT_WORD, take_duration,
      "measure this long, such as 500ms or 10min" },
    { OPTIONS_INTERVAL, 'i', "interval", "DURATION", ARGUMENT_WORD, take_interval,
      "report this often (10ms or more)" },
    { OPTIONS_GROUPING, 0, "by", "DIMENSION,...", ARGUMENT_WORD, take_dimensions,
      "group by pu, core, l3, numa, cgroup, thread..." },
    { OPTIONS_METRICS, 'm', "metrics", "METRIC,...", ARGUMENT_LIST, take_metric,
      "show these, such as run_s,ipc or NAME=EXPRESSION" },
    { OPTIONS_RUNS, 0, "where", "KEY=VALUE", ARGUMENT_WORD, take_where,
      "only such runs; also != < <= > >= and globs" },
    { OPTIONS_RUNS, 0, "sort", "[-]KEY,...", ARGUMENT_LIST, take_sort,
      "order by these; with -, largest first" },
    { OPTIONS_DIFF, 0, "fail-on", "METRIC>N%,...", ARGUMENT_LIST, take_fail_on,
      "exit with 1 on such a rise; METRIC<-N% for a fall" },
    { OPTIONS_DIFF, 0, "threshold", "N%", ARGUMENT_VERBATIM, take_threshold,
      "the least change to list; 10% by default" },
    { OPTIONS_DIFF, 0, "rates", NULL, ARGUMENT_VERBATIM, take_rates,
      "compare jobs per second, not by their totals" },
    { OPTIONS_DIFF, 0, "all", NULL, ARGUMENT_VERBATIM, take_all, "also list small changes and noise" },
    { OPTIONS_OUTPUT, 0, "format", "FORMAT", ARGUMENT_WORD, take_format, "table, json or csv" },
    { OPTIONS_OUTPUT | OPTIONS_EXPORT, 'o', "output", "FILE", ARGUMENT_VERBATIM, take_output,
      "write to this file" },
    { OPTIONS_RECORD, 'o', "output", "FILE", ARGUMENT_VERBATIM, take_recording,
      "write to this file; - is stdout" },
    { OPTIONS_RECORD, 'f', "force", NULL, ARGUMENT_VERBATIM, take_force, "overwrite the file if it exists" },
    { OPTIONS_RECORD, 0, "tag", "KEY=VALUE", ARGUMENT_WORD, take_tag, "store this, to find the run by" },
    { OPTIONS_RECORD, 0, "anonymize", NULL, ARGUMENT_VERBATIM, take_anonymize,
      "replace host, user, command and cgroup names" },
    { OPTIONS_RECORD, 0, "trace", NULL, ARGUMENT_VERBATIM, take_trace, "also keep each slice and wakeup" },
    { OPTIONS_RECORD, 0, "trace-size", "SIZE", ARGUMENT_WORD, take_trace_size,
      "keep at most this much of the trace (256M)" },
    { OPTIONS_EXPORT, 0, "to", "FORMAT", ARGUMENT_VERBATIM, take_export_format, "svg, perfetto or paje" },
    { OPTIONS_EXPORT, 0, "max-size", "SIZE", ARGUMENT_WORD, take_max_size, "stop at this size (256M)" },
    { OPTIONS_DOCTOR, 0, "calibrate", NULL, ARGUMENT_VERBATIM, take_calibrate,
      "measure each counter's error and cost per read" },
    { 0, 'h', "help", NULL, ARGUMENT_VERBATIM, take_help, "show this help" },
    { 0, 'V', "version", NULL, ARGUMENT_VERBATIM, take_version, "show the version" },
};

static bool spec_applies(const struct option_spec *spec, unsigned groups) {
    return spec->group == 0 || (spec->group & groups);
}

/* What getopt_long() returns for it. */
static int spec_code(const struct option_spec *spec) {
    return spec->letter ? spec->letter : UCHAR_MAX + 1 + (int)(spec - specs);
}

/*
 * Cuts off the first item. Commas between slashes belong to an event, as in cpu/event=0x3c,umask=1/. In an
 * expression a slash divides, and the commas in parentheses and backticks are its own.
 */
static char *next_item(char **rest, bool takes_expressions) {
    char *item = *rest;
    char quote =
        takes_expressions && options_alias_length(item) && options_alias_length(item) < strcspn(item, ",")
            ? '`'
            : '/';
    bool quoted = false;
    int depth = 0;

    *rest = NULL;
    for (char *c = item; *c && !*rest; c++) {
        quoted ^= *c == quote;
        if (quote == '`' && !quoted)
            depth += (*c == '(') - (*c == ')');
        if (*c == ',' && !quoted && depth <= 0) {
            *c = '\0';
            *rest = c + 1;
        }
    }
    return item;
}

static int take_argument(struct options *options, const struct option_spec *spec, const char *argument) {
    if (spec->argument && argument[strspn(argument, ", \t\r\n")] == '\0')
        return log_error(ERROR_USAGE, "--%s needs %s, but its argument is empty", spec->name, spec->argument);
    if (spec->form == ARGUMENT_VERBATIM)
        return spec->take(options, argument);

    AUTO_FREE char *copy = strdup(argument);
    if (!copy)
        return -ENOMEM;
    if (spec->form == ARGUMENT_WORD)
        return spec->take(options, text_trim(copy));
    for (char *rest = copy; rest;) {
        const char *item = text_trim(next_item(&rest, spec->take == take_metric));
        int r = *item ? spec->take(options, item) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int refuse_option(const char *word, unsigned groups) {
    char typed[SUGGEST_NAME_SIZE];
    struct suggestions nearest = { .typed = typed };

    snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
    for (const struct option_spec *spec = specs; spec < specs + ARRAY_SIZE(specs); spec++) {
        char name[SUGGEST_NAME_SIZE];
        snprintf(name, sizeof(name), "--%s", spec->name);
        bool meant = strcmp(typed, name) == 0 || (spec->letter && typed[1] == spec->letter);
        if (meant && !spec_applies(spec, groups))
            return log_error(ERROR_USAGE, "'%s' belongs to another command; see 'topotop --help'", typed);
        if (meant && !spec->argument)
            return log_error(ERROR_USAGE, "%s takes no argument", name);
        if (spec_applies(spec, groups))
            suggestions_offer(&nearest, name);
    }
    return log_error(ERROR_USAGE, "unknown option '%s'; nearest: %s", typed, suggestions_text(&nearest));
}

static int take_option(struct options *options, unsigned groups, int code, const char *word, char **argv) {
    for (const struct option_spec *spec = specs; spec < specs + ARRAY_SIZE(specs); spec++) {
        if (!spec_applies(spec, groups))
            continue;
        if (code == ':' && optopt == spec_code(spec))
            return log_error(ERROR_USAGE, "%s needs %s", word, spec->argument);
        if (code == spec_code(spec)) {
            int r = take_argument(options, spec, optarg);
            /* The rest of what a shell made of a pattern. */
            while (r >= 0 && spec->take == take_replay && !(groups & OPTIONS_OPERANDS) && argv[optind] &&
                   *argv[optind] != '-')
                r = take_argument(options, spec, argv[optind++]);
            return r == -ENOMEM ? log_errno(r, "cannot read the options") : r;
        }
    }
    return refuse_option(word, groups);
}

static int take_operand(struct options *options, const char *word) {
    return table_extend(&options->operands, &word, 1) < 0 ? log_errno(-ENOMEM, "cannot read the options") : 0;
}

const char *options_for_private_daemon(const struct options *options) {
    return options->source.undisturbed ? "--undisturbed" : options->source.exact ? "--exact" : NULL;
}

const char *options_operand(const struct options *options, size_t index) {
    return index < options->operands.count ? *(const char **)table_at(&options->operands, index) : NULL;
}

/* `words` are those that are left after the options, with the "--" if there was one. */
static int take_command(struct options *options, unsigned groups, char **words) {
    if (!words[0])
        return 0;
    if (groups & OPTIONS_OPERANDS && !(groups & OPTIONS_SPAN)) {
        int r = 0;
        while (r >= 0 && *++words)
            r = take_operand(options, *words);
        return r;
    }
    if (!(groups & OPTIONS_SPAN))
        return log_error(ERROR_USAGE, "unexpected argument '%s'; a command such as 'stat' comes first",
                         words[0]);
    if (strcmp(words[0], "--") != 0)
        return log_error(ERROR_USAGE, "unexpected argument '%s'; to measure a command, put -- before it",
                         words[0]);
    if (!words[1])
        return log_error(ERROR_USAGE, "-- needs a command to measure");
    options->span.command = words + 1;
    return 0;
}

int options_parse(struct options *options, unsigned groups, int argc, char **argv) {
    struct option names[ARRAY_SIZE(specs) + 1] = { 0 };
    char letters[2 * ARRAY_SIZE(specs) + 3] = "+:";
    size_t name_count = 0;
    size_t letter_count = strlen(letters);

    for (const struct option_spec *spec = specs; spec < specs + ARRAY_SIZE(specs); spec++) {
        if (!spec_applies(spec, groups))
            continue;
        names[name_count++] = (struct option){ spec->name, spec->argument ? required_argument : no_argument,
                                               NULL, spec_code(spec) };
        if (spec->letter)
            letters[letter_count++] = spec->letter;
        if (spec->letter && spec->argument)
            letters[letter_count++] = ':';
    }

    int position = 1;
    optind = 0;
    /* With this, getopt_long() hands over each operand in its place, as the code 1. */
    if (groups & OPTIONS_OPERANDS)
        letters[0] = '-';
    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1; position = optind) {
        int r = code == 1 ? take_operand(options, optarg)
                          : take_option(options, groups, code, argv[position], argv);
        if (r < 0 || options->help || options->version)
            return r;
    }
    if (options->source.replays.count > 1 && !(groups & OPTIONS_JOB_FILES))
        return log_error(ERROR_USAGE,
                         "--replay takes one file here; stat and explain take several as one job");
    return take_command(options, groups, argv + position);
}

void options_print_help(unsigned groups, FILE *stream) {
    fputs("\nOptions:\n", stream);
    for (const struct option_spec *spec = specs; spec < specs + ARRAY_SIZE(specs); spec++) {
        char letter[] = { '-', spec->letter, ',', '\0' };
        char synopsis[64];
        snprintf(synopsis, sizeof(synopsis), "--%s %s", spec->name, spec->argument ? spec->argument : "");
        if (spec_applies(spec, groups))
            fprintf(stream, "  %3s %-26s %s\n", spec->letter ? letter : "", synopsis, spec->help);
    }
    if (groups & OPTIONS_SPAN)
        fprintf(stream, "      %-26s %s\n", "-- COMMAND...", "measure a command and its descendants");
}

struct options options_empty(void) {
    return (struct options){
        .source.events = ARRAY_OF(struct event_option),
        .source.replays = ARRAY_OF(struct replay_file),
        .source.implied_events = names_empty(),
        .source.probes = names_empty(),
        .config_paths = ARRAY_OF(const char *),
        .filter = filter_empty(),
        .user_names = names_empty(),
        .cgroup_paths = names_empty(),
        .record.tags = PAIRS,
        .metrics = ARRAY_OF(char *),
        .compare = { .where = ARRAY_OF(char *), .sort = ARRAY_OF(char *), .fail_on = ARRAY_OF(char *) },
        .operands = ARRAY_OF(const char *),
    };
}

void options_release(struct options *options) {
    TABLE_FOREACH(struct event_option, event, &options->source.events) {
        free(event->spec);
        free(event->name);
    }
    table_release(&options->source.events);
    table_release(&options->source.replays);
    release_words(&options->metrics);
    release_words(&options->compare.where);
    release_words(&options->compare.sort);
    release_words(&options->compare.fail_on);
    table_release(&options->operands);
    filter_release(&options->filter);
    names_release(&options->user_names);
    names_release(&options->cgroup_paths);
    replay_free(options->replay);
    remote_free(options->remote);
    free(options->source.host);
    pairs_release(&options->record.tags);
    names_release(&options->source.implied_events);
    names_release(&options->source.probes);
    table_release(&options->config_paths);
    definitions_release(&options->definitions);
}
