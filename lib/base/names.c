#include "lib/base/names.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

struct entry {
    uint64_t hash;
    uint64_t collision; /* tells apart strings with one hash */
    uint64_t offset;
};

struct names names_empty(void) {
    return (struct names){ .entries = TABLE_OF(struct entry, offset), .bytes = ARRAY_OF(char) };
}

void names_clear(struct names *names) {
    table_truncate(&names->entries, 0);
    table_truncate(&names->bytes, 0);
}

void names_release(struct names *names) {
    table_release(&names->entries);
    table_release(&names->bytes);
}

/* Leaves in `key` the first free key for this text when it is absent. */
static bool search(struct names *names, const char *text, struct entry *key, uint64_t *ret_id) {
    if (*text == '\0') {
        *ret_id = 0;
        return true;
    }
    *key = (struct entry){ .hash = crc32_z(0, (const Bytef *)text, strlen(text)) };
    for (const struct entry *entry; (entry = table_find(&names->entries, key)); key->collision++) {
        if (strcmp(table_at(&names->bytes, entry->offset), text) == 0) {
            *ret_id = table_position(&names->entries, entry) + 1;
            return true;
        }
    }
    return false;
}

bool names_find(struct names *names, const char *text, uint64_t *ret_id) {
    struct entry key;
    return search(names, text, &key, ret_id);
}

int names_add(struct names *names, const char *text, uint64_t *ret_id) {
    struct entry key;
    if (search(names, text, &key, ret_id))
        return 0;

    size_t offset = names->bytes.count;
    size_t size = strlen(text) + 1;
    char *copy = table_append(&names->bytes, size);
    struct entry *entry = copy ? table_upsert(&names->entries, &key) : NULL;
    if (!entry) {
        table_truncate(&names->bytes, offset);
        return -ENOMEM;
    }
    memcpy(copy, text, size);
    entry->offset = offset;
    *ret_id = names->entries.count;
    return 0;
}

const char *names_get(const struct names *names, uint64_t id) {
    if (id == 0)
        return "";
    const struct entry *entry = table_at(&names->entries, id - 1);
    return table_at(&names->bytes, entry->offset);
}
