#include "tui/symbols/lines.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

#include "tui/symbols/ranges.h"

/* libdw reads all of it into memory. */
static const off_t file_size_max = 1 << 30;

struct lines {
    struct elf_file file;
    Dwarf *dwarf;
    struct table units; /* ranges of addresses, each with its unit's offset */
};

DEFINE_CLEANUP(struct lines *, lines_free)

/* libdw's own look-up needs .debug_aranges, which clang leaves out. */
static void index_units(struct lines *lines) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;

    while (dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        Dwarf_Addr base = 0;
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        /* The linker moves the code that it discards to address 0. */
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
            if (start > 0 && end > start)
                (void)table_extend(&lines->units,
                                   &(struct range){ start, end - start, dwarf_dieoffset(&die), 0 }, 1);
    }
    ranges_sort(&lines->units);
}

static bool take_file(struct lines *lines, struct elf_file *file) {
    struct stat status;

    if (fstat(file->fd, &status) == 0 && status.st_size <= file_size_max)
        lines->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!lines->dwarf)
        return false;
    lines->file = *file;
    file->elf = NULL;
    return true;
}

struct lines *lines_new(struct elf_file *binary) {
    CLEANUP(lines_freep) struct lines *lines = calloc(1, sizeof(*lines));
    CLEANUP(elf_file_close) struct elf_file debug = { 0 };

    if (!lines)
        return NULL;
    lines->units = ARRAY_OF(struct range);
    if (!take_file(lines, binary) && !(binary_open_debug_file(binary, &debug) && take_file(lines, &debug)))
        return NULL;
    index_units(lines);
    return TAKE(lines);
}

void lines_free(struct lines *lines) {
    if (!lines)
        return;
    table_release(&lines->units);
    dwarf_end(lines->dwarf);
    elf_file_close(&lines->file);
    free(lines);
}

const char *lines_find(struct lines *lines, uint64_t address, unsigned *ret_line) {
    const struct range *unit = ranges_find(&lines->units, address);
    Dwarf_Die die;
    int number = 0;

    Dwarf_Line *line =
        unit && dwarf_offdie(lines->dwarf, unit->value, &die) ? dwarf_getsrc_die(&die, address) : NULL;
    if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
        return NULL;
    *ret_line = (unsigned)number;
    return dwarf_linesrc(line, NULL, NULL);
}
