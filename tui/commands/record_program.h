/* What the file of a command's program says about it. Nothing is executed. */
#pragma once

#include "lib/store/recording.h"

/* Finds the program as execvp() will. Fails with the errno that it would. The caller frees the path. */
int program_find(const char *name, char **ret_path);
/* Sets program, and for an ELF file that has them, build_id and libraries. */
int program_describe(const char *path, struct table *entries);
