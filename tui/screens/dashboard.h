/* The live screen. */
#pragma once

struct options;

/* Owns the terminal until the user leaves. A negative errno is already logged; -EINVAL is wrong usage. */
int dashboard_run(const struct options *options);
