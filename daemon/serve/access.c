#include "daemon/serve/access.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/text.h"

/* The package creates it. Without the package, its absence is no mistake. */
#define GROUP_DEFAULT "topotop"

int access_read(const struct config *config, struct access *ret, struct reason *why) {
    const struct config_entry *entry = config_entry(config_find(config, SECTION_ACCESS, ""), "group");
    uint64_t number = 0;

    *ret = (struct access){ 0 };
    if (!entry || !*entry->value)
        return 0;
    if (text_to_u64(entry->value, UID_UNKNOWN - 1, &number) >= 0) {
        *ret = (struct access){ true, (gid_t)number };
        return 0;
    }
    const struct group *group = getgrnam(entry->value);
    if (group)
        *ret = (struct access){ true, group->gr_gid };
    else if (strcmp(entry->value, GROUP_DEFAULT) != 0)
        return config_error(why, entry->origin, "there is no group '%s'", entry->value);
    return 0;
}

static bool has_supplementary_group(int fd, gid_t group) {
    socklen_t size = 0;

    /* Without room, the kernel says how much it needs. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    AUTO_FREE gid_t *groups = malloc(size);
    if (!groups || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (groups[i] == group)
            return true;
    return false;
}

int access_identify(const struct access *access, int fd, struct viewer *ret_viewer, pid_t *ret_pid) {
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -errno;
    *ret_pid = peer.pid;
    *ret_viewer = (struct viewer){
        .uid = peer.uid,
        .sees_all =
            peer.uid == 0 || peer.uid == geteuid() ||
            (access->has_group && (peer.gid == access->group || has_supplementary_group(fd, access->group))),
    };
    return 0;
}
