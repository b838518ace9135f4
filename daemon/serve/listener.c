#include "daemon/serve/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "lib/base/cleanup.h"

static int clear_path(const struct sockaddr_un *address, struct reason *why) {
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) < 0) {
        struct sockaddr_un copy = *address;
        mode_t mask = umask(0);
        (void)mkdir(dirname(copy.sun_path), 0755); /* bind() reports what matters */
        umask(mask);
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

static int make_socket(const char *path, struct reason *why) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (*path == '\0' || strlen(path) >= sizeof(address.sun_path))
        return reason_set(why, -EINVAL, "a socket's path takes 1 to %zu bytes", sizeof(address.sun_path) - 1);
    stpcpy(address.sun_path, path);
    int r = clear_path(&address, why);
    if (r < 0)
        return r;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0111);
    bool listening =
        fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0;
    r = listening ? take_fd(&fd) : reason_set(why, -EIO, "cannot listen on %s: %s", path, strerror(errno));
    umask(mask);
    return r;
}

static int inherit_socket(int count, struct reason *why) {
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0 ||
        fcntl(SD_LISTEN_FDS_START, F_SETFL, O_NONBLOCK) < 0)
        return reason_set(why, -EINVAL,
                          "the socket unit must have one ListenStream= with a path, and Accept=no");
    return SD_LISTEN_FDS_START;
}

int listener_open(struct listener *listener, const char *path, struct reason *why) {
    int passed = sd_listen_fds(false);
    int fd = passed == 0 ? make_socket(path, why) : inherit_socket(passed, why);
    if (fd >= 0)
        *listener = (struct listener){ fd, passed == 0 ? path : NULL };
    return fd < 0 ? fd : 0;
}

void listener_close(struct listener *listener) {
    if (listener->made_path)
        (void)unlink(listener->made_path);
    closep(&listener->fd);
}
