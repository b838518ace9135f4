/* The live screen. */
#pragma once

struct options;

/* Owns the terminal until the user leaves. Errors are already logged; ERROR_USAGE is wrong usage. */
int dashboard_run(const struct options *options);
