#include "tui/output/json.h"

#include <errno.h>

#include "lib/base/cleanup.h"
#include "tui/output/units.h"

json_t *json_text(const char *raw) {
    char escaped[KEY_TEXT_SIZE];
    return json_string(text_escape(raw, TEXT_UNICODE, escaped, sizeof(escaped)));
}

int json_put(json_t *object, const char *raw_name, json_t *value) {
    char name[KEY_TEXT_SIZE];
    return json_object_set_new(object, text_escape(raw_name, TEXT_UNICODE, name, sizeof(name)), value);
}

int json_print_line(const json_t *json, FILE *stream) {
    /* In ASCII no name can steer a terminal. With more than 15 digits, 0.07 would grow a tail. */
    AUTO_FREE char *line = json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    if (!line)
        return -ENOMEM;
    fprintf(stream, "%s\n", line);
    return 0;
}
