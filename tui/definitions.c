#include "tui/definitions.h"

#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "tui/options.h"

static int read_files(struct config *config, const struct table *paths, struct reason *why) {
    int r = config_read_system(config, why);

    config_inherit(config);
    if (r >= 0)
        r = config_read_user(config, why);
    TABLE_FOREACH(const char *, path, paths)
        if (r >= 0)
            r = config_read_file(config, *path, why);
    return r;
}

/* Turns NAME=EXPR into a monitor, and cuts it down to NAME. */
static int define_one_off(struct config *config, char *item, struct reason *why) {
    char *expression = item + options_alias_length(item);

    if (expression == item)
        return *item == '=' ? reason_set(why, -EINVAL, "-m '%s' is not of the form NAME=EXPRESSION", item)
                            : 0;
    *expression++ = '\0';
    return config_define_monitor(config, text_trim(item), text_trim(expression), why);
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

int definitions_load(struct options *options) {
    struct definitions *definitions = &options->definitions;
    struct reason why = { "" };

    int r = config_new(&definitions->config, &why);
    if (r >= 0)
        r = read_files(definitions->config, &options->config_paths, &why);
    TABLE_FOREACH(char *, item, &options->metrics)
        if (r >= 0)
            r = define_one_off(definitions->config, *item, &why);
    if (r >= 0)
        r = plugins_load(definitions->config, &definitions->plugins, &why);
    if (r >= 0)
        r = monitors_new(definitions->config, plugins_functions(definitions->plugins), &definitions->monitors,
                         &why);
    if (r >= 0)
        return note_events(options);
    if (definitions->plugins && plugins_skipped(definitions->plugins))
        log_notice("%s", plugins_skipped(definitions->plugins));
    return log_error(r == -EINVAL ? ERROR_USAGE : r, "%s", why.text);
}

int definitions_check(const struct definitions *definitions, const struct epoch *epoch) {
    struct reason why;
    return monitors_check_names(definitions->monitors, epoch, &why) < 0
               ? log_error(ERROR_USAGE, "%s", why.text)
               : 0;
}

void definitions_release(struct definitions *definitions) {
    monitors_free(definitions->monitors);
    plugins_free(definitions->plugins);
    config_free(definitions->config);
}
