/* Untrusted bytes as one word of a command that we suggest. */
#pragma once

#include <stdio.h>

/*
 * Writes printable ASCII only. A word that plain quotes cannot hold takes the form $'...' of bash, zsh, ksh
 * and BusyBox. A shell without that form gets a wrong word or a syntax error, never a second command.
 */
void shell_write_word(const char *raw, FILE *out);
