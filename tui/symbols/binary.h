/* Finds the very file that was sampled, on this machine's disks and nowhere else. */
#pragma once

#include <gelf.h>
#include <limits.h>

#include "lib/frame/samples.h"

struct elf_file {
    int fd;
    Elf *elf; /* NULL while there is no file */
    char path[PATH_MAX];
};

/* False when the file is missing, unreadable or has changed. */
bool binary_open(const struct address *address, struct elf_file *ret);
/* The separate file with its symbols and lines, as a package or `objcopy --add-gnu-debuglink` leaves it. */
bool binary_open_debug_file(const struct elf_file *binary, struct elf_file *ret);
void elf_file_close(struct elf_file *file); /* accepts a zeroed one */
