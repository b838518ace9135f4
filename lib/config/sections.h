/* What the parts of lib/config share. */
#pragma once

#include "lib/config/config.h"

struct shipped_file {
    const char *name; /* NULL after the last */
    const unsigned char *text;
    size_t size;
};

/* Generated from the config folder. */
extern const struct shipped_file shipped_files[];

/* A copy that lives as long as the configuration, or NULL. */
char *config_keep(struct config *config, const char *text);

/* `header` is what stands between the brackets. Gives the section's position. */
int config_open_section(struct config *config, char *header, struct config_origin origin, size_t *ret,
                        struct reason *why);
int config_add_entry(struct config *config, size_t position, const char *key, const char *value,
                     struct config_origin origin, struct reason *why);
