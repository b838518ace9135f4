/* Where configuration files are. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/config/sections.h"

int config_read_file(struct config *config, const char *path, struct reason *why) {
    struct config_origin origin = { .file = path };
    AUTO_FREE char *text = malloc(CONFIG_FILE_MAX + 1);
    const char *kept = config_keep(config, path);

    if (!text || !kept || table_extend(&config->paths, &kept, 1) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, CONFIG_FILE_MAX + 1, file) : 0;
    if (!file || ferror(file))
        return config_error(why, origin, "%s", strerror(errno));
    if (size > CONFIG_FILE_MAX)
        return config_error(why, origin, "the file passes the limit of %d MiB", CONFIG_FILE_MAX >> 20);
    return config_read_text(config, path, text, size, why);
}

static int is_configuration(const struct dirent *entry) {
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".conf");
}

static int read_folder(struct config *config, const char *folder, const char *main_file, struct reason *why) {
    char path[PATH_MAX + sizeof("/conf.d/") + NAME_MAX];
    AUTO_FREE struct dirent **entries = NULL;

    snprintf(path, sizeof(path), "%s/%s", folder, main_file);
    int r = access(path, F_OK) < 0 ? 0 : config_read_file(config, path, why);
    snprintf(path, sizeof(path), "%s/conf.d", folder);
    if (r < 0 || access(path, F_OK) < 0)
        return r;
    int count = scandir(path, &entries, is_configuration, alphasort);
    if (count < 0)
        return config_error(why, (struct config_origin){ .file = path }, "%s", strerror(errno));
    for (int i = 0; i < count; i++) {
        snprintf(path, sizeof(path), "%s/conf.d/%s", folder, entries[i]->d_name);
        if (r >= 0)
            r = config_read_file(config, path, why);
        free(entries[i]);
    }
    return r;
}

int config_read_system(struct config *config, struct reason *why) {
    const char *folder = getenv("TOPOTOP_CONFIG_DIR");
    return read_folder(config, folder && *folder ? folder : "/etc/topotop", "topotopd.conf", why);
}

int config_read_user(struct config *config, struct reason *why) {
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    char folder[PATH_MAX];

    if (base && *base)
        snprintf(folder, sizeof(folder), "%s/topotop", base);
    else if (home && *home)
        snprintf(folder, sizeof(folder), "%s/.config/topotop", home);
    else
        return 0;
    return read_folder(config, folder, "topotop.conf", why);
}
