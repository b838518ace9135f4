/* Whether a running daemon collects what a command needs. */
#pragma once

#include "lib/frame/epoch.h"
#include "tui/options.h"

/* If not, says what it lacks and that a private one is started. */
bool daemon_collects_enough(const struct epoch *epoch, const struct options *options);
/* The same for --host, where no private daemon can step in: what the options ask for in vain is an error. */
int remote_daemon_check(const struct epoch *epoch, const struct options *options);
