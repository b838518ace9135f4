/* The viewer's code_reader: it reads each sampled binary once, when it is first asked about it. */
#pragma once

#include "lib/query/code.h"

extern const struct code_reader symbol_reader;

/* Frees all that has been read. */
void symbol_reader_forget(void);
