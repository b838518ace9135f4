#include "lib/plugin/trust.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define RULE "root loads only what nobody else can change"

struct walk {
    char reached[PATH_MAX]; /* free of symbolic links; "" for the top */
    unsigned links;
    struct reason *why;
};

static bool others_may_write(const struct stat *status) {
    /* An access control list that lets anybody write shows in the group's bits. */
    return !S_ISLNK(status->st_mode) && status->st_mode & (S_IWGRP | S_IWOTH);
}

static int check_entry(const char *path, struct stat *status, struct reason *why) {
    if (lstat(path, status) < 0)
        return reason_set(why, -errno, "%s: %s", path, strerror(errno));
    if (status->st_uid != 0)
        return reason_set(why, -EPERM, "%s does not belong to root; " RULE, path);
    /* In a sticky folder, others can add entries but not replace root's. */
    if (others_may_write(status) && !(S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX))
        return reason_set(why, -EPERM, "%s is writable by others than its owner; " RULE, path);
    return 0;
}

static int follow(struct walk *walk, const char *path);

static int step(struct walk *walk, const char *name, int name_length) {
    size_t length = strlen(walk->reached);
    char target[PATH_MAX] = "";
    struct stat folder;
    struct stat entry;

    int r = check_entry(length ? walk->reached : "/", &folder, walk->why);
    if (r < 0)
        return r;
    if (length + 1 + (size_t)name_length >= PATH_MAX)
        return reason_set(walk->why, -ENAMETOOLONG, "the path is too long");
    snprintf(walk->reached + length, PATH_MAX - length, "/%.*s", name_length, name);
    r = check_entry(walk->reached, &entry, walk->why);
    if (r < 0)
        return r;
    if (others_may_write(&folder) && !S_ISDIR(entry.st_mode) && entry.st_nlink > 1)
        return reason_set(walk->why, -EPERM, "%s is a hard link that anybody could have made; " RULE,
                          walk->reached);
    if (!S_ISLNK(entry.st_mode))
        return 0;

    if (++walk->links > MAXSYMLINKS || readlink(walk->reached, target, sizeof(target) - 1) < 0)
        return reason_set(walk->why, -ELOOP, "cannot follow the link %s", walk->reached);
    walk->reached[*target == '/' ? 0 : length] = '\0';
    return follow(walk, target);
}

/* From the top down, so that each check rests only on folders that have passed. */
static int follow(struct walk *walk, const char *path) {
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        int r = step(walk, path, (int)length);
        if (r < 0)
            return r;
        path += length;
    }
    return 0;
}

int trust_check_path(const char *path, struct reason *why) {
    struct walk walk = { .why = why };
    char working[PATH_MAX] = "";

    if (*path != '/' && !getcwd(working, sizeof(working)))
        return reason_set(why, -errno, "cannot find the working directory: %s", strerror(errno));
    int r = follow(&walk, working);
    return r < 0 ? r : follow(&walk, path);
}
