#include "tui/commands/explain_hosts.h"

#include "lib/analysis/phases.h"
#include "tui/source/joined.h"
#include "tui/source/replay.h"
#include "tui/source/span.h"

struct host_pass {
    struct replay *replay;
    struct phases *phases;
    struct explainer *explainer;
};

static void host_pass_release(struct host_pass *pass) {
    explainer_free(pass->explainer);
    phases_free(pass->phases);
    replay_free(pass->replay);
}

static int check(int r) {
    return r < 0 ? log_errno(r, "cannot apply the rules") : 0;
}

static int on_epoch(const struct epoch *epoch, void *context) {
    struct host_pass *pass = context;

    int r = phases_set_epoch(pass->phases, epoch);
    return check(r < 0 ? r : explainer_set_epoch(pass->explainer, epoch));
}

static int on_frame(const struct frame *frame, const struct filter *filter, void *context) {
    struct host_pass *pass = context;

    int r = phases_add(pass->phases, frame, filter);
    return check(r < 0 ? r : explainer_add(pass->explainer, frame, filter));
}

static int explain_host(const struct options *options, size_t host, struct explainer *whole) {
    CLEANUP(host_pass_release) struct host_pass pass = { 0 };
    struct span_consumer consumer = { on_epoch, on_frame, &pass, .keeps_all = true };
    struct options narrowed = *options;
    struct reason why;

    int r = check(phases_new(options->definitions.monitors, &pass.phases, &why));
    struct explainer_options wishes = { .keeps_costliest = true,
                                        .phases = pass.phases,
                                        .is_one_of_hosts = true };
    if (r >= 0)
        r = check(explainer_new(options->definitions.rules, &wishes, &pass.explainer));
    if (r >= 0)
        r = joined_open_host(options, host, &pass.replay);
    narrowed.replay = pass.replay;
    if (r >= 0)
        r = span_run(&narrowed, &consumer);
    return r < 0 ? r : check(explainer_absorb(whole, pass.explainer));
}

int explain_each_host(const struct options *options, struct explainer *whole) {
    size_t count = joined_host_count(options);
    int r = 0;

    for (size_t host = 0; r >= 0 && count > 1 && host < count; host++)
        r = explain_host(options, host, whole);
    return r;
}
