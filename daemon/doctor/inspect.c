#include "daemon/doctor/inspect.h"

#include <errno.h>
#include <string.h>

#include "daemon/doctor/calibrate.h"
#include "daemon/doctor/checks.h"
#include "daemon/doctor/event_listing.h"

static int answer(char **words, json_t *records, struct reason *why) {
    const char *subject = words[0] ? words[0] : "";

    if (strcmp(subject, "checks") == 0)
        return checks_run(records, why);
    if (strcmp(subject, "calibration") == 0)
        return calibrate_run(records, why);
    if (strcmp(subject, "events") == 0 && words[1])
        return event_listing_run(*words[1] ? words[1] : NULL, words + 2, records, why);
    return reason_set(why, -EINVAL, "cannot inspect '%s'; use topotop and topotopd from one release",
                      subject);
}

int inspect_run(char **words, struct reason *why) {
    json_auto_t *records = json_array();

    int r = answer(words, records, why);
    if (r >= 0 && (json_dumpf(records, stdout, JSON_COMPACT) < 0 || fflush(stdout) != 0))
        return reason_set(why, -EIO, "cannot write the answer: %s", strerror(errno));
    return r;
}
