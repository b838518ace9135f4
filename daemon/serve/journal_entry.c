#include "daemon/serve/journal_entry.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

enum field_type {
    FIELD_TEXT = 't',
    FIELD_NUMBER = 'n',
};

static void add_field(struct journal_entry *entry, enum field_type type, const char *name,
                      const char *value) {
    size_t size = strlen(name) + strlen(value) + sizeof("t=");
    char *field = table_append(&entry->fields, size);

    if (field)
        (void)snprintf(field, size, "%c%s=%s", type, name, value);
    else
        entry->incomplete = true;
}

bool journal_field_name(const char *name, char out[JOURNAL_NAME_MAX + 1]) {
    int length = snprintf(out, JOURNAL_NAME_MAX + 1, "TOPOTOP_%s", name);

    for (char *c = out; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? toupper((unsigned char)*c) : '_');
    return length <= JOURNAL_NAME_MAX;
}

static void add_own_field(struct journal_entry *entry, enum field_type type, const char *name,
                          const char *value) {
    char full_name[JOURNAL_NAME_MAX + 1];

    (void)journal_field_name(name, full_name);
    add_field(entry, type, full_name, value);
}

struct journal_entry journal_entry_new(int priority, const char *event, const char *format, ...) {
    struct journal_entry entry = { .priority = priority, .fields = ARRAY_OF(char) };
    char raw[JOURNAL_TEXT_MAX];
    char message[TEXT_ESCAPED_SIZE(JOURNAL_TEXT_MAX)];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);
    add_field(&entry, FIELD_TEXT, "MESSAGE", text_escape(raw, TEXT_TERMINAL, message, sizeof(message)));
    add_field(&entry, FIELD_NUMBER, "PRIORITY", (char[]){ (char)('0' + priority), '\0' });
    add_field(&entry, FIELD_TEXT, "SYSLOG_IDENTIFIER", "topotopd");
    journal_entry_text(&entry, "EVENT", event);
    journal_entry_time(&entry, "TIME", clock_ns(CLOCK_REALTIME));
    return entry;
}

void journal_entry_release(struct journal_entry *entry) {
    table_release(&entry->fields);
}

void journal_entry_text(struct journal_entry *entry, const char *name, const char *untrusted) {
    char text[TEXT_ESCAPED_SIZE(JOURNAL_TEXT_MAX)];
    add_own_field(entry, FIELD_TEXT, name, text_escape(untrusted, TEXT_TERMINAL, text, sizeof(text)));
}

void journal_entry_number(struct journal_entry *entry, const char *name, double number) {
    char text[32];

    (void)snprintf(text, sizeof(text), "%.15g", number);
    add_own_field(entry, FIELD_NUMBER, name, text);
}

void journal_entry_count(struct journal_entry *entry, const char *name, uint64_t count) {
    char text[32];

    (void)snprintf(text, sizeof(text), "%" PRIu64, count);
    add_own_field(entry, FIELD_NUMBER, name, text);
}

void journal_entry_time(struct journal_entry *entry, const char *name, uint64_t wall_ns) {
    uint64_t wall_ms = wall_ns / NS_PER_MS;
    journal_entry_number(entry, name, (double)wall_ms / 1000);
}

const char *journal_entry_message(const struct journal_entry *entry) {
    return strchr(entry->fields.rows, '=') + 1;
}

static char *next_field(const struct journal_entry *entry, char *field) {
    return table_next(&entry->fields, field + strlen(field));
}

int journal_entry_submit(const struct journal_entry *entry) {
    CLEANUP(table_release) struct table vectors = ARRAY_OF(struct iovec);

    for (char *field = table_first(&entry->fields); field; field = next_field(entry, field))
        if (table_extend(&vectors, &(struct iovec){ field + 1, strlen(field + 1) }, 1) < 0)
            return -ENOMEM;
    return sd_journal_sendv(table_first(&vectors), (int)vectors.count);
}

char *journal_entry_json(const struct journal_entry *entry) {
    json_auto_t *object = json_object();
    char *line = NULL;

    for (char *field = table_first(&entry->fields); field; field = next_field(entry, field)) {
        size_t length = strcspn(field + 1, "=");
        const char *text = field + 1 + length + 1;
        json_t *value = *field == FIELD_NUMBER ? json_loads(text, JSON_DECODE_ANY, NULL) : json_string(text);
        if (json_object_setn_new(object, field + 1, length, value) < 0)
            return NULL;
    }
    AUTO_FREE char *json = json_dumps(object, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    return json && asprintf(&line, "%s\n", json) >= 0 ? line : NULL;
}
