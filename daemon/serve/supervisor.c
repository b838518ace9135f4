#include "daemon/serve/supervisor.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

enum {
    FEEDS_PER_TIMEOUT = 3
};

void supervisor_ready(const struct epoch *epoch, const char *trouble) {
    struct reason status;
    char line[TEXT_ESCAPED_SIZE(sizeof(status.text))];

    reason_set(&status, 0, "Collecting every %gs (%s)%s%s%s%s", ns_to_seconds(epoch->interval_ns),
               collector_name(epoch->collector), trouble ? "; reload failed: " : "", trouble ? trouble : "",
               *epoch->notice ? "; " : "", epoch->notice);
    /* A line break would start another assignment. */
    text_escape(status.text, TEXT_TERMINAL, line, sizeof(line));
    (void)sd_notifyf(false, "READY=1\nSTATUS=%s", line);
}

void supervisor_reloading(void) {
    (void)sd_notifyf(false, "RELOADING=1\nSTATUS=Reloading\nMONOTONIC_USEC=%" PRIu64,
                     clock_ns(CLOCK_MONOTONIC) / NS_PER_US);
}

void supervisor_stopping(void) {
    (void)sd_notify(false, "STOPPING=1\nSTATUS=Stopping");
}

static uint64_t feeding_period_us(void) {
    uint64_t timeout_us = 0;
    return sd_watchdog_enabled(false, &timeout_us) > 0 ? timeout_us / FEEDS_PER_TIMEOUT : 0;
}

/* A timer of its own, because the interval may be longer than the watchdog's timeout. */
static int on_feeding_time(sd_event_source *source, uint64_t usec, void *context) {
    const struct pace *pace = context;
    uint64_t period_us = feeding_period_us();

    (void)usec;
    if (clock_ns(CLOCK_MONOTONIC) < pace->due_ns + period_us * NS_PER_US)
        (void)sd_notify(false, "WATCHDOG=1");
    int r = sd_event_source_set_time_relative(source, period_us);
    return r < 0 ? r : sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

int supervisor_watch(sd_event *loop, struct pace *pace) {
    uint64_t period_us = feeding_period_us();
    return period_us ? sd_event_add_time(loop, NULL, CLOCK_MONOTONIC, 0, period_us / 2, on_feeding_time, pace)
                     : 0;
}
