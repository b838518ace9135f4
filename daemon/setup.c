#include "daemon/setup.h"

#include <errno.h>

#include "daemon/check.h"

int setup_read(struct setup *setup, int argc, char **argv, struct reason *why) {
    *setup = (struct setup){ .settings = malloc(sizeof(*setup->settings)), .argc = argc, .argv = argv };
    if (!setup->settings)
        return reason_set(why, -ENOMEM, "out of memory");
    int r = settings_parse(setup->settings, argc, argv, why);
    if (r > 0 && setup->settings->private_fd < 0 &&
        access_read(setup->settings->config, &setup->access, why) < 0)
        return -EINVAL;
    return r;
}

int setup_start(struct setup *setup, struct reason *why) {
    int r = collector_new(setup->settings, &setup->collector, why);
    /* A private daemon's client checks those that are its user's. */
    if (r < 0 || setup->settings->private_fd >= 0)
        return r;
    return check_against_epoch(setup->settings, collector_epoch(setup->collector), why);
}

void setup_release(struct setup *setup) {
    collector_free(TAKE(setup->collector));
    settings_drop(TAKE(setup->settings));
    settings_drop(TAKE(setup->founding));
}

int setup_prepare_next(const struct setup *running, struct setup *next, struct reason *why) {
    int r = setup_read(next, running->argc, running->argv, why);
    /* Most mistakes show without loading anything into the kernel. */
    if (r >= 0)
        r = check_configuration(next->settings, why);
    if (r >= 0)
        r = collector_new_successor(running->collector, next->settings, &next->collector, why);
    return r < 0 ? r : check_against_epoch(next->settings, collector_epoch(next->collector), why);
}

bool setup_advance(struct setup *running, struct setup *next) {
    bool replaced = collector_hand_over(&running->collector, TAKE(next->collector));

    if (!replaced)
        next->founding = running->founding ? TAKE(running->founding) : TAKE(running->settings);
    settings_drop(running->settings);
    settings_drop(running->founding);
    running->settings = TAKE(next->settings);
    running->founding = TAKE(next->founding);
    running->access = next->access;
    return replaced;
}
