#include "tui/source/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/log.h"

/* Not /tmp, which is often memory. */
static const char *directory(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

int scratch_check(int result) {
    return result < 0 ? log_error(result, "cannot hold that span in %s: %s; set TMPDIR to another directory",
                                  directory(), strerror(-result))
                      : 0;
}

/* Not O_TMPFILE, which NFS lacks, and overlayfs before Linux 6.10. */
int scratch_open(int *ret_fd) {
    char path[PATH_MAX];

    signal(SIGXFSZ, SIG_IGN);
    if (snprintf(path, sizeof(path), "%s/topotop-XXXXXX", directory()) >= PATH_MAX)
        return scratch_check(-ENAMETOOLONG);
    *ret_fd = mkostemp(path, O_CLOEXEC);
    return scratch_check(*ret_fd < 0 || unlink(path) < 0 ? -errno : 0);
}
