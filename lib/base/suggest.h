/* The valid names nearest to a mistyped one. */
#pragma once

#include <stddef.h>

enum {
    SUGGEST_COUNT = 3,
    SUGGEST_NAME_SIZE = 128
};

struct suggestions {
    const char *typed; /* borrowed; the only field to set */
    size_t count;
    unsigned distance[SUGGEST_COUNT];
    char name[SUGGEST_COUNT][SUGGEST_NAME_SIZE];
    char text[SUGGEST_COUNT * (SUGGEST_NAME_SIZE + 2)];
};

void suggestions_offer(struct suggestions *suggestions, const char *valid_name);
/* "a, b, c", nearest first, or "none". Lives as long as `suggestions`. */
const char *suggestions_text(struct suggestions *suggestions);
