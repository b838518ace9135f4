/* Which sections and keys there are, and how later ones replace earlier ones. */
#include "lib/config/sections.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct section_schema {
    const char *name;
    bool named;
    const char *const *keys; /* NULL when whoever uses the section checks them */
} schemas[SECTION_KIND_COUNT] = {
    [SECTION_COLLECT] = { "collect", false,
                          KEYS("interval", "events", "collector", "rows", "threads", "undisturbed", "include",
                               "exclude", "depth", "sample", "sample_hz", "sample_pages", "markers",
                               "budget") },
    [SECTION_EVENT] = { "event", true, KEYS("names", "aliases", "description", "unit", "group", "default") },
    [SECTION_MONITOR] = { "monitor", true, KEYS("value", "on", "unit", "description", "range") },
    [SECTION_SOURCE] = { "source", true, NULL },
    [SECTION_ACCESS] = { "access", false, KEYS("group") },
    [SECTION_PLUGIN] = { "plugin", true, KEYS("path") },
    [SECTION_HISTORY] = { "history", false, KEYS("enabled", "max_age", "max_size") },
    [SECTION_PROMETHEUS] = { "prometheus", false,
                             KEYS("listen", "level", "max_cgroup_series", "expire", "monitors",
                                  "cgroup_monitors", "include", "exclude", "depth") },
    [SECTION_SIGNAL] = { "signal", true, KEYS("enabled", "floor", "unit", "words") },
    [SECTION_FINDINGS] = { "findings", false, KEYS("enabled") },
    [SECTION_JOURNAL] = { "journal", false, KEYS("to", "rate") },
    [SECTION_LOG] = { "log", true,
                      KEYS("enabled", "metrics", "by", "every", "top", "when", "for", "priority", "include",
                           "exclude", "depth") },
    [SECTION_RULE] = { "rule", true,
                       KEYS("description", "enabled", "on", "where", "refines", "when", "for", "lost",
                            "severity", "confidence", "hides", "culprit", "blame", "narrow", "across_hosts",
                            "no_value", "message", "advice") },
};

struct index_row {
    uint64_t kind;
    char folded_name[(CONFIG_HEADER_MAX + 8) / 8 * 8];
    size_t position; /* + 1 */
};

static char *fold(char *text) {
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

static struct index_row index_key(enum section_kind kind, const char *name) {
    struct index_row key = { .kind = kind };
    snprintf(key.folded_name, sizeof(key.folded_name), "%s", name);
    fold(key.folded_name);
    return key;
}

int config_error(struct reason *why, struct config_origin origin, const char *format, ...) {
    struct reason cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);
    return origin.line ? reason_set(why, -EINVAL, "%s:%u: %s", origin.file, origin.line, cause.text)
                       : reason_set(why, -EINVAL, "%s: %s", origin.file, cause.text);
}

int config_new(struct config **ret, struct reason *why) {
    CLEANUP(config_freep) struct config *config = malloc(sizeof(*config));
    if (!config)
        return reason_set(why, -ENOMEM, "out of memory");
    *config = (struct config){
        .sections = ARRAY_OF(struct config_section),
        .paths = ARRAY_OF(const char *),
        .strings = ARRAY_OF(char *),
        .index = TABLE_OF(struct index_row, position),
    };
    for (const struct shipped_file *file = shipped_files; file->name; file++) {
        int r = config_read_text(config, file->name, (const char *)file->text, file->size, why);
        if (r < 0)
            return r;
    }
    TABLE_FOREACH(struct config_section, section, &config->sections)
        section->shipped = true;
    config_inherit(config);
    *ret = TAKE(config);
    return 0;
}

void config_free(struct config *config) {
    if (!config)
        return;
    TABLE_FOREACH(struct config_section, section, &config->sections)
        table_release(&section->entries);
    TABLE_FOREACH(char *, text, &config->strings)
        free(*text);
    table_release(&config->sections);
    table_release(&config->paths);
    table_release(&config->strings);
    table_release(&config->index);
    free(config);
}

char *config_keep(struct config *config, const char *text) {
    char **slot = table_append(&config->strings, 1);
    return slot ? *slot = strdup(text) : NULL;
}

static int parse_header(char *header, struct config_section *section, struct reason *why) {
    char *name = text_trim(header);
    const char *kind = strsep(&name, " \t");
    struct suggestions nearest = { .typed = kind };

    section->name = name ? text_trim(name) : "";
    for (section->kind = 0; section->kind < SECTION_KIND_COUNT; section->kind++) {
        const struct section_schema *schema = &schemas[section->kind];
        suggestions_offer(&nearest, schema->name);
        if (strcasecmp(kind, schema->name) != 0)
            continue;
        if (schema->named && (!*section->name || strpbrk(section->name, " \t")))
            return config_error(why, section->origin, "write [%s NAME], with a name of one word",
                                schema->name);
        if (!schema->named && *section->name)
            return config_error(why, section->origin, "[%s] takes no name", schema->name);
        return 0;
    }
    return config_error(why, section->origin, "unknown section '%s'; nearest: %s", kind,
                        suggestions_text(&nearest));
}

int config_open_section(struct config *config, char *header, struct config_origin origin, size_t *ret,
                        struct reason *why) {
    struct config_section opened = { .origin = origin, .entries = ARRAY_OF(struct config_entry) };

    int r = parse_header(header, &opened, why);
    if (r < 0)
        return r;
    struct index_row key = index_key(opened.kind, opened.name);
    struct index_row *row = table_upsert(&config->index, &key);
    opened.name = config_keep(config, opened.name);
    if (!row || !opened.name)
        return reason_set(why, -ENOMEM, "out of memory");

    if (row->position == 0) {
        if (config->sections.count == CONFIG_SECTIONS_MAX)
            return config_error(why, origin, "more than the limit of %d sections", CONFIG_SECTIONS_MAX);
        if (table_extend(&config->sections, &opened, 1) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
        row->position = config->sections.count;
    } else if (*opened.name) {
        struct config_section *earlier = table_at(&config->sections, row->position - 1);
        if (earlier->origin.file == origin.file)
            return config_error(why, origin, "[%s %s] is already defined on line %u",
                                schemas[opened.kind].name, opened.name, earlier->origin.line);
        table_release(&earlier->entries);
        *earlier = opened;
    }
    *ret = row->position - 1;
    return 0;
}

static int check_key(const struct section_schema *schema, const struct config_entry *entry,
                     struct reason *why) {
    struct suggestions nearest = { .typed = entry->key };

    if (!schema->keys)
        return 0;
    for (const char *const *key = schema->keys; *key; key++) {
        if (strcmp(*key, entry->key) == 0)
            return 0;
        suggestions_offer(&nearest, *key);
    }
    return config_error(why, entry->origin, "unknown key '%s' in [%s]; nearest: %s", entry->key, schema->name,
                        suggestions_text(&nearest));
}

int config_add_entry(struct config *config, size_t position, const char *key, const char *value,
                     struct config_origin origin, struct reason *why) {
    struct config_section *section = table_at(&config->sections, position);
    char *kept_key = config_keep(config, key);
    char *kept_value = config_keep(config, value);

    if (!kept_key || !kept_value)
        return reason_set(why, -ENOMEM, "out of memory");
    if (*kept_value == '"' && strchr(kept_value + 1, '"') == kept_value + strlen(kept_value) - 1)
        kept_value++ [strlen(value) - 1] = '\0';
    struct config_entry added = { fold(kept_key), kept_value, .origin = origin };
    int r = check_key(&schemas[section->kind], &added, why);
    if (r < 0)
        return r;

    struct config_entry *entry = (struct config_entry *)config_entry(section, added.key);
    if (entry && entry->origin.file == origin.file)
        return config_error(why, origin, "'%s' is already set on line %u", added.key, entry->origin.line);
    if (!entry && section->entries.count == CONFIG_KEYS_MAX)
        return config_error(why, origin, "more than the limit of %d keys in a section", CONFIG_KEYS_MAX);
    if (!entry)
        entry = table_append(&section->entries, 1);
    if (!entry)
        return reason_set(why, -ENOMEM, "out of memory");
    *entry = added;
    return 0;
}

int config_define_monitor(struct config *config, const char *name, const char *value, struct reason *why) {
    char text[CONFIG_HEADER_MAX + 1];
    size_t section = 0;

    snprintf(text, sizeof(text), "-m %s", name);
    struct config_origin origin = { .file = config_keep(config, text) };
    if (!origin.file)
        return reason_set(why, -ENOMEM, "out of memory");
    const struct config_section *earlier = config_find(config, SECTION_MONITOR, name);
    if (earlier && earlier->origin.line == 0)
        return config_error(why, origin, "it is defined twice");
    if (snprintf(text, sizeof(text), "monitor %s", name) >= (int)sizeof(text) ||
        strlen(value) + sizeof("value = ") > CONFIG_LINE_MAX)
        return config_error(why, origin, "a name has a limit of %zu bytes, and a line of %d",
                            CONFIG_HEADER_MAX - strlen("monitor "), CONFIG_LINE_MAX);
    int r = config_open_section(config, text, origin, &section, why);
    return r < 0 ? r : config_add_entry(config, section, "value", value, origin, why);
}

void config_inherit(struct config *config) {
    TABLE_FOREACH(struct config_section, section, &config->sections) {
        section->inherited = true;
        TABLE_FOREACH(struct config_entry, entry, &section->entries)
            entry->inherited = true;
    }
}

const struct config_section *config_find(const struct config *config, enum section_kind kind,
                                         const char *name) {
    struct index_row key = index_key(kind, name);
    const struct index_row *row = table_find((struct table *)&config->index, &key);
    return row && row->position ? table_at(&config->sections, row->position - 1) : NULL;
}

const struct config_entry *config_entry(const struct config_section *section, const char *key) {
    if (section)
        TABLE_FOREACH(const struct config_entry, entry, &section->entries)
            if (strcmp(entry->key, key) == 0)
                return entry;
    return NULL;
}

const char *config_value(const struct config_section *section, const char *key) {
    const struct config_entry *entry = config_entry(section, key);
    return entry ? entry->value : NULL;
}

static bool is_among(const char *key, const char *const *keys) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

static bool repeats(const struct config *copy, const struct config *original, enum section_kind kind,
                    const char *const *keys) {
    TABLE_FOREACH(const struct config_section, section, &original->sections) {
        if (section->kind != kind)
            continue;
        const struct config_section *other = config_find(copy, kind, section->name);
        TABLE_FOREACH(const struct config_entry, entry, &section->entries) {
            const char *value = config_value(other, entry->key);
            if ((!keys || is_among(entry->key, keys)) && (!value || strcmp(value, entry->value) != 0))
                return false;
        }
    }
    return true;
}

bool config_alike(const struct config *a, const struct config *b, enum section_kind kind,
                  const char *const *keys) {
    return repeats(a, b, kind, keys) && repeats(b, a, kind, keys);
}

char *config_first_word(struct config_words *words, const struct config_entry *entry) {
    (void)snprintf(words->text, sizeof(words->text), "%s", entry ? entry->value : "");
    words->rest = words->text;
    return config_next_word(words);
}

char *config_next_word(struct config_words *words) {
    char *word = NULL;

    while ((word = strsep(&words->rest, ", \t")) && !*word)
        continue;
    return word;
}

int config_yes_or_no(const struct config_entry *entry, struct reason *why) {
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcasecmp(entry->value, words[i]) == 0)
            return (int)(i % 2);
    return config_error(why, entry->origin, "%s takes yes or no, not '%s'", entry->key, entry->value);
}
