#include "lib/events/preset.h"

#include <string.h>

#include "lib/events/spelling.h"

struct aliases {
    char text[CONFIG_LINE_MAX + 1];
    char *rest;
};

static const char *first_alias(const struct config_section *section, struct aliases *aliases) {
    const char *value = section->kind == SECTION_EVENT ? config_value(section, "aliases") : NULL;

    (void)snprintf(aliases->text, sizeof(aliases->text), "%s", value ? value : "");
    aliases->rest = aliases->text;
    return spelling_next(&aliases->rest);
}

const struct config_section *preset_find(const struct config *config, const char *name) {
    const struct config_section *found = config_find(config, SECTION_EVENT, name);
    struct aliases aliases;

    if (found)
        return found;
    /* The last one, so that the user's files can take over a shipped alias. */
    TABLE_FOREACH(const struct config_section, section, &config->sections)
        for (const char *alias = first_alias(section, &aliases); alias; alias = spelling_next(&aliases.rest))
            if (strcasecmp(alias, name) == 0 && (!found || found->shipped || !section->shipped))
                found = section;
    return found;
}

void presets_offer(const struct config *config, struct suggestions *nearest) {
    struct aliases aliases;

    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (section->kind == SECTION_EVENT)
            suggestions_offer(nearest, section->name);
        for (const char *alias = first_alias(section, &aliases); alias; alias = spelling_next(&aliases.rest))
            suggestions_offer(nearest, alias);
    }
}

int preset_is_default(const struct config_section *preset, struct reason *why) {
    static const char *const no_and_yes[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
    const struct config_entry *entry = config_entry(preset, "default");

    if (!entry)
        return !preset->shipped;
    for (size_t i = 0; i < ARRAY_SIZE(no_and_yes); i++)
        if (strcasecmp(entry->value, no_and_yes[i]) == 0)
            return (int)(i % 2);
    return config_error(why, entry->origin, "default takes yes or no, not '%s'", entry->value);
}
