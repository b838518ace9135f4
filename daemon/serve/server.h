/* The event loop: it collects a frame each interval and hands it to every client. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/serve/client.h"

/* Returns on SIGTERM or SIGINT, or when a private daemon's client leaves. */
int server_run(const struct settings *settings, struct collector *collector, struct reason *why);
