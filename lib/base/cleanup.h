/* Resources that their scope releases. Initialise such variables where they are declared. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines FUNCTIONp, for CLEANUP() on a pointer variable. */
#define DEFINE_CLEANUP(type, function)                                                                       \
    static inline void function##p(__typeof__(type) *pointer) {                                              \
        if (*pointer)                                                                                        \
            (void)function(*pointer);                                                                        \
    }

/* Moves a pointer out of a variable that has a cleanup, leaving NULL. */
#define TAKE(pointer)                                                                                        \
    __extension__({                                                                                          \
        __typeof__(pointer) taken_ = (pointer);                                                              \
        (pointer) = NULL;                                                                                    \
        taken_;                                                                                              \
    })

static inline void freep(void *pointer) {
    free(*(void **)pointer);
}

static inline void closep(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

DEFINE_CLEANUP(FILE *, fclose)

#define AUTO_FREE CLEANUP(freep)
#define AUTO_CLOSE CLEANUP(closep)
#define AUTO_FCLOSE CLEANUP(fclosep)
