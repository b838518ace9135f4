#include "tui/commands/doctor.h"

#include <string.h>

#include "lib/base/time.h"
#include "tui/output/json.h"
#include "tui/output/records.h"
#include "tui/source/daemon_socket.h"
#include "tui/source/private.h"
#include "tui/source/source.h"

struct verdict {
    const char *status;
    struct reason finding;
    const char *remedy;
};

static void keep_line(const char *line, void *reason) {
    reason_set(reason, 0, "%s", line);
}

static void describe_daemon(const struct epoch *epoch, const char *path, struct verdict *verdict) {
    verdict->status = *epoch->notice ? "limited" : "ok";
    reason_set(&verdict->finding, 0,
               "running at %s (collector %s, interval %gs), so viewing takes no privileges of your own%s%s",
               path, collector_name(epoch->collector), ns_to_seconds(epoch->interval_ns),
               *epoch->notice ? "; " : "", epoch->notice);
}

static struct verdict try_daemon(const struct options *options) {
    CLEANUP(source_freep) struct source *source = NULL;
    struct verdict verdict = { .status = "failed", .remedy = "start or restart topotopd" };
    /* With a socket named, no private daemon takes the place of a missing one. */
    struct options named = *options;

    named.source.socket = daemon_socket_path(options->source.socket);
    log_redirect(keep_line, &verdict.finding);
    int r = source_open(&named, &source);
    log_redirect(NULL, NULL);

    if (r >= 0) {
        verdict.remedy = NULL;
        describe_daemon(source_epoch(source), named.source.socket, &verdict);
    } else if ((r == -ENOENT || r == -ENOTDIR) && !options->source.socket) {
        verdict = (struct verdict){ .status = "ok" };
        reason_set(&verdict.finding, 0, "none at %s; topotop starts a private one each time",
                   named.source.socket);
    } else if (r == -EACCES || r == -EPERM) {
        verdict.remedy = "run with sudo, or ask for access to the socket";
    }
    return verdict;
}

static int add_daemon_check(json_t *checks, const struct options *options) {
    struct verdict verdict = try_daemon(options);

    return json_array_append_new(checks, json_pack("{ss ss so ss?}", "check", "daemon", "status",
                                                   verdict.status, "finding", json_text(verdict.finding.text),
                                                   "remedy", verdict.remedy));
}

static int report_checks(const struct options *options) {
    static const struct record_field fields[] = {
        { .name = "check" },
        { .name = "status" },
        { .name = "finding" },
        { "remedy", .place = PLACE_BELOW },
        { 0 },
    };
    json_auto_t *checks = NULL;

    int r = private_daemon_ask((const char *[]){ "checks", NULL }, &checks);
    if (r < 0)
        return r;
    if (add_daemon_check(checks, options) < 0)
        return log_errno(-ENOMEM, "cannot list the checks");
    return records_write(checks, "checks", fields, &options->output);
}

/* They would not fit beside the numbers. */
static void log_notes(const json_t *events) {
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = NULL;
        const char *note = NULL;
        if (json_unpack(json_array_get(events, i), "{ss ss}", "event", &name, "note", &note) == 0)
            log_notice("%s: %s", name, note);
    }
}

static int report_calibration(const struct options *options) {
    static const struct record_field fields[] = {
        { .name = "event" },
        { "cpu", .kind = FIELD_NUMBER, .place = PLACE_NOWHERE },
        { .name = "status" },
        { "expected", .kind = FIELD_NUMBER },
        { "counted", .kind = FIELD_NUMBER },
        { "error", .kind = FIELD_SIGNED_SHARE },
        { "bpf_read_ns", .kind = FIELD_NUMBER },
        { "syscall_read_ns", .kind = FIELD_NUMBER, .place = PLACE_NOWHERE },
        { "note", .place = PLACE_NOWHERE },
        { 0 },
    };
    json_auto_t *events = NULL;

    int r = private_daemon_ask((const char *[]){ "calibration", NULL }, &events);
    if (r >= 0)
        r = records_write(events, "calibration", fields, &options->output);
    if (r >= 0 && options->output.format == FORMAT_TABLE)
        log_notes(events);
    return r;
}

int doctor_run(const struct options *options) {
    return options->calibrate ? report_calibration(options) : report_checks(options);
}
