/* A number in a file, for each object or cgroup. The section's name is the metric's. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/cgroupfs.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/topology/topology.h"

enum {
    TEXT_MAX = 64 << 10
};

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct file_state {
    const char *path;
    const char *field;
    double scale;
    bool of_cgroups;
    bool skips_isolated;
    char mount_point[PATH_MAX];
    char text[TEXT_MAX];
};

/* The position of the key's value among `words`, 0 when it is absent, or -1. */
static int choose(struct topotop_host *host, const char *key, const char *const *words, const char *listed) {
    const char *value = host->setting(host, key);

    for (int i = 0; words[i]; i++)
        if (!value || strcasecmp(value, words[i]) == 0)
            return i;
    return host->fail(host, key, "%s takes %s, not '%s'", key, listed, value);
}

/* Returns how many placeholders there were, or -1 for an unknown one or a path that is too long. */
static int expand(const char *pattern, const struct topotop_object *object, char out[PATH_MAX]) {
    size_t used = 0;
    int count = 0;

    for (; *pattern && used < PATH_MAX - sizeof("4294967295"); pattern++) {
        long number = 0;
        if (*pattern != '{') {
            out[used++] = *pattern;
            continue;
        }
        if (strncasecmp(pattern, "{number}", strlen("{number}")) == 0)
            number = object->number;
        else if (strncasecmp(pattern, "{os}", strlen("{os}")) == 0)
            number = object->os_number;
        else if (strncasecmp(pattern, "{cpu}", strlen("{cpu}")) == 0)
            number = object->first_cpu;
        else
            return -1;
        used += (size_t)snprintf(out + used, PATH_MAX - used, "%ld", number);
        pattern = strchr(pattern, '}');
        count++;
    }
    out[used] = '\0';
    return *pattern ? -1 : count;
}

static const char *level_setting(struct topotop_host *host) {
    const char *level = host->setting(host, "on");
    return level ? level : "machine";
}

static int read_settings(struct topotop_host *host, struct file_state *state) {
    const char *scale = host->setting(host, "scale");
    hwloc_obj_type_t level = HWLOC_OBJ_MACHINE;
    char expanded[PATH_MAX];
    char *end = NULL;

    state->path = host->setting(host, "path");
    state->field = host->setting(host, "field");
    state->of_cgroups = level_parse(level_setting(host), &level) < 0;
    if (!state->path || *state->path != '/')
        return host->fail(host, "path", "it needs a path that starts with a slash");
    int placeholders = expand(state->path, &(struct topotop_object){ 0 }, expanded);
    if (placeholders < 0 || (state->of_cgroups && placeholders > 0))
        return host->fail(host, "path", "a path has under %d bytes, and takes %s", PATH_MAX,
                          state->of_cgroups ? "* and ? for cgroups" : "only {number}, {os} and {cpu}");
    if (placeholders == 0 && level != HWLOC_OBJ_MACHINE)
        return host->fail(host, "path", "the path needs {number}, {os} or {cpu}, to differ for each %s",
                          level_name(level));

    state->scale = scale ? strtod(scale, &end) : 1;
    if ((end && *end) || !isfinite(state->scale) || state->scale <= 0)
        return host->fail(host, "scale", "scale takes a number above 0, such as 0.001, not '%s'", scale);
    int reads_isolated = choose(host, "isolated", WORDS("skip", "read"), "skip or read");
    state->skips_isolated = !reads_isolated && (level == HWLOC_OBJ_PU || level == HWLOC_OBJ_CORE);
    return reads_isolated;
}

static int describe(struct topotop_host *host) {
    int kind = choose(host, "kind", WORDS("gauge", "counter"), "gauge or counter");
    int across = choose(host, "across", WORDS("sum", "mean", "max"), "sum, mean or max");
    const char *description = host->setting(host, "description");
    struct topotop_metric metric = {
        .name = host->name,
        .level = level_setting(host),
        .unit = host->setting(host, "unit"),
        .description = description ? description : host->setting(host, "path"),
        .kind = (enum topotop_kind)kind,
        .across = (enum topotop_across)across,
    };
    struct file_state checked;

    return kind < 0 || across < 0 || host->declare(host, &metric) < 0 ? -1 : read_settings(host, &checked);
}

static bool any_file_exists(struct topotop_host *host, const char *pattern) {
    char path[PATH_MAX];
    OBJECT_FOREACH(object, host, 0)
        if (expand(pattern, object, path) >= 0 && (access(path, F_OK) == 0 || errno != ENOENT))
            return true;
    return false;
}

static int open_source(struct topotop_host *host, void **ret) {
    AUTO_FREE struct file_state *state = calloc(1, sizeof(*state));
    struct reason missing = { "" };

    if (!state)
        return host->fail(host, NULL, "out of memory");
    if (read_settings(host, state) < 0)
        return -1;
    /* Any other file may yet be written. */
    bool from_kernel = text_starts_with(state->path, "/sys/") || text_starts_with(state->path, "/proc/");
    if (state->of_cgroups && cgroupfs_mount_point(state->mount_point) < 0)
        reason_set(&missing, 0, "cgroup v2 is not mounted");
    else if (!state->of_cgroups && from_kernel && !any_file_exists(host, state->path))
        reason_set(&missing, 0, "there is no %s", state->path);
    if (*missing.text)
        host->unsupported(host, 0, missing.text);
    *ret = TAKE(state);
    return 0;
}

/* What follows `field`, where that is a whole word. */
static const char *after_field(const char *text, const char *field) {
    for (const char *found = text; *field && (found = strstr(found, field)); found++) {
        const char *end = found + strlen(field);
        size_t gap = strspn(end, ":= \t");
        if ((found == text || isspace((unsigned char)found[-1])) && (gap > 0 || strchr(":=", end[-1])))
            return end + gap;
    }
    return "";
}

/* NaN when there is none. The cause never quotes the file, which its reader may have no right to see. */
static double read_number(struct file_state *state, const char *path, struct reason *why) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *text = state->text;
    char *end = NULL;

    int r = file_read(state->text, sizeof(state->text), "%s", path);
    if (r < 0) {
        reason_set(why, 0, "%s: %s", path, r == -EFBIG ? "it passes the limit of 64 KiB" : strerror(-r));
        return NAN;
    }
    if (text_starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    if (state->field)
        text = after_field(text, state->field);
    double number = strtod(text, &end) * state->scale;
    /* "1,5" and "12K" are not 1 and 12. */
    if (end > text && (!*end || isspace((unsigned char)*end)) && isfinite(number))
        return number;
    reason_set(why, 0, "%s has no plain number %s%s", path, state->field ? "after " : "at its start",
               state->field ? state->field : "");
    return NAN;
}

static bool sample_objects(struct topotop_host *host, struct file_state *state, struct reason *why) {
    char path[PATH_MAX];
    bool any = false;

    OBJECT_FOREACH(object, host, 0) {
        if ((object->isolated && state->skips_isolated) || expand(state->path, object, path) < 0)
            continue;
        double number = read_number(state, path, why);
        host->report(host, 0, object, number);
        any |= !isnan(number);
    }
    return any;
}

static bool sample_cgroups(struct topotop_host *host, struct file_state *state, struct reason *why) {
    CLEANUP(globfree) glob_t found = { 0 };
    size_t mount_length = strlen(state->mount_point);
    char pattern[2 * PATH_MAX];
    bool any = false;

    snprintf(pattern, sizeof(pattern), "%s%s",
             text_starts_with(state->path, state->mount_point) ? "" : state->mount_point, state->path);
    /* systemd's unit names hold backslashes. */
    if (glob(pattern, GLOB_NOESCAPE | GLOB_NOSORT, NULL, &found) != 0)
        reason_set(why, 0, "nothing matches %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        double number = read_number(state, found.gl_pathv[i], why);
        *strrchr(found.gl_pathv[i], '/') = '\0';
        host->report_cgroup(host, 0,
                            strlen(found.gl_pathv[i]) > mount_length ? found.gl_pathv[i] + mount_length : "/",
                            number);
        any |= !isnan(number);
    }
    return any;
}

static int sample(struct topotop_host *host, void *context) {
    struct file_state *state = context;
    struct reason why = { "" };

    bool any = state->of_cgroups ? sample_cgroups(host, state, &why) : sample_objects(host, state, &why);
    return any || !*why.text ? 0 : host->fail(host, NULL, "%s", why.text);
}

static const char *const keys[] = { "path",  "on",   "kind",        "across",   "field",
                                    "scale", "unit", "description", "isolated", NULL };

const struct topotop_source file_source = { "file", keys, describe, open_source, sample, free };
