#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <strings.h>

#include "lib/base/suggest.h"
#include "tui/commands/diff.h"
#include "tui/commands/doctor.h"
#include "tui/commands/explain.h"
#include "tui/commands/export.h"
#include "tui/commands/list.h"
#include "tui/commands/record.h"
#include "tui/commands/relay.h"
#include "tui/commands/runs.h"
#include "tui/commands/stat.h"
#include "tui/options.h"
#include "tui/output/output.h"
#include "tui/screens/dashboard.h"
#include "tui/source/host.h"
#include "tui/source/source.h"
#include "tui/symbols/reader.h"

enum {
    EXIT_USAGE = 2
};

struct command {
    const char *name;
    const char *usage;
    const char *help;
    unsigned groups;
    size_t operands_min; /* with OPTIONS_OPERANDS */
    size_t operands_max;
    /* An exit status, or a negative errno that has been logged. */
    int (*run)(const struct options *options);
};

static int overview_run(const struct options *options) {
    if (isatty(STDOUT_FILENO))
        return dashboard_run(options);

    struct options by_cpu = *options;
    by_cpu.grouping = (struct grouping){ 1, { { DIMENSION_LEVEL, HWLOC_OBJ_PU } } };
    return stat_run(&by_cpu);
}

static const struct command overview = {
    .usage = "[OPTION]...",
    .help = "Show who runs where on the hardware, and who waits behind whom.\n"
            "When the output is not a terminal, print one second as a table.",
    .groups = OPTIONS_SOURCE | OPTIONS_FILTER | OPTIONS_RANGE | OPTIONS_METRICS,
    .run = overview_run,
};

static const struct command commands[] = {
    {
        .name = "stat",
        .usage = "stat [OPTION]... [-- COMMAND...]",
        .help = "Print metrics for a span of time or for a command.",
        .groups = OPTIONS_SOURCE | OPTIONS_FILTER | OPTIONS_SPAN | OPTIONS_INTERVAL | OPTIONS_GROUPING |
                  OPTIONS_METRICS | OPTIONS_OUTPUT | OPTIONS_JOB_FILES,
        .run = stat_run,
    },
    {
        .name = "explain",
        .usage = "explain [OPTION]... [-- COMMAND...]",
        .help = "Find what cost time in a span or for a command, say why, and say what to do.",
        .groups = OPTIONS_SOURCE | OPTIONS_FILTER | OPTIONS_SPAN | OPTIONS_INTERVAL | OPTIONS_OUTPUT |
                  OPTIONS_JOB_FILES,
        .run = explain_run,
    },
    {
        .name = "record",
        .usage = "record -o FILE [OPTION]... [-- COMMAND...]",
        .help = "Write a recording, for --replay.",
        .groups = OPTIONS_SOURCE | OPTIONS_FILTER | OPTIONS_SPAN | OPTIONS_INTERVAL | OPTIONS_METRICS |
                  OPTIONS_RECORD,
        .run = record_run,
    },
    {
        .name = "export",
        .usage = "export FILE --to svg|perfetto|paje -o OUT [OPTION]...",
        .help = "Turn a recording into a picture, or a file for a trace viewer.",
        .groups = OPTIONS_EXPORT | OPTIONS_FILTER | OPTIONS_RANGE | OPTIONS_INTERVAL | OPTIONS_METRICS |
                  OPTIONS_OPERANDS,
        .operands_min = 1,
        .operands_max = 1,
        .run = export_run,
    },
    {
        .name = "runs",
        .usage = "runs [FOLDER|FILE]... [OPTION]...",
        .help = "List and search recordings. -m takes tags and metadata too.",
        .groups = OPTIONS_RUNS | OPTIONS_METRICS | OPTIONS_OUTPUT | OPTIONS_OPERANDS,
        .operands_max = SIZE_MAX,
        .run = runs_run,
    },
    {
        .name = "diff",
        .usage = "diff FILE|FOLDER FILE|FOLDER [OPTION]...",
        .help = "Say what changed between two recordings or folders of reruns, largest effect first.",
        .groups = OPTIONS_DIFF | OPTIONS_FILTER | OPTIONS_GROUPING | OPTIONS_METRICS | OPTIONS_OUTPUT |
                  OPTIONS_OPERANDS,
        .operands_min = 2,
        .operands_max = 2,
        .run = diff_run,
    },
    {
        .name = "list",
        .usage = "list events|metrics|rules [PATTERN] [OPTION]...",
        .help = "List the events, metrics or rules, and whether each works here.",
        .groups = OPTIONS_SOURCE | OPTIONS_OUTPUT | OPTIONS_OPERANDS,
        .operands_min = 1,
        .operands_max = 2,
        .run = list_run,
    },
    {
        .name = "doctor",
        .usage = "doctor [OPTION]...",
        .help = "Say what works on this machine, what does not, and the remedy.",
        .groups = OPTIONS_DOCTOR | OPTIONS_OUTPUT | OPTIONS_OPERANDS,
        .run = doctor_run,
    },
};

static int find_command(const char *name, const struct command **ret) {
    struct suggestions nearest = { .typed = name };

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcasecmp(name, commands[i].name) == 0) {
            *ret = &commands[i];
            return 0;
        }
        suggestions_offer(&nearest, commands[i].name);
    }
    return log_error(ERROR_USAGE, "unknown command '%s'; nearest: %s (see --help)", name,
                     suggestions_text(&nearest));
}

static int print_help(const struct command *command) {
    printf("Usage: topotop %s\n%s\n", command->usage, command->help);
    if (command == &overview) {
        printf("\nCommands, each with its own --help:\n");
        for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
            printf("  %-8s %s\n", commands[i].name, commands[i].help);
    }
    options_print_help(command->groups, stdout);
    return output_flush(&(struct output){ .stream = stdout });
}

static int print_version(void) {
    printf("topotop %s\n", TOPOTOP_VERSION);
    return output_flush(&(struct output){ .stream = stdout });
}

/* Otherwise a socket could take the place of a closed stdout. Writes still fail, and exec closes them. */
static void reserve_standard_fds(void) {
    int fd = -1;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    closep(&fd);
}

static int check_operands(const struct command *command, const struct options *options) {
    const char *surplus = options_operand(options, command->operands_max);

    if (surplus)
        return log_error(ERROR_USAGE, "unexpected argument '%s'; usage: topotop %s", surplus, command->usage);
    if (options->operands.count < command->operands_min)
        return log_error(ERROR_USAGE, "an argument is missing; usage: topotop %s", command->usage);
    return 0;
}

static int run(int argc, char **argv) {
    CLEANUP(options_release) struct options options = options_empty();
    const struct command *command = &overview;
    int named = argc > 1 && argv[1][0] != '-';

    if (argc == 2 && strcmp(argv[1], "relay") == 0)
        return relay_run();
    int r = named ? find_command(argv[1], &command) : 0;
    if (r >= 0)
        r = options_parse(&options, command->groups, argc - named, argv + named);
    if (r < 0)
        return r;
    if (options.help)
        return print_help(command);
    if (options.version)
        return print_version();
    r = check_operands(command, &options);
    if (command->groups & OPTIONS_EXPORT)
        options.source.replay = options_operand(&options, 0);
    if (r >= 0)
        r = command->groups & (OPTIONS_SOURCE | OPTIONS_EXPORT) ? source_prepare(&options)
                                                                : host_add_users(&options);
    if (r >= 0 && command->groups & OPTIONS_DEFINITIONS)
        r = definitions_load(&options);
    return r < 0 ? r : command->run(&options);
}

int main(int argc, char **argv) {
    /* Only the character set: numbers are written the same way everywhere. */
    setlocale(LC_CTYPE, "");
    reserve_standard_fds();
    code_use_reader(&symbol_reader);

    int r = run(argc, argv);
    if (r == ERROR_OUTPUT_CLOSED)
        return EXIT_SUCCESS;
    if (r == ERROR_USAGE)
        return EXIT_USAGE;
    return r < 0 ? EXIT_FAILURE : r;
}
