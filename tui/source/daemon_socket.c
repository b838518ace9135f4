#include "tui/source/daemon_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/cleanup.h"
#include "lib/store/protocol.h"

const char *daemon_socket_path(const char *named) {
    const char *from_environment = getenv("TOPOTOP_SOCKET");
    if (named)
        return named;
    return from_environment && *from_environment ? from_environment : SOCKET_PATH_DEFAULT;
}

int daemon_socket_connect(const char *path, int *ret_fd) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (strlen(path) >= sizeof(address.sun_path))
        return access(path, F_OK) < 0 ? -errno : -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return -errno;
    *ret_fd = take_fd(&fd);
    return 0;
}

bool daemon_socket_is_absent(int error) {
    return error == -ENOENT || error == -ENOTDIR || error == -ECONNREFUSED;
}
