/* Who is at the other end of a connection, and how much of the daemon they may see and use. */
#pragma once

#include <sys/types.h>

#include "lib/config/config.h"
#include "lib/frame/redact.h"

struct access {
    bool has_group;
    gid_t group; /* its members see everything */
};

/* Reads [access]. It asks the user database, which can be slow, so it is not for each connection. */
int access_read(const struct config *config, struct access *ret, struct reason *why);

/* By the credentials that the peer had when it connected. */
int access_identify(const struct access *access, int fd, struct viewer *ret_viewer, pid_t *ret_pid);
