/*
 * --host: a conversation with `topotop relay` on that machine, which answers questions about it and then
 * passes its daemon's stream on. docs/remote.md has the format. Failures are logged, unless there is a `why`.
 */
#pragma once

#include <jansson.h>

#include "lib/store/stream.h"
#include "tui/options.h"
#include "tui/source/ssh.h"

/* Starts each answer's line, which tells it from what a login prints. */
#define RELAY_MARK "topotop-relay-1 "

/*
 * Logs in, sets options->remote, and reads the filter's users and paths as that machine does. For the past,
 * the filter's cgroups and processes need not exist any more.
 */
int remote_open(struct options *options, bool for_the_past);
void remote_free(struct remote *remote); /* accepts NULL */

/* NULL where that machine has no cgroup v2. */
const char *remote_cgroup_mount(const struct remote *remote);
/* As `topotopd --inspect events` lists them there. */
int remote_list_events(struct remote *remote, const char *pattern, json_t **ret);

/* Gives a socket that is as good as the daemon's own. */
int remote_connect(struct remote *remote, int *ret_fd);
/* The same with a new ssh, which asks nothing. It does not wait. ERROR_LOGIN once a login has been refused.
 */
int remote_reconnect(struct remote *remote, int *ret_fd);
/* Call it before each read of the socket, and read only after 1. 0 with `why` if no stream will come. */
int remote_poll(struct remote *remote, struct reason *why);
/* Takes a RECORD_METADATA of the stream. user_name() then knows those users. */
int remote_take_users(struct remote *remote, const struct record *record);
/* For when the stream has ended. */
void remote_explain_loss(struct remote *remote, struct reason *why);
void remote_hang_up(struct remote *remote);
