/* The socket of this machine's running daemon. */
#pragma once

#include <stdbool.h>

/* `named` if it is not NULL, else $TOPOTOP_SOCKET or the default. */
const char *daemon_socket_path(const char *named);
/* Gives a socket that does not block. Logs nothing. */
int daemon_socket_connect(const char *path, int *ret_fd);
/* Whether that error says that no daemon runs. */
bool daemon_socket_is_absent(int error);
