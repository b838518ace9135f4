#include "tui/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "tui/option_specs.h"
#include "tui/source/remote.h"
#include "tui/source/replay.h"

static bool spec_applies(const struct option_spec *spec, unsigned groups) {
    return spec->group == 0 || (spec->group & groups);
}

/* What getopt_long() returns for it. */
static int spec_code(const struct option_spec *spec) {
    return spec->letter ? spec->letter : UCHAR_MAX + 1 + (int)(spec - option_specs);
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
    if (!spec->action.take) {
        void *member = (char *)options + spec->action.member;
        if (spec->argument)
            *(const char **)member = argument;
        else
            *(bool *)member = true;
        return 0;
    }
    if (spec->action.form == ARGUMENT_VERBATIM || spec->action.form == ARGUMENT_FILES)
        return spec->action.take(options, argument);

    AUTO_FREE char *copy = strdup(argument);
    if (!copy)
        return -ENOMEM;
    if (spec->action.form == ARGUMENT_WORD)
        return spec->action.take(options, text_trim(copy));
    for (char *rest = copy; rest;) {
        const char *item = text_trim(next_item(&rest, spec->action.form == ARGUMENT_EXPRESSIONS));
        int r = *item ? spec->action.take(options, item) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int refuse_option(const char *word, unsigned groups) {
    char typed[SUGGEST_NAME_SIZE];
    struct suggestions nearest = { .typed = typed };

    snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
    OPTION_SPECS_FOREACH(spec) {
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
    OPTION_SPECS_FOREACH(spec) {
        if (!spec_applies(spec, groups))
            continue;
        if (code == ':' && optopt == spec_code(spec))
            return log_error(ERROR_USAGE, "%s needs %s", word, spec->argument);
        if (code == spec_code(spec)) {
            int r = take_argument(options, spec, optarg);
            while (r >= 0 && spec->action.form == ARGUMENT_FILES && !(groups & OPTIONS_OPERANDS) &&
                   argv[optind] && *argv[optind] != '-')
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
    struct option names[OPTION_SPECS_MAX + 1] = { 0 };
    char letters[2 * OPTION_SPECS_MAX + 3] = "+:";
    size_t name_count = 0;
    size_t letter_count = strlen(letters);

    OPTION_SPECS_FOREACH(spec) {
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
    OPTION_SPECS_FOREACH(spec) {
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

static void release_words(struct table *words) {
    TABLE_FOREACH(char *, word, words)
        free(*word);
    table_release(words);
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
