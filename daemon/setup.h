/* One reading of the configuration, and the collector that follows it. A reload makes another. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/serve/access.h"

struct setup {
    struct settings *settings;
    struct access access;
    struct collector *collector;
    /* The settings that the hooks and counters were started with and still borrow, if they are earlier ones.
     */
    struct settings *founding;
    int argc;
    char **argv;
};

/* As settings_parse(). Release the setup in every case. */
int setup_read(struct setup *setup, int argc, char **argv, struct reason *why);
int setup_start(struct setup *setup, struct reason *why);
void setup_release(struct setup *setup);

/* Reads the files again, and readies all that can fail. `running` is not disturbed. */
int setup_prepare_next(const struct setup *running, struct setup *next, struct reason *why);
/* Right after a frame, makes `next` the running one and empties it. True when the hooks were replaced. */
bool setup_advance(struct setup *running, struct setup *next);
