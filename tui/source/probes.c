#include "tui/source/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"

struct search {
    Elf *elf;
    char path[PATH_MAX];
    const char *function;
    struct names *arguments;
    struct suggestions nearest;
    bool found;
    bool is_indirect;
    bool is_go;
    bool has_exceptions;
};

static void search_release(struct search *search) {
    elf_end(search->elf);
}

static bool is_file(const char *name, char out[PATH_MAX]) {
    struct stat status;
    return realpath(name, out) && stat(out, &status) == 0 && S_ISREG(status.st_mode);
}

/* A bare name is a command, as for the shell, or else a file here. */
static bool find_binary(const char *name, char out[PATH_MAX]) {
    const char *directories = strchr(name, '/') ? NULL : getenv("PATH");

    for (const char *next = directories; next && *next; next += *next == ':') {
        char candidate[PATH_MAX];
        int length = (int)strcspn(next, ":");
        snprintf(candidate, sizeof(candidate), "%.*s/%s", length, next, name);
        if (length > 0 && is_file(candidate, out))
            return true;
        next += length;
    }
    return is_file(name, out);
}

/* Also as Fortran compilers and C++ spell a plain function: solve_, __mesh_MOD_solve and _Z5solvei. */
static bool is_meant(const char *symbol, const char *function) {
    size_t length = strlen(function);
    const char *in_module = strstr(symbol, "_MOD_");
    char *rest = NULL;

    if (text_starts_with(symbol, "_Z") && strtoul(symbol + 2 + (symbol[2] == 'L'), &rest, 10) == length &&
        text_starts_with(rest, function))
        return !strchr(rest, '.'); /* that is a part which the compiler split off */
    return strcmp(symbol, function) == 0 || (in_module && strcasecmp(in_module + 5, function) == 0);
}

static bool is_external_procedure(const char *symbol, const char *function) {
    size_t length = strlen(function);
    return strncasecmp(symbol, function, length) == 0 && strcmp(symbol + length, "_") == 0;
}

static int add_function(struct search *search, uint64_t address) {
    GElf_Phdr segment;
    uint64_t id = 0;

    for (int i = 0; gelf_getphdr(search->elf, i, &segment); i++) {
        AUTO_FREE char *argument = NULL;
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
            address - segment.p_vaddr >= segment.p_filesz)
            continue;
        search->found = true;
        if (asprintf(&argument, "%" PRIu64 " %s %s", address - segment.p_vaddr + segment.p_offset,
                     search->function, search->path) < 0)
            return -ENOMEM;
        return names_add(search->arguments, argument, &id);
    }
    return 0;
}

static int search_symbols(struct search *search, Elf_Scn *section, const GElf_Shdr *header,
                          bool (*matches)(const char *symbol, const char *function)) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(search->elf, header->sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);
        if (!name || symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        if (!matches(name, search->function))
            suggestions_offer(&search->nearest, name);
        else if (type == STT_GNU_IFUNC)
            search->is_indirect = true;
        else if (add_function(search, symbol.st_value) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int search_sections(struct search *search, bool (*matches)(const char *symbol, const char *function)) {
    size_t names = 0;

    (void)elf_getshdrstrndx(search->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(search->elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(search->elf, names, header.sh_name) : NULL;
        if (!name)
            continue;
        search->is_go |= strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".gopclntab") == 0;
        search->has_exceptions |= strcmp(name, ".gcc_except_table") == 0;
        if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
            search_symbols(search, section, &header, matches) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int judge(struct search *search, struct reason *why) {
    if (search->is_go)
        return reason_set(why, -EINVAL, "%s is a Go program, which probes on returns would crash",
                          search->path);
    if (search->is_indirect)
        return reason_set(why, -EINVAL, "%s in %s only picks an implementation at start-up; name that one",
                          search->function, search->path);
    if (!search->found)
        return reason_set(why, -EINVAL, "%s has no function '%s' (inlined, or stripped?); nearest: %s",
                          search->path, search->function, suggestions_text(&search->nearest));
    if (search->has_exceptions)
        log_notice("while %s is probed, an exception that leaves it ends the program", search->function);
    return 0;
}

int probes_resolve(const char *typed, struct names *arguments, struct reason *why) {
    AUTO_FREE char *copy = strdup(typed);
    if (!copy)
        return reason_set(why, -ENOMEM, "out of memory");
    char *colon = strrchr(copy, ':');
    if (colon && colon > copy && colon[-1] == ':')
        return reason_set(why, -EINVAL, "give the function of '%s' by its mangled name, as nm lists it",
                          typed);
    if (colon)
        *colon = '\0';
    const char *binary = text_trim(copy);
    const char *function = colon ? text_trim(colon + 1) : "";
    if (!*binary || !*function || strchr(function, ' '))
        return reason_set(why, -EINVAL, "--region takes BINARY:FUNCTION, such as ./solver:step, not '%s'",
                          typed);

    AUTO_CLOSE int fd = -1;
    CLEANUP(search_release)
    struct search search = { .function = function, .arguments = arguments, .nearest.typed = function };
    if (!find_binary(binary, search.path))
        return reason_set(why, -EINVAL, "there is no file '%s'; give the path of a program or library",
                          binary);
    fd = open(search.path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return reason_set(why, -EINVAL, "cannot read %s: %s", search.path, strerror(errno));
    (void)elf_version(EV_CURRENT);
    search.elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(search.elf) != ELF_K_ELF)
        return reason_set(why, -EINVAL, "%s is no compiled program or library", search.path);
    if (search_sections(&search, is_meant) < 0 ||
        (!search.found && search_sections(&search, is_external_procedure) < 0))
        return reason_set(why, -ENOMEM, "out of memory");
    return judge(&search, why);
}
