#include "lib/query/cgroup_label.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12, /* as docker ps and podman ps print it */
    POD_UID_LENGTH = 36,
    STATIC_POD_UID_LENGTH = 32,
    SHORT_UID_LENGTH = 8,
    SLUID_LENGTH = 14,
};

/* What the component before makes of the next one. */
enum context {
    IN_NOTHING,
    IN_POD,
    IN_SLURM_JOB,
};

struct walk {
    const char *parent;
    enum context context;
    bool under_kubelet;
    bool under_slurm;
    char *label;
    size_t leaf_start; /* where the part of the latest component begins */
};

static void add(struct walk *walk, const char *separator, const char *kind, const char *name, size_t length) {
    size_t used = strlen(walk->label);
    snprintf(walk->label + used, CGROUP_LABEL_SIZE - used, "%s%s%.*s", used ? separator : "", kind,
             (int)length, name);
}

static const char *after(const char *text, const char *prefix) {
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static bool is_number(const char *text) {
    return text && *text && !text[strspn(text, DIGITS)];
}

static bool is_container_id(const char *text) {
    return text && strspn(text, HEX) == CONTAINER_ID_LENGTH && !text[CONTAINER_ID_LENGTH];
}

/* Undoes systemd's \xNN in place. */
static void unescape(char *text) {
    char *out = text;

    for (const char *c = text; *c; out++) {
        bool escaped = c[0] == '\\' && c[1] == 'x' && isxdigit((unsigned char)c[2]) &&
                       isxdigit((unsigned char)c[3]) && (c[2] != '0' || c[3] != '0');
        *out = (char)(escaped ? strtol((char[]){ c[2], c[3], '\0' }, NULL, 16) : *c);
        c += escaped ? 4 : 1;
    }
    *out = '\0';
}

/* Gives the unit's type, or "", and leaves its plain name. */
static const char *strip_unit(char *name) {
    static const char *const types[] = { ".scope", ".slice", ".service" };

    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        if (text_ends_with(name, types[i])) {
            name[strlen(name) - strlen(types[i])] = '\0';
            unescape(name);
            return types[i];
        }
    return "";
}

static bool take_container(struct walk *walk, const char *name) {
    static const struct {
        const char *parent; /* with the cgroupfs driver; NULL for any */
        const char *prefix;
        const char *kind;
    } layouts[] = {
        { NULL, "docker-", "docker:" },
        { NULL, "libpod-", "podman:" },
        { NULL, "libpod-payload-", "podman:" },
        { NULL, "libpod-conmon-", "conmon:" },
        { NULL, "crio-", "crio:" },
        { NULL, "crio-conmon-", "conmon:" },
        { NULL, "cri-containerd-", "containerd:" },
        { NULL, "nerdctl-", "containerd:" },
        { NULL, "machine-libpod_pod_", "podman-pod:" },
        { NULL, "user-libpod_pod_", "podman-pod:" },
        { "docker", "", "docker:" },
        { "libpod_parent", "", "podman-pod:" },
        { "default", "", "containerd:" },
        { "k8s.io", "", "containerd:" },
        { NULL, "", "container:" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        const char *id = after(name, layouts[i].prefix);
        if (!is_container_id(id) || (layouts[i].parent && strcmp(layouts[i].parent, walk->parent) != 0))
            continue;
        /* In a pod the runtime goes without saying, and the name is then the same with either driver. */
        bool plain = walk->context == IN_POD && strcmp(layouts[i].kind, "conmon:") != 0;
        add(walk, "/", plain ? "" : layouts[i].kind, id, SHORT_ID_LENGTH);
        return true;
    }
    return false;
}

/* "podUID", or "kubepods-burstable-podUID" with underscores for its hyphens. */
static bool take_pod(struct walk *walk, const char *name) {
    const char *in_slice = strstr(name, "-pod");
    const char *uid = in_slice ? in_slice + strlen("-pod") : after(name, "pod");
    size_t length = uid ? strspn(uid, HEX "-_") : 0;

    if (!walk->under_kubelet || (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH))
        return false;
    add(walk, "/", "pod:", uid, SHORT_UID_LENGTH);
    /* containerd, told of a slice that it does not manage, makes one cgroup of "SLICE:RUNTIME:ID". */
    const char *colon = strrchr(uid, ':');
    if (colon && is_container_id(colon + 1))
        add(walk, "/", "", colon + 1, SHORT_ID_LENGTH);
    return true;
}

/* Newer releases of Slurm name a job's cgroup by its SLUID instead of its number. */
static bool take_slurm_job(struct walk *walk, const char *name) {
    const char *job = after(name, "job_");

    if (*name == 's' && strlen(name) == SLUID_LENGTH &&
        strspn(name + 1, DIGITS "ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_LENGTH - 1)
        job = name;
    else if (!is_number(job))
        return false;
    if (walk->under_slurm)
        add(walk, "/", "slurm:", job, strlen(job));
    return walk->under_slurm;
}

/* libvirt registers "DRIVER-NUMBER-NAME". */
static const char *libvirt_guest(const char *machine, const char *driver) {
    const char *number = after(machine, driver);
    size_t length = number ? strspn(number, DIGITS) : 0;
    return length && number[length] == '-' ? number + length + 1 : NULL;
}

static void take_machine(struct walk *walk, const char *name, const char *type) {
    const char *machine = strcmp(type, ".scope") == 0 ? after(name, "machine-") : NULL;
    const struct {
        const char *kind;
        const char *name;
    } candidates[] = {
        { "lxc:", after(name, "lxc.payload.") },
        { "lxc-monitor:", after(name, "lxc.monitor.") },
        { "lxc:",
          strcmp(walk->parent, "lxc") == 0 || strcmp(walk->parent, "lxc.payload") == 0 ? name : NULL },
        { "nspawn:", *type ? after(name, "systemd-nspawn@") : NULL },
        { "qemu:", machine ? libvirt_guest(machine, "qemu-") : NULL },
        { "lxc:", machine ? libvirt_guest(machine, "lxc-") : NULL },
        { "machine:", machine },
        { "machine:", strcmp(type, ".scope") == 0 && strcmp(walk->parent, "machine") == 0 ? name : NULL },
    };

    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
        if (candidates[i].name && *candidates[i].name) {
            add(walk, "/", candidates[i].kind, candidates[i].name, strlen(candidates[i].name));
            return;
        }
}

static enum context take_component(struct walk *walk, char *name) {
    const char *type = strip_unit(name);
    const char *step = walk->context == IN_SLURM_JOB ? after(name, "step_") : NULL;

    walk->under_kubelet |= strstr(name, "kubepods") != NULL;
    walk->under_slurm |= strstr(name, "slurm") != NULL;
    if (take_pod(walk, name))
        return IN_POD;
    if (take_slurm_job(walk, name))
        return IN_SLURM_JOB;
    if (step && *step) {
        add(walk, ".", "", step, strlen(step));
        walk->leaf_start = 0;
    } else if (!take_container(walk, name)) {
        take_machine(walk, name, type);
    }
    return IN_NOTHING;
}

struct lengths {
    size_t inherited; /* of the label: what the ancestors contribute */
    size_t covered;   /* of the path: up to the last component that contributes */
};

static struct lengths walk_path(const char *path, char out[CGROUP_LABEL_SIZE]) {
    char copy[PATH_MAX];
    struct walk walk = { .parent = "", .label = out };
    size_t covered = 0;

    *out = '\0';
    snprintf(copy, sizeof(copy), "%s", *path == '/' ? path + 1 : "");
    for (char *rest = copy, *name; (name = strsep(&rest, "/")); walk.parent = name) {
        size_t end = (size_t)(name - copy) + strlen(name) + 1;
        size_t before = walk.leaf_start = strlen(out);
        walk.context = take_component(&walk, name);
        covered = out[before] ? end : covered;
    }
    return (struct lengths){ walk.leaf_start, covered };
}

const char *cgroup_label(const char *path, char out[CGROUP_LABEL_SIZE]) {
    walk_path(path, out);
    return out;
}

const char *cgroup_label_of_leaf(const char *path, char out[CGROUP_LABEL_SIZE]) {
    const char *leaf = out + walk_path(path, out).inherited;
    return leaf + (*leaf == '/');
}

const char *cgroup_short_path(const char *path, char *out, size_t size) {
    char label[CGROUP_LABEL_SIZE];

    size_t covered = walk_path(path, label).covered;
    if (covered == 0)
        return path;
    snprintf(out, size, "%s%s", label, path + covered);
    return out;
}
