/* The sink that keeps a history on disk, and lets clients read it. */
#pragma once

#include "daemon/serve/access.h"
#include "daemon/serve/client.h"
#include "daemon/serve/sinks.h"

extern const struct sink_kind history_sink;

/*
 * Hands the client's connection to the history among `sinks`, which sends all replies; the client is then
 * finished. Otherwise `why` has the refusal.
 */
int history_serve(const struct table *sinks, struct client *client, const struct request *request,
                  struct reason *why);
/* After a reload, ends the transfers to those who may no longer see what they are being sent. */
void history_follow_access(const struct table *sinks, const struct access *access);
