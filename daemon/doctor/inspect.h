/* The questions that topotop puts to topotopd, since only that may touch the kernel's tracing interfaces. */
#pragma once

#include "lib/base/log.h"

/*
 * Runs `topotopd --inspect SUBJECT [ARGUMENT]...`, given the words from SUBJECT on. Prints one JSON array of
 * flat objects. Like --private-fd, this is an arrangement between the two programs of one release.
 */
int inspect_run(char **words, struct reason *why);
