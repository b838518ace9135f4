/*
 * The interface of topotop's plugins. A plugin is a shared object that defines `topotop_plugin` and links to
 * nothing of topotop's. It adds sources of readings, statistical functions, or both.
 */
#ifndef TOPOTOP_PLUGIN_H
#define TOPOTOP_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up whenever a plugin built against the older header would no longer work. */
#define TOPOTOP_PLUGIN_VERSION 1

enum topotop_kind {
    TOPOTOP_GAUGE,   /* how things stand now; shown as its mean over time */
    TOPOTOP_COUNTER, /* a running total; shown as its growth */
};

/* How the readings of several objects make their parent's. */
enum topotop_across {
    TOPOTOP_SUM,
    TOPOTOP_MEAN,
    TOPOTOP_MAX,
};

struct topotop_metric {
    const char *name;
    const char *level;       /* "pu", "core", "l3", "numa", "package", "machine" and so on, or "cgroup" */
    const char *unit;        /* may be NULL */
    const char *description; /* may be NULL */
    enum topotop_kind kind;
    enum topotop_across across;
    double tick_s; /* for a counter that only moves this often: spans under ten ticks are estimates */
};

struct topotop_object {
    unsigned number;    /* as topotop shows it */
    unsigned os_number; /* the kernel's, where it has one; that of a core repeats in each package */
    int first_cpu;      /* -1 for a node without CPUs */
    bool isolated;      /* it has an isolated or nohz_full CPU, which a source must not interrupt */
};

#define TOPOTOP_ALL_METRICS (-1)

/* A source's way to call topotop. It serves only inside the call that got it, and copies all strings. */
struct topotop_host {
    const char *name; /* of the [source NAME] section */
    /* The value of one of the source's keys, or NULL. It lasts until close() returns. */
    const char *(*setting)(struct topotop_host *host, const char *key);
    /* Gives the cause of a failure, and the key at fault or NULL. Returns -1, for the source to return. */
    int (*fail)(struct topotop_host *host, const char *key, const char *format, ...)
        __attribute__((format(printf, 3, 4)));

    /* In describe(). Returns the metric's number, counting from 0, or -1. */
    int (*declare)(struct topotop_host *host, const struct topotop_metric *metric);
    /* In open(). Says why this machine lacks a metric, or TOPOTOP_ALL_METRICS. */
    void (*unsupported)(struct topotop_host *host, int metric, const char *reason);

    /* In open() and sample(). The objects of a metric's level, from index 0 until NULL. */
    const struct topotop_object *(*object)(struct topotop_host *host, int metric, size_t index);
    /* In sample(). An object that gets no finite value is not-counted. */
    void (*report)(struct topotop_host *host, int metric, const struct topotop_object *object, double value);
    void (*report_cgroup)(struct topotop_host *host, int metric, const char *path, double value);
};

/*
 * Functions return a negative number on failure. describe() must not block or need privileges. The others run
 * on a thread of the section's own and may take as long as they like; a failed open() or sample() is tried
 * again. When the topology changes, the source is closed and opened anew; until then its objects stay valid.
 * Several sections may use one source at once, so keep what changes in `state`.
 */
struct topotop_source {
    const char *name;        /* what a section gives as its `type` */
    const char *const *keys; /* the settings it takes, in lower case, ending with NULL; may be NULL */
    int (*describe)(struct topotop_host *host);
    int (*open)(struct topotop_host *host, void **state); /* may be NULL */
    int (*sample)(struct topotop_host *host, void *state);
    void (*close)(void *state); /* may be NULL; not called if the daemon exits during a sample */
};

/* Expressions get it as NAME(x), across objects, and as NAME_over(x, window). */
struct topotop_function {
    const char *name;
    const char *description;
    /* Gets at least one value, oldest first. Returns NaN for undefined. It must be quick and keep no state.
     */
    double (*compute)(const double *values, size_t count);
};

struct topotop_plugin {
    unsigned version; /* TOPOTOP_PLUGIN_VERSION */
    const struct topotop_source *sources;
    size_t source_count;
    const struct topotop_function *functions;
    size_t function_count;
};

extern __attribute__((visibility("default"))) const struct topotop_plugin topotop_plugin;

#ifdef __cplusplus
}
#endif

#endif
