/* The input is the argument of -e. Names are resolved against this machine, and nothing is opened. */
#include <string.h>

#include "daemon/events/resolve.h"
#include "lib/events/spelling.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct event_sources sources;
    static bool has_sources;
    AUTO_FREE char *text = strndup((const char *)data, size);
    struct reason why;

    require(text && (has_sources || event_sources_init(&sources, "/sys", &why) >= 0), "sysfs is read");
    has_sources = true;
    char *rest = text;
    for (char *name; (name = spelling_next(&rest));) {
        struct event event;
        *why.text = '\0';
        /* Without suggestions, which would take nearly all of the time. */
        require(event_resolve_or_offer(&sources, name, &event, NULL, &why) >= 0 || *why.text,
                "a refusal has a reason");
        event_release(&event);
    }
    return 0;
}
