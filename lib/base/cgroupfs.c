#include "lib/base/cgroupfs.h"

#include <dirent.h>
#include <errno.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"

DEFINE_CLEANUP(FILE *, endmntent)
DEFINE_CLEANUP(DIR *, closedir)

int cgroupfs_mount_point(char out[PATH_MAX]) {
    CLEANUP(endmntentp) FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return -errno;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        if (strcmp(mount->mnt_type, "cgroup2") == 0) {
            (void)snprintf(out, PATH_MAX, "%s", mount->mnt_dir);
            return 0;
        }
    }
    return -ENOENT;
}

struct walk {
    char path[PATH_MAX];
    size_t mount_length;
    cgroupfs_visitor visit;
    void *context;
};

/* Not nftw(): it would stat each of a cgroup's dozens of files. */
static int walk_children(struct walk *walk, size_t length) {
    CLEANUP(closedirp) DIR *directory = opendir(walk->path);
    if (!directory) /* removed meanwhile, or not ours to see */
        return errno == ENOENT || errno == ENODEV || errno == EACCES ? 0 : -errno;

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        size_t end = length + (size_t)snprintf(walk->path + length, PATH_MAX - length, "/%s", entry->d_name);
        if (end >= PATH_MAX)
            continue;
        int r = walk->visit(walk->path + walk->mount_length, entry->d_ino, walk->context);
        if (r >= 0)
            r = walk_children(walk, end);
        if (r < 0)
            return r;
    }
    return 0;
}

int cgroupfs_walk(const char *mount_point, cgroupfs_visitor visit, void *context) {
    struct walk walk = { .mount_length = strlen(mount_point), .visit = visit, .context = context };
    struct stat root;

    if (stat(mount_point, &root) < 0)
        return -errno;
    (void)snprintf(walk.path, sizeof(walk.path), "%s", mount_point);
    int r = visit("/", root.st_ino, context);
    return r < 0 ? r : walk_children(&walk, walk.mount_length);
}
