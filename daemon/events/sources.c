#include "daemon/events/sources.h"

#include <errno.h>
#include <glob.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/spelling.h"
#include "lib/events/vendor.h"

int event_sources_init(struct event_sources *sources, const char *sysfs, struct reason *why) {
    *sources = (struct event_sources){ 0 };
    (void)snprintf(sources->tracefs, sizeof(sources->tracefs), "%s/kernel/tracing", sysfs);
    if (pmus_load(sysfs, &sources->pmus) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    return vendor_tables_load() ? 0 : reason_set(why, -EIO, "libpfm4 does not start");
}

void event_sources_release(struct event_sources *sources) {
    pmus_release(&sources->pmus);
    if (sources->has_own_mount)
        closep(&sources->mount_fd);
}

/* Containers seldom have tracefs. A mount that is attached nowhere changes nothing for anybody else. */
static int reach_tracefs(struct event_sources *sources) {
    char path[PATH_MAX + sizeof("/events")];

    (void)snprintf(path, sizeof(path), "%s/events", sources->tracefs);
    if (access(path, R_OK | X_OK) == 0)
        return 0;
    if (errno != ENOENT || sources->has_own_mount)
        return -EACCES;
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -EACCES;
    sources->mount_fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    if (sources->mount_fd < 0)
        return -EACCES;
    sources->has_own_mount = true;
    (void)snprintf(sources->tracefs, sizeof(sources->tracefs), "/proc/self/fd/%d", sources->mount_fd);
    return 0;
}

int tracepoint_id(struct event_sources *sources, const char *name, uint64_t *ret) {
    char text[32];
    int length = (int)strcspn(name, ":");

    int r = reach_tracefs(sources);
    if (r >= 0)
        r = file_read(text, sizeof(text), "%s/events/%.*s/%s/id", sources->tracefs, length, name,
                      name + length + 1);
    if (r == -ENOTDIR)
        return -ENOENT;
    return r < 0 ? r : text_to_u64(text, UINT64_MAX, ret);
}

int tracepoints_visit(struct event_sources *sources, int (*visit)(const char *name, void *context),
                      void *context) {
    CLEANUP(globfree) glob_t found = { 0 };
    char pattern[PATH_MAX + sizeof("/events/*/*/id")];
    int r = 0;

    if (reach_tracefs(sources) < 0)
        return 0;
    (void)snprintf(pattern, sizeof(pattern), "%s/events/*/*/id", sources->tracefs);
    if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
        return -ENOMEM;
    for (size_t i = 0; r >= 0 && i < found.gl_pathc; i++) {
        char *name = found.gl_pathv[i] + strlen(sources->tracefs) + strlen("/events/");
        *strrchr(name, '/') = '\0';
        *strchr(name, '/') = ':';
        r = visit(name, context);
    }
    return r;
}
