#include "tui/symbols/symbols.h"

#include <string.h>
#include <sys/param.h>

#include "tui/symbols/ranges.h"

enum {
    FUNCTIONS_MAX = 4 << 20,
    NAME_SIZE = 1024,
};

/* Of the C++ ABI, whose header C cannot include. */
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

struct symbols symbols_empty(void) {
    return (struct symbols){ ARRAY_OF(struct range), ARRAY_OF(struct range), .names = names_empty() };
}

void symbols_release(struct symbols *symbols) {
    table_release(&symbols->segments);
    table_release(&symbols->functions);
    names_release(&symbols->names);
    free(symbols->demangled);
}

static void read_segments(struct symbols *symbols, Elf *elf) {
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_filesz > 0)
            (void)table_extend(&symbols->segments,
                               &(struct range){ header.p_offset, header.p_filesz, header.p_vaddr, 0 }, 1);
    ranges_sort(&symbols->segments);
}

/* Of `write`, `__write` and `__GI___libc_write`, people know the first. */
static uint64_t merit_of(const GElf_Sym *symbol, const char *name) {
    uint64_t is_public = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
    return is_public << 32 | (NAME_SIZE - strspn(name, "_")) << 16 | (NAME_SIZE - strlen(name));
}

static void add_function(struct symbols *symbols, const GElf_Sym *symbol, const char *versioned) {
    char name[NAME_SIZE];

    snprintf(name, sizeof(name), "%.*s", NAME_SIZE - 1, versioned);
    *strchrnul(name, '@') = '\0';
    struct range range = { symbol->st_value, symbol->st_size, .merit = merit_of(symbol, name) };
    if (*name && names_add(&symbols->names, name, &range.value) >= 0)
        (void)table_extend(&symbols->functions, &range, 1);
}

/* False when the file has no such table. */
static bool read_functions(struct symbols *symbols, Elf *elf, GElf_Word type) {
    Elf_Scn *section = NULL;
    GElf_Shdr header = { 0 };
    GElf_Sym symbol;

    while ((section = elf_nextscn(elf, section)) &&
           (!gelf_getshdr(section, &header) || header.sh_type != type))
        continue;
    Elf_Data *data = elf_getdata(section, NULL);
    for (int i = 0; symbols->functions.count < FUNCTIONS_MAX && gelf_getsym(data, i, &symbol); i++) {
        bool is_code =
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC || GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
        const char *name = is_code && symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
        if (name)
            add_function(symbols, &symbol, name);
    }
    return data != NULL;
}

void symbols_read(struct symbols *symbols, const struct elf_file *binary) {
    CLEANUP(elf_file_close) struct elf_file debug = { 0 };

    read_segments(symbols, binary->elf);
    if (!read_functions(symbols, binary->elf, SHT_SYMTAB) &&
        !(binary_open_debug_file(binary, &debug) && read_functions(symbols, debug.elf, SHT_SYMTAB)))
        read_functions(symbols, binary->elf, SHT_DYNSYM);
    ranges_sort(&symbols->functions);
}

bool symbols_address(const struct symbols *symbols, uint64_t offset, uint64_t *ret) {
    const struct range *segment = ranges_find(&symbols->segments, offset);
    if (segment)
        *ret = offset - segment->start + segment->value;
    return segment != NULL;
}

const char *symbols_function(struct symbols *symbols, uint64_t address) {
    const struct range *function = ranges_find(&symbols->functions, address);
    if (!function)
        return NULL;

    const char *name = names_get(&symbols->names, function->value);
    if (function->value != symbols->last) {
        free(symbols->demangled);
        /* Any other name could pass for a type's: "f" is float. */
        symbols->demangled = strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, NULL) : NULL;
        symbols->last = function->value;
    }
    return symbols->demangled ? symbols->demangled : name;
}
