#include "tui/commands/list.h"

#include <string.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "tui/commands/list_events.h"
#include "tui/commands/list_metrics.h"
#include "tui/commands/list_rules.h"

static const struct {
    const char *name;
    /* `pattern` is NULL for all. */
    int (*list)(const struct options *options, const char *pattern);
} subjects[] = {
    { "events", list_events },
    { "metrics", list_metrics },
    { "rules", list_rules },
};

int list_run(const struct options *options) {
    const char *subject = options_operand(options, 0);
    const char *typed = options_operand(options, 1);
    AUTO_FREE char *copy = strdup(typed ? typed : "");
    struct suggestions nearest = { .typed = subject };

    if (!copy)
        return log_errno(-ENOMEM, "cannot read the pattern");
    const char *pattern = text_trim(copy);
    for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
        if (strcasecmp(subject, subjects[i].name) == 0)
            return subjects[i].list(options, *pattern ? pattern : NULL);
        suggestions_offer(&nearest, subjects[i].name);
    }
    return log_error(ERROR_USAGE, "cannot list '%s'; nearest: %s", subject, suggestions_text(&nearest));
}
