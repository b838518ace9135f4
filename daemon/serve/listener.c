#include "daemon/serve/listener.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "lib/base/cleanup.h"

static int clear_path(const struct sockaddr_un *address, struct reason *why) {
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) < 0) {
        struct sockaddr_un copy = *address;
        (void)mkdir(dirname(copy.sun_path), 0755); /* bind() reports what matters */
        return 0;
    }
    if (!S_ISSOCK(status.st_mode))
        return reason_set(why, -EEXIST, "%s exists and is no socket; choose another with --socket", path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 || errno == EAGAIN)
        return reason_set(why, -EADDRINUSE, "another daemon listens on %s", path);
    if (errno == ECONNREFUSED)
        (void)unlink(path);
    return 0;
}

int listener_open(const char *path, struct reason *why) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (*path == '\0' || strlen(path) >= sizeof(address.sun_path))
        return reason_set(why, -EINVAL, "a socket's path takes 1 to %zu bytes", sizeof(address.sun_path) - 1);
    stpcpy(address.sun_path, path);
    int r = clear_path(&address, why);
    if (r < 0)
        return r;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0177);
    bool listening =
        fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0;
    r = listening ? take_fd(&fd) : reason_set(why, -EIO, "cannot listen on %s: %s", path, strerror(errno));
    umask(mask);
    return r;
}
