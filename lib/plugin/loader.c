#include "lib/plugin/loader.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/plugin/trust.h"

struct plugins {
    struct table functions;
    struct table sources;
    struct reason skipped;
};

bool plugin_name_is_valid(const char *name) {
    if (!name || !(isalpha((unsigned char)*name) || *name == '_') || strlen(name) > PLUGIN_NAME_MAX)
        return false;
    for (; *name; name++)
        if (!isalnum((unsigned char)*name) && *name != '_' && !(*name == '-' && name[1]))
            return false;
    return true;
}

/* Sources and functions both begin with their name. */
static int add_item(struct table *items, const void *item, const char *what, bool complete,
                    struct reason *why) {
    const char *name = *(const char *const *)item;

    if (!plugin_name_is_valid(name))
        return reason_set(why, -EINVAL, "'%s' is no name for a %s", name ? name : "", what);
    if (!complete)
        return reason_set(why, -EINVAL, "the %s '%s' lacks its code", what, name);
    TABLE_FOREACH(const char *, other, items)
        if (strcasecmp(*other, name) == 0)
            return reason_set(why, -EINVAL, "a plugin already has a %s '%s'", what, name);
    if (items->count == PLUGIN_ITEMS_MAX)
        return reason_set(why, -EINVAL, "more than the limit of %d %ss", PLUGIN_ITEMS_MAX, what);
    return table_extend(items, item, 1) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

static int add_plugin(struct plugins *plugins, const struct topotop_plugin *plugin, struct reason *why) {
    int r = 0;

    if (plugin->version != TOPOTOP_PLUGIN_VERSION)
        return reason_set(why, -EINVAL, "it was built for version %u of the interface, not %d; rebuild it",
                          plugin->version, TOPOTOP_PLUGIN_VERSION);
    for (size_t i = 0; r >= 0 && i < plugin->source_count; i++) {
        const struct topotop_source *source = &plugin->sources[i];
        r = add_item(&plugins->sources, source, "source", source->describe && source->sample, why);
    }
    for (size_t i = 0; r >= 0 && i < plugin->function_count; i++) {
        struct topotop_function function = plugin->functions[i];
        function.description = function.description ? function.description : "";
        r = add_item(&plugins->functions, &function, "function", function.compute, why);
    }
    return r;
}

static int load_file(struct plugins *plugins, const char *path, struct reason *why) {
    struct stat status;

    if (stat(path, &status) < 0 || eaccess(path, R_OK) < 0)
        return reason_set(why, -errno, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return reason_set(why, -EINVAL, "%s is not a regular file", path);
    if (geteuid() == 0 && trust_check_path(path, why) < 0)
        return -EINVAL;

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return reason_set(why, -EINVAL, "%s", dlerror());
    const struct topotop_plugin *plugin = dlsym(library, "topotop_plugin");
    return plugin ? add_plugin(plugins, plugin, why)
                  : reason_set(why, -EINVAL, "%s does not define topotop_plugin", path);
}

static int load_section(struct plugins *plugins, const struct config_section *section, struct reason *why) {
    const struct config_entry *entry = config_entry(section, "path");
    char path[PATH_MAX + CONFIG_LINE_MAX + 1];
    char file[PATH_MAX];
    struct reason cause;

    if (!entry || !*entry->value)
        return config_error(why, section->origin, "[plugin %s] needs a path", section->name);
    /* Always with a slash, or dlopen() would search for it. */
    snprintf(file, sizeof(file), "%s", entry->origin.file);
    if (*entry->value == '/')
        snprintf(path, sizeof(path), "%s", entry->value);
    else
        snprintf(path, sizeof(path), "%s/%s", dirname(file), entry->value);

    int r = load_file(plugins, path, &cause);
    if (r >= 0)
        return 0;
    bool skip = r == -EACCES && geteuid() != 0;
    config_error(skip ? &plugins->skipped : why, entry->origin, "cannot load the plugin %s: %s",
                 section->name, cause.text);
    return skip ? 0 : -EINVAL;
}

int plugins_load(const struct config *config, struct plugins **ret, struct reason *why) {
    CLEANUP(plugins_freep) struct plugins *plugins = calloc(1, sizeof(*plugins));
    if (!plugins)
        return reason_set(why, -ENOMEM, "out of memory");
    plugins->functions = ARRAY_OF(struct topotop_function);
    plugins->sources = ARRAY_OF(struct topotop_source);

    TABLE_FOREACH(const struct config_section, section, &config->sections)
        if (section->kind == SECTION_PLUGIN && load_section(plugins, section, why) < 0)
            return -EINVAL;
    *ret = TAKE(plugins);
    return 0;
}

void plugins_free(struct plugins *plugins) {
    if (!plugins)
        return;
    table_release(&plugins->functions);
    table_release(&plugins->sources);
    free(plugins);
}

const struct table *plugins_functions(const struct plugins *plugins) {
    return &plugins->functions;
}

const struct table *plugins_sources(const struct plugins *plugins) {
    return &plugins->sources;
}

const char *plugins_skipped(const struct plugins *plugins) {
    return *plugins->skipped.text ? plugins->skipped.text : NULL;
}
