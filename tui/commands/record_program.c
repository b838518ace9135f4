#include "tui/commands/record_program.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    BUILD_ID_MAX = 64
};

DEFINE_CLEANUP(Elf *, elf_end)

static int check_executable(const char *path) {
    struct stat status;

    if (stat(path, &status) < 0 || eaccess(path, X_OK) < 0)
        return -errno;
    return S_ISREG(status.st_mode) ? 0 : -EACCES;
}

int program_find(const char *name, char **ret_path) {
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = strdup(strchr(name, '/') ? "" : search ? search : "/bin:/usr/bin");
    int error = folders ? -ENOENT : -ENOMEM;

    for (char *rest = *name ? folders : NULL; rest;) {
        const char *folder = strsep(&rest, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s%s%s", folder, *folder ? "/" : "", name);
        int r = check_executable(path);
        if (r == 0)
            return (*ret_path = realpath(path, NULL)) ? 0 : -errno;
        if (r == -EACCES)
            error = r;
    }
    return error;
}

static int read_build_id(Elf_Data *data, struct table *entries) {
    const unsigned char *bytes = data->d_buf;
    GElf_Nhdr note;

    for (size_t offset = 0, name = 0, id = 0; (offset = gelf_getnote(data, offset, &note, &name, &id)) > 0;) {
        char hex[2 * BUILD_ID_MAX + 1] = "";
        if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > BUILD_ID_MAX ||
            note.n_namesz != sizeof(ELF_NOTE_GNU) ||
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            snprintf(hex + 2 * i, 3, "%02x", bytes[id + i]);
        return pairs_set(entries, "build_id", hex);
    }
    return 0;
}

static int read_libraries(Elf *elf, const GElf_Shdr *header, Elf_Data *data, struct table *entries) {
    GElf_Dyn entry;
    int r = 0;

    for (int i = 0; r >= 0 && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header->sh_link, entry.d_un.d_val) : NULL;
        if (name)
            r = pairs_append(entries, "libraries", name);
    }
    return r;
}

int program_describe(const char *path, struct table *entries) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    elf_version(EV_CURRENT);
    CLEANUP(elf_endp) Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    int r = pairs_set(entries, "program", path);
    for (Elf_Scn *section = NULL; r >= 0 && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_NOTE && header.sh_type != SHT_DYNAMIC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        if (data)
            r = header.sh_type == SHT_NOTE ? read_build_id(data, entries)
                                           : read_libraries(elf, &header, data, entries);
    }
    return r;
}
