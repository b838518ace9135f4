#include "tui/commands/export.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "tui/export/feed.h"
#include "tui/output/output.h"
#include "tui/source/replay.h"

/* Perfetto's viewer has about 2 GB of memory in a browser, and needs several times a file's size. */
static const uint64_t default_size_max = UINT64_C(256) << 20;

static const struct exporter *const exporters[] = { &svg_exporter, &perfetto_exporter, &paje_exporter };

static bool is_meant(const struct exporter *exporter, const struct options *options) {
    const char *extension = options->output.path ? strrchr(options->output.path, '.') : NULL;

    if (options->export.to)
        return strcasecmp(options->export.to, exporter->name) == 0;
    for (size_t i = 0; extension && i < ARRAY_SIZE(exporter->extensions); i++)
        if (exporter->extensions[i] && strcasecmp(extension, exporter->extensions[i]) == 0)
            return true;
    return false;
}

static const struct exporter *find_exporter(const struct options *options) {
    for (size_t i = 0; i < ARRAY_SIZE(exporters); i++)
        if (is_meant(exporters[i], options))
            return exporters[i];
    if (options->export.to)
        log_notice("unknown format '%s'; the formats are svg, perfetto and paje", options->export.to);
    else
        log_notice("give a format with --to svg, --to perfetto or --to paje");
    return NULL;
}

static int check_destination(const struct exporter *exporter, const struct options *options) {
    const char *input = options->source.replay;
    struct stat from;
    struct stat to;

    if (!options->output.path && isatty(STDOUT_FILENO))
        return log_error(ERROR_USAGE, "name a file with -o, such as -o run%s", exporter->extensions[0]);
    if (options->output.path && stat(options->output.path, &to) == 0 &&
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &from) : stat(input, &from)) == 0 &&
        from.st_dev == to.st_dev && from.st_ino == to.st_ino)
        return log_error(ERROR_USAGE, "%s is the recording itself; name another file with -o",
                         options->output.path);
    return 0;
}

static int choose_metrics(struct export *export, const struct exporter *exporter,
                          const struct options *options) {
    const char *const *names =
        options->metrics.count ? table_first(&options->metrics) : exporter->default_metrics;
    size_t count = options->metrics.count;

    while (!options->metrics.count && names[count])
        count++;
    return readout_init(&export->readout, options->definitions.monitors, &export->filter, names, count);
}

static void export_release(struct export *export) {
    readout_release(&export->readout);
    pairs_release(&export->about);
    names_release(&export->notes);
}

int export_run(const struct options *options) {
    CLEANUP(export_release)
    struct export export = {
        .metadata = replay_metadata(options->replay),
        .filter = options->filter,
        .about = PAIRS,
        .notes = names_empty(),
        .size_max = options->export.size_max ? options->export.size_max : default_size_max,
    };
    const struct exporter *exporter = find_exporter(options);

    int r = exporter ? check_destination(exporter, options) : ERROR_USAGE;
    if (r >= 0)
        r = choose_metrics(&export, exporter, options);
    return r < 0 ? r : feed_run(&export, exporter, options);
}
