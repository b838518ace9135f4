#include "daemon/settings.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "bpf/region_shared.h"
#include "daemon/serve/journal_plan.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/store/protocol.h"

#define INTERVAL_MIN_NS (10 * NS_PER_MS)
#define INTERVAL_MAX_NS (60 * NS_PER_S)

enum {
    TABLE_MIN = 8,
    ROWS_MAX = 1 << 17, /* with the spare ones, they must fit below SCHED_WAKER_CPU_SHIFT */
    THREADS_MAX = 1 << 21,
    SAMPLE_HZ_MAX = 5000
};
enum {
    OPTION_SOCKET = 256,
    OPTION_STATE_DIRECTORY,
    OPTION_LISTEN,
    OPTION_CONFIG,
    OPTION_CHECK,
    OPTION_PRIVATE_FD,
    OPTION_TRACE,
    OPTION_SAMPLE,
    OPTION_MARKERS,
    OPTION_FUNCTION,
    OPTION_COLLECTOR,
    OPTION_ROWS,
    OPTION_THREADS,
    OPTION_UNDISTURBED,
    OPTION_BUDGET,
    OPTION_EXACT,
    OPTION_VERSION
};

static const char usage[] =
    "Usage: topotopd [OPTION]...\n"
    "Measures what runs on every CPU and serves it to topotop.\n"
    "\n"
    "      --config FILE          read this instead of the files in /etc/topotop; repeatable\n"
    "      --check                check the configuration, and exit\n"
    "      --socket PATH          listen here (" SOCKET_PATH_DEFAULT ")\n"
    "      --state-dir DIR        keep the history here ($STATE_DIRECTORY, or /var/lib/topotop)\n"
    "      --listen ADDR:PORT     serve /metrics there for Prometheus, without authentication\n"
    "  -i, --interval DURATION    length of a frame, 10ms to 1min (1s)\n"
    "  -e, --event [ALIAS=]EVENT  count this event too; repeatable\n"
    "      --sample               sample the code that threads run\n"
    "      --collector KIND       bpf, proc, or auto for the first that works (auto)\n"
    "      --markers              watch the regions that programs mark\n"
    "      --rows N               threads told apart per CPU and interval\n"
    "      --threads N            threads tracked at once\n"
    "      --undisturbed CPUS     never interrupt these: a list, none, or auto for the isolated (auto)\n"
    "      --budget N%            the share of each CPU that reading counters may take, or none (1%)\n"
    "      --exact                the same as --budget none\n"
    "  -h, --help\n"
    "      --version\n";

static int parse_size(const char *option, const char *text, uint32_t max, uint32_t *ret, struct reason *why) {
    uint64_t size = 0;
    if (text_to_u64(text, max, &size) < 0 || size < TABLE_MIN)
        return reason_set(why, -EINVAL, "%s takes a number from %d to %u, not '%s'", option, TABLE_MIN, max,
                          text);
    *ret = (uint32_t)size;
    return 1;
}

static int parse_collector(const char *text, enum collector_choice *ret, struct reason *why) {
    static const char *const names[] = {
        [CHOOSE_AUTO] = "auto", [CHOOSE_BPF] = "bpf", [CHOOSE_PROC] = "proc"
    };

    for (*ret = 0; *ret < ARRAY_SIZE(names); ++*ret)
        if (strcasecmp(text, names[*ret]) == 0)
            return 1;
    return reason_set(why, -EINVAL, "--collector takes auto, bpf or proc, not '%s'", text);
}

static int parse_undisturbed(const char *text, struct settings *settings, struct reason *why) {
    settings->undisturbed = (struct cpulist){ 0 };
    settings->undisturbed_given = strcasecmp(text, "auto") != 0;
    if (!settings->undisturbed_given || strcasecmp(text, "none") == 0 ||
        (cpulist_parse(&settings->undisturbed, text) >= 0 &&
         cpulist_next(&settings->undisturbed, 0) < CPUS_MAX))
        return 1;
    return reason_set(why, -EINVAL, "--undisturbed takes auto, none or CPUs such as 2-7,12, not '%s'", text);
}

static int parse_budget(const char *text, uint32_t *ret_divisor, struct reason *why) {
    char *rest = NULL;
    double percent = strtod(text, &rest);

    *ret_divisor = 0;
    if (strcasecmp(text, "none") == 0)
        return 1;
    if (strcmp(rest + strspn(rest, " \t"), "%") != 0 || !(percent >= 0.01 && percent <= 25))
        return reason_set(why, -EINVAL, "--budget takes none or a share from 0.01%% to 25%%, not '%s'", text);
    *ret_divisor = (uint32_t)ceil(100 / percent);
    return 1;
}

/* "OFFSET NAME PATH", from a viewer's --region. */
static int parse_function(const char *text, struct settings *settings, struct reason *why) {
    char *rest = NULL;
    struct probed_function function = { .offset = strtoull(text, &rest, 10) };

    function.name = rest + (*rest == ' ');
    function.name_length = strcspn(function.name, " ");
    if (rest == text || function.name_length == 0 || !function.name[function.name_length] ||
        settings->private_fd < 0)
        return reason_set(why, -EINVAL, "only a private daemon probes functions; run topotop with --region");
    if (settings->functions.count == REGION_FUNCTIONS_MAX)
        return reason_set(why, -EINVAL, "--region takes at most %d functions", REGION_FUNCTIONS_MAX);
    function.path = function.name + function.name_length + 1;
    settings->markers = true;
    return table_extend(&settings->functions, &function, 1) < 0 ? reason_set(why, -ENOMEM, "out of memory")
                                                                : 1;
}

static int apply_option(struct settings *settings, int option, char *value, struct reason *why) {
    uint64_t number = 0;

    switch (option) {
    case OPTION_CONFIG:
        return 1;
    case OPTION_CHECK:
        settings->check = true;
        return 1;
    case OPTION_SOCKET:
        settings->socket_path = value;
        return 1;
    case OPTION_STATE_DIRECTORY:
        settings->state_directory = value;
        return *value ? 1 : reason_set(why, -EINVAL, "--state-dir takes a directory");
    case OPTION_LISTEN:
        settings->listen = value;
        return 1;
    case OPTION_PRIVATE_FD:
        if (text_to_u64(value, INT_MAX, &number) < 0)
            return reason_set(why, -EINVAL, "--private-fd takes a descriptor, not '%s'", value);
        settings->private_fd = (int)number;
        return 1;
    case OPTION_TRACE:
        settings->trace = true;
        return 1;
    case OPTION_SAMPLE:
        settings->sample = true;
        return 1;
    case OPTION_MARKERS:
        settings->markers = true;
        return 1;
    case OPTION_FUNCTION:
        return parse_function(value, settings, why);
    case 'i':
        if (duration_parse(value, &settings->interval_ns) < 0 || settings->interval_ns < INTERVAL_MIN_NS ||
            settings->interval_ns > INTERVAL_MAX_NS)
            return reason_set(why, -EINVAL, "--interval takes a duration from 10ms to 1min, not '%s'", value);
        return 1;
    case 'e':
        if (names_add(&settings->events, text_trim(value), &number) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
        return number > 0 ? 1 : reason_set(why, -EINVAL, "--event takes an event's name");
    case OPTION_COLLECTOR:
        return parse_collector(text_trim(value), &settings->collector, why);
    case OPTION_ROWS:
        return parse_size("--rows", value, ROWS_MAX, &settings->rows, why);
    case OPTION_THREADS:
        return parse_size("--threads", value, THREADS_MAX, &settings->threads, why);
    case OPTION_UNDISTURBED:
        return parse_undisturbed(text_trim(value), settings, why);
    case OPTION_BUDGET:
        return parse_budget(text_trim(value), &settings->budget_divisor, why);
    case OPTION_EXACT:
        settings->budget_divisor = 0;
        return 1;
    case OPTION_VERSION:
        return puts("topotopd " TOPOTOP_VERSION) < 0 ? -EIO : 0;
    case 'h':
        return fputs(usage, stdout) < 0 ? -EIO : 0;
    default:
        return reason_set(why, -EINVAL, "see topotopd --help");
    }
}

static const char letters[] = "i:e:h";
static const struct option options[] = {
    { "config", required_argument, NULL, OPTION_CONFIG },
    { "check", no_argument, NULL, OPTION_CHECK },
    { "socket", required_argument, NULL, OPTION_SOCKET },
    { "state-dir", required_argument, NULL, OPTION_STATE_DIRECTORY },
    { "listen", required_argument, NULL, OPTION_LISTEN },
    { "private-fd", required_argument, NULL, OPTION_PRIVATE_FD },
    { "trace", no_argument, NULL, OPTION_TRACE },
    { "sample", no_argument, NULL, OPTION_SAMPLE },
    { "markers", no_argument, NULL, OPTION_MARKERS },
    { "function", required_argument, NULL, OPTION_FUNCTION },
    { "interval", required_argument, NULL, 'i' },
    { "event", required_argument, NULL, 'e' },
    { "collector", required_argument, NULL, OPTION_COLLECTOR },
    { "rows", required_argument, NULL, OPTION_ROWS },
    { "threads", required_argument, NULL, OPTION_THREADS },
    { "undisturbed", required_argument, NULL, OPTION_UNDISTURBED },
    { "budget", required_argument, NULL, OPTION_BUDGET },
    { "exact", no_argument, NULL, OPTION_EXACT },
    { "version", no_argument, NULL, OPTION_VERSION },
    { "help", no_argument, NULL, 'h' },
    { 0 },
};

/* A key of [collect] is the option of that name, and "events" is -e for each word. */
static int apply_entry(struct settings *settings, const struct config_entry *entry, struct reason *why) {
    char value[CONFIG_LINE_MAX + 1];
    char *rest = value;
    struct reason cause = { "" };
    int r = 1;

    if (strcmp(entry->key, "sample_pages") == 0) {
        r = config_yes_or_no(entry, why);
        settings->sample_pages = r > 0;
        return r;
    }
    if (strcmp(entry->key, "sample") == 0) {
        r = config_yes_or_no(entry, why);
        settings->sample = r > 0;
        return r;
    }
    if (strcmp(entry->key, "markers") == 0) {
        r = config_yes_or_no(entry, why);
        settings->markers = r > 0;
        return r;
    }
    snprintf(value, sizeof(value), "%s", entry->value);
    if (strcmp(entry->key, "sample_hz") == 0)
        r = parse_size("sample_hz", value, SAMPLE_HZ_MAX, &settings->sample_hz, &cause);
    if (strcmp(entry->key, "events") == 0)
        for (char *word; r > 0 && (word = strsep(&rest, " \t"));) {
            if (text_ends_with(word, ","))
                word[strlen(word) - 1] = '\0';
            r = *word ? apply_option(settings, 'e', word, &cause) : 1;
        }
    for (const struct option *option = options; option->name; option++)
        if (strcmp(entry->key, option->name) == 0)
            r = apply_option(settings, option->val, value, &cause);
    return r < 0 ? config_error(why, entry->origin, "%s", cause.text + strspn(cause.text, "-")) : 0;
}

/* Options override the files, so those are found in a pass of their own. */
static int read_configuration(struct settings *settings, int argc, char **argv, struct reason *why) {
    int r = config_new(&settings->config, why);

    opterr = 0;
    optind = 0;
    for (int option; r >= 0 && (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (option == 'h' || option == OPTION_VERSION)
            return 0;
        /* So that the client hears of a mistake in the files. */
        if (option == OPTION_PRIVATE_FD)
            r = apply_option(settings, option, optarg, why);
        if (option == OPTION_CONFIG)
            r = config_read_file(settings->config, optarg, why);
    }
    if (r >= 0 && settings->config->paths.count == 0)
        r = config_read_system(settings->config, why);
    if (r >= 0)
        r = plugins_load(settings->config, &settings->plugins, why);
    if (r >= 0)
        r = monitors_new(settings->config, plugins_functions(settings->plugins), &settings->monitors, why);
    if (r >= 0)
        r = rules_new(settings->config, plugins_functions(settings->plugins), &settings->rules, why);
    if (r < 0)
        return r;
    TABLE_FOREACH(const struct config_entry, entry,
                  &config_find(settings->config, SECTION_COLLECT, "")->entries)
        if (apply_entry(settings, entry, why) < 0)
            return -EINVAL;
    return cgroup_scope_parse(&settings->scope, config_find(settings->config, SECTION_COLLECT, ""), why);
}

static bool is_alias(const struct names *requests, const char *name) {
    for (uint64_t id = 1; id < names_count(requests); id++) {
        const char *request = names_get(requests, id);
        if (strncasecmp(request, name, strlen(name)) == 0 && request[strlen(name)] == '=')
            return true;
    }
    return false;
}

static int request_events_of_monitors(struct settings *settings, struct reason *why) {
    CLEANUP(names_release) struct names used = names_empty();

    int r = monitors_add_events(rules_monitors(settings->rules), NULL, &used);
    if (r >= 0 && settings->private_fd < 0)
        r = log_plans_add_events(settings->monitors, &used);
    for (uint64_t id = 1, added = 0; r >= 0 && id < names_count(&used); id++)
        if (!is_alias(&settings->events, names_get(&used, id)))
            r = names_add(&settings->events, names_get(&used, id), &added);
    return r < 0 ? reason_set(why, r, "out of memory") : 1;
}

int settings_parse(struct settings *settings, int argc, char **argv, struct reason *why) {
    *settings = (struct settings){
        .socket_path = SOCKET_PATH_DEFAULT,
        .private_fd = -1,
        .events = names_empty(),
        .functions = ARRAY_OF(struct probed_function),
    };
    int r = read_configuration(settings, argc, argv, why);
    if (r < 0)
        return r;
    opterr = 1;
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        r = apply_option(settings, option, optarg, why);
        if (r <= 0)
            return r;
    }
    return optind < argc ? reason_set(why, -EINVAL, "unexpected argument '%s'", argv[optind])
                         : request_events_of_monitors(settings, why);
}

void settings_release(struct settings *settings) {
    names_release(&settings->events);
    table_release(&settings->functions);
    cgroup_scope_release(&settings->scope);
    rules_free(settings->rules);
    monitors_free(settings->monitors);
    plugins_free(settings->plugins);
    config_free(settings->config);
}

struct settings *settings_hold(const struct settings *settings) {
    struct settings *held = (struct settings *)settings;

    held->holds++;
    return held;
}

void settings_drop(struct settings *settings) {
    if (!settings || settings->holds-- > 0)
        return;
    settings_release(settings);
    free(settings);
}

bool settings_count_alike(const struct settings *a, const struct settings *b) {
    if (a->collector != b->collector || a->rows != b->rows || a->threads != b->threads ||
        a->budget_divisor != b->budget_divisor || a->markers != b->markers ||
        a->undisturbed_given != b->undisturbed_given ||
        memcmp(&a->undisturbed, &b->undisturbed, sizeof(a->undisturbed)) != 0)
        return false;
    if (a->sample != b->sample ||
        (a->sample && (a->sample_hz != b->sample_hz || a->interval_ns != b->interval_ns)))
        return false;
    /* Monitors ask for events too. */
    if (names_count(&a->events) != names_count(&b->events))
        return false;
    for (uint64_t id = 1; id < names_count(&a->events); id++)
        if (strcmp(names_get(&a->events, id), names_get(&b->events, id)) != 0)
            return false;
    return config_alike(a->config, b->config, SECTION_EVENT, NULL);
}
