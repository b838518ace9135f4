/* The syntax of an event's name, as far as it can be told without a machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    EVENT_NAME_SIZE = 256
};

enum event_modifier {
    MODIFIER_USER = 1 << 0,       /* u */
    MODIFIER_KERNEL = 1 << 1,     /* k */
    MODIFIER_HYPERVISOR = 1 << 2, /* h */
    MODIFIER_GUEST = 1 << 3,      /* G */
    MODIFIER_HOST = 1 << 4,       /* H */
    MODIFIER_PINNED = 1 << 5,     /* D */
};

struct spelling {
    char base[EVENT_NAME_SIZE]; /* without the modifiers and surrounding white space */
    unsigned modifiers;
};

/* -ENAMETOOLONG when it does not fit. */
int spelling_parse(const char *text, struct spelling *ret);

/* The forms of a base: r01c2, pmu/terms/ and subsystem:name. */
bool spelling_is_raw(const char *base, uint64_t *ret_code);
bool spelling_is_sysfs(const char *base);
bool spelling_is_tracepoint(const char *base);

/*
 * Cuts the first item off a list, in place; NULL at its end. Commas and white space separate, except between
 * the slashes of pmu/terms/ and around the signs of ALIAS=EVENT and A+B*2.
 */
char *spelling_next(char **list);
