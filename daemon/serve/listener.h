/* The Unix socket that clients connect to. Anyone may; access.h decides what they see. */
#pragma once

#include "lib/base/log.h"

struct listener {
    int fd;
    const char *made_path; /* NULL when the socket is the service manager's */
};

/*
 * Takes the socket that the service manager passed, or else makes one at `path`, which it borrows. Replaces a
 * socket that a dead daemon left, and nothing else.
 */
int listener_open(struct listener *listener, const char *path, struct reason *why);
void listener_close(struct listener *listener);
