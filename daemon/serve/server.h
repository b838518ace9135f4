/* The event loop: it collects a frame each interval, hands it to clients and sinks, and obeys signals. */
#pragma once

#include "daemon/setup.h"

/* Keeps a shared daemon's SIGHUP waiting until the loop runs. Call it before anything slow, and any thread.
 */
void server_defer_reloads(void);

/* Returns on SIGTERM or SIGINT, or when a private daemon's client leaves. A reload changes `setup`. */
int server_run(struct setup *setup, struct reason *why);
