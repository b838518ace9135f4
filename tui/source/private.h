/* A topotopd that serves this process alone, and exits when its socket closes. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "tui/options.h"

int private_daemon_start(const struct options *options, int *ret_fd, pid_t *ret_pid);
/* Call it after closing the socket. Kills a daemon that does not go by itself. */
void private_daemon_reap(pid_t pid);

/* Runs `topotopd --inspect` with these words, which NULL ends, and gives its array of records. Logs errors.
 */
int private_daemon_ask(const char *const *words, json_t **ret);
