#include "tui/commands/list_events.h"

#include "lib/base/log.h"
#include "tui/output/records.h"
#include "tui/source/private.h"
#include "tui/source/remote.h"

/* A table has one column for both `opens` and `tried`. */
static int mark_untried(json_t *events) {
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        const char *guess = json_is_true(json_object_get(event, "opens")) ? "likely" : "unlikely";
        if (json_is_false(json_object_get(event, "tried")) &&
            json_object_set_new(event, "opens", json_string(guess)) < 0)
            return log_errno(-ENOMEM, "cannot list the events");
    }
    return 0;
}

static int ask(const char *pattern, const struct table *files, json_t **ret) {
    CLEANUP(table_release) struct table words = ARRAY_OF(const char *);

    if (table_extend(&words, (const char *[]){ "events", pattern ? pattern : "" }, 2) < 0 ||
        table_extend(&words, files->rows, files->count) < 0 || !table_append(&words, 1))
        return log_errno(-ENOMEM, "cannot list the events");
    return private_daemon_ask(table_first(&words), ret);
}

int list_events(const struct options *options, const char *pattern) {
    /* In the whole list, a few reasons would be repeated hundreds of times. */
    enum field_place details = pattern ? PLACE_BELOW : PLACE_NOWHERE;
    const struct record_field fields[] = {
        { .name = "name" },
        { .name = "origin" },
        { .name = "opens" },
        { "tried", .place = PLACE_NOWHERE },
        { .name = "description" },
        { "aliases", .place = details },
        { "reason", .place = details },
        { 0 },
    };
    json_auto_t *events = NULL;

    if (options->replay)
        return log_error(ERROR_USAGE, "a recording's events are among its metrics: 'list metrics --replay'");
    int r = options->remote ? remote_list_events(options->remote, pattern, &events)
                            : ask(pattern, &options->definitions.config->paths, &events);
    if (r >= 0 && options->output.format == FORMAT_TABLE)
        r = mark_untried(events);
    if (r < 0)
        return r;
    if (pattern && json_array_size(events) == 0)
        log_notice("no event matches '%s'", pattern);
    return records_write(events, "events", fields, &options->output);
}
