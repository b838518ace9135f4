#include "tui/definitions.h"

#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "tui/options.h"
#include "tui/source/replay.h"

static void put_monitor(const struct config_section *section, bool with_description, FILE *stream) {
    fprintf(stream, "[monitor %s]\n", section->name);
    TABLE_FOREACH(const struct config_entry, entry, &section->entries) {
        if (!with_description && strcmp(entry->key, "description") == 0)
            continue;
        fprintf(stream, "%s = ", entry->key);
        for (const char *c = entry->value; *c; c++)
            fputc(*c == '\n' || *c == '\r' ? ' ' : *c, stream);
        fputc('\n', stream);
    }
}

int definitions_monitors_text(const struct config *config, bool with_descriptions, char **ret) {
    size_t size = 0;

    FILE *stream = open_memstream(ret, &size);
    if (!stream)
        return -ENOMEM;
    TABLE_FOREACH(const struct config_section, section, &config->sections)
        if (section->kind == SECTION_MONITOR && !section->shipped)
            put_monitor(section, with_descriptions, stream);
    return fclose(stream) != 0 ? -ENOMEM : 0;
}

/* A recording may come from anyone, so all but its monitors is sifted out: a [plugin] would run code. */
static int read_recorded(struct config *config, const char *text, struct reason *why) {
    static const char label[] = "(recorded monitors)";
    CLEANUP(config_freep) struct config *scratch = NULL;
    AUTO_FREE char *monitors = NULL;

    int r = config_new(&scratch, why);
    if (r >= 0)
        r = config_read_text(scratch, label, text, strlen(text), why);
    if (r >= 0 && definitions_monitors_text(scratch, true, &monitors) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    return r < 0 ? r : config_read_text(config, label, monitors, strlen(monitors), why);
}

static int read_files(struct config *config, const char *recorded, const struct table *paths,
                      struct reason *why) {
    int r = config_read_system(config, why);

    if (r >= 0 && recorded)
        r = read_recorded(config, recorded, why);
    config_inherit(config);
    if (r >= 0)
        r = config_read_user(config, why);
    TABLE_FOREACH(const char *, path, paths)
        if (r >= 0)
            r = config_read_file(config, *path, why);
    return r;
}

/* Turns NAME=EXPR into a monitor. */
static int define_one_off(struct config *config, const char *typed, struct reason *why) {
    AUTO_FREE char *item = strdup(typed);
    if (!item)
        return reason_set(why, -ENOMEM, "out of memory");
    char *expression = item + options_alias_length(item);

    if (expression == item)
        return *item == '=' ? reason_set(why, -EINVAL, "-m '%s' is not of the form NAME=EXPRESSION", item)
                            : 0;
    *expression++ = '\0';
    return config_define_monitor(config, text_trim(item), text_trim(expression), why);
}

static void cut_down_to_names(struct table *metrics) {
    TABLE_FOREACH(char *, item, metrics) {
        size_t length = options_alias_length(*item);
        if (length > 0)
            (*item)[length] = '\0';
        text_trim(*item);
    }
}

static int note_events(struct options *options) {
    CLEANUP(names_release) struct names events = names_empty();
    int r = 0;

    TABLE_FOREACH(char *, name, &options->metrics)
        if (r >= 0)
            r = monitors_add_events(options->definitions.monitors, *name, &events);
    for (uint64_t id = 1, added = 0; r >= 0 && id < names_count(&events); id++) {
        bool given = false;
        TABLE_FOREACH(struct event_option, event, &options->source.events)
            given |= strcasecmp(event->name, names_get(&events, id)) == 0;
        r = given ? 0 : names_add(&options->source.implied_events, names_get(&events, id), &added);
    }
    return r < 0 ? log_errno(r, "cannot read the monitors") : 0;
}

static int compile(struct options *options, const char *recorded, struct reason *why) {
    struct definitions *definitions = &options->definitions;

    int r = config_new(&definitions->config, why);
    if (r >= 0)
        r = read_files(definitions->config, recorded, &options->config_paths, why);
    TABLE_FOREACH(char *, item, &options->metrics)
        if (r >= 0)
            r = define_one_off(definitions->config, *item, why);
    if (r >= 0)
        r = plugins_load(definitions->config, &definitions->plugins, why);
    if (r >= 0)
        r = monitors_new(definitions->config, plugins_functions(definitions->plugins), &definitions->monitors,
                         why);
    if (r >= 0)
        r = rules_new(definitions->config, plugins_functions(definitions->plugins), &definitions->rules, why);
    return r;
}

/* Recorded monitors may need a plugin or a release that is not here. That must not lock the recording. */
static int compile_over_replay(struct options *options, struct reason *why) {
    const char *recorded = options->replay ? replay_metadata(options->replay)->monitors : NULL;

    int r = compile(options, recorded, why);
    if (r != -EINVAL || !recorded)
        return r;
    struct reason first = *why;
    definitions_release(&options->definitions);
    r = compile(options, NULL, why);
    if (r >= 0 || strcmp(first.text, why->text) != 0)
        log_notice("the recording's monitors are left out: %s", first.text);
    return r;
}

int definitions_load(struct options *options) {
    struct definitions *definitions = &options->definitions;
    struct reason why = { "" };

    int r = compile_over_replay(options, &why);
    cut_down_to_names(&options->metrics);
    if (r >= 0)
        return note_events(options);
    if (definitions->plugins && plugins_skipped(definitions->plugins))
        log_notice("%s", plugins_skipped(definitions->plugins));
    return log_error(r == -EINVAL ? ERROR_USAGE : r, "%s", why.text);
}

int definitions_check(const struct definitions *definitions, const struct epoch *epoch) {
    struct reason why;
    return definitions->rules && monitors_check_names(rules_monitors(definitions->rules), epoch, &why) < 0
               ? log_error(ERROR_USAGE, "%s", why.text)
               : 0;
}

void definitions_release(struct definitions *definitions) {
    rules_free(definitions->rules);
    monitors_free(definitions->monitors);
    plugins_free(definitions->plugins);
    config_free(definitions->config);
    *definitions = (struct definitions){ 0 };
}
