/* An ssh that runs `topotop relay` on another machine, and what its failures mean. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/log.h"

/* The host refused the login, or its key is not trusted: trying again cannot help. */
#define ERROR_LOGIN (-EKEYREJECTED)

struct ssh {
    const char *host;
    pid_t pid;     /* or 0 */
    int fd;        /* its stdin and stdout */
    int stderr_fd; /* both are -1 without it, and never block */
    bool attended; /* it may ask on the terminal, and what it says is logged */
    bool told_of_refusal;
    struct reason partial_line;
    struct reason last_line;
};

#define SSH_NONE ((struct ssh){ .fd = -1, .stderr_fd = -1 })

/* Whether ssh can only take it for a destination, also inside a ProxyCommand. */
bool ssh_is_destination(const char *host);

/* Borrows `host`. */
int ssh_start(struct ssh *ssh, const char *host, bool attended, struct reason *why);
void ssh_stop(struct ssh *ssh);

/* Takes what it has written to stderr. */
void ssh_listen(struct ssh *ssh);
/* Both are for when its output has ended, and stop it. `printed` is the last line of that output, or "". */
int ssh_explain_failure(struct ssh *ssh, const char *printed, struct reason *why);
void ssh_explain_loss(struct ssh *ssh, struct reason *why);
