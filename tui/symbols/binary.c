/* libdwfl would do the search, but then goes on to ask debuginfod servers. */
#include "tui/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/time.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    BUILD_ID_TEXT_SIZE = 2 * 64 + 1,
    CONTAINERS_MAX = 256,
};

static const uint64_t containers_life_ns = 2 * NS_PER_S;

struct container {
    dev_t device;
    ino_t inode;
    char root[32];
};

void elf_file_close(struct elf_file *file) {
    if (file->elf) {
        elf_end(TAKE(file->elf));
        close(file->fd);
    }
}

static char *read_build_id(Elf *elf, char out[BUILD_ID_TEXT_SIZE]) {
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    *out = '\0';
    for (ssize_t i = 0; i < MIN(size, BUILD_ID_TEXT_SIZE / 2); i++)
        snprintf(out + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
    return out;
}

/* The kernel pads a short id with zeros. */
static bool has_build_id(Elf *elf, const char *wanted) {
    char id[BUILD_ID_TEXT_SIZE];
    size_t length = strlen(read_build_id(elf, id));

    return length > 0 && strncmp(wanted, id, length) == 0 && !wanted[length + strspn(wanted + length, "0")];
}

/* The path may by now be a device or a pipe, which even opening could disturb. */
static int open_regular(const char *path, struct stat *status) {
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    char link[32];

    if (handle < 0 || fstat(handle, status) < 0 || !S_ISREG(status->st_mode))
        return -1;
    snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

__attribute__((format(printf, 3, 4))) static bool try_path(const struct address *wanted,
                                                           struct elf_file *file, const char *format, ...) {
    struct stat status;
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(file->path, sizeof(file->path), format, arguments);
    va_end(arguments);
    AUTO_CLOSE int fd = length < PATH_MAX ? open_regular(file->path, &status) : -1;
    /* Not mapped: a file that is cut short meanwhile would end us with SIGBUS. */
    file->elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf)
        return false;
    file->fd = take_fd(&fd);

    uint64_t modified_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    if (*wanted->build_id ? has_build_id(file->elf, wanted->build_id) : modified_ns == wanted->modified_ns)
        return true;
    elf_file_close(file);
    return false;
}

/* One process for each root directory that is in use. */
static size_t list_containers(struct container containers[CONTAINERS_MAX]) {
    CLEANUP(globfree) glob_t roots = { 0 };
    size_t count = 0;

    (void)glob("/proc/[0-9]*/root", GLOB_NOSORT, NULL, &roots);
    for (size_t i = 0; i < roots.gl_pathc && count < CONTAINERS_MAX; i++) {
        struct stat status;
        bool skipped = stat(roots.gl_pathv[i], &status) < 0;
        for (size_t j = 0; !skipped && j < count; j++)
            skipped = containers[j].device == status.st_dev && containers[j].inode == status.st_ino;
        if (skipped)
            continue;
        containers[count] = (struct container){ status.st_dev, status.st_ino, "" };
        snprintf(containers[count++].root, sizeof(containers->root), "%s", roots.gl_pathv[i]);
    }
    return count;
}

bool binary_open(const struct address *address, struct elf_file *ret) {
    static struct container containers[CONTAINERS_MAX];
    static size_t count;
    static uint64_t expiry_ns;

    elf_version(EV_CURRENT);
    if (try_path(address, ret, "%s", address->binary))
        return true;
    if (clock_ns(CLOCK_MONOTONIC) >= expiry_ns) {
        count = list_containers(containers);
        expiry_ns = clock_ns(CLOCK_MONOTONIC) + containers_life_ns;
    }
    for (size_t i = 0; i < count; i++)
        if (try_path(address, ret, "%s%s", containers[i].root, address->binary))
            return true;
    return false;
}

bool binary_open_debug_file(const struct elf_file *binary, struct elf_file *ret) {
    char id[BUILD_ID_TEXT_SIZE];
    struct address wanted = { .build_id = read_build_id(binary->elf, id) };
    const char *path = binary->path;
    int folder = (int)(basename(path) - path);
    GElf_Word checksum = 0;

    if (!*id)
        return false;
    if (try_path(&wanted, ret, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2))
        return true;
    const char *name = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    return name && (try_path(&wanted, ret, "%.*s.debug/%s", folder, path, name) ||
                    try_path(&wanted, ret, DEBUG_ROOT "%.*s%s", folder, path, name) ||
                    try_path(&wanted, ret, "%.*s%s", folder, path, name));
}
