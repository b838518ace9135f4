/* A side is one recording, or a folder of repeated runs whose spread is then the noise. */
#include <dirent.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "tui/commands/diff_model.h"

static int add_run(struct side *side, const char *path) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    struct reason why;

    int r = recording_open(path, &recording, &why);
    if (r < 0)
        return log_error(r, "%s", why.text);
    struct run *run = table_append(&side->runs, 1);
    if (!run)
        return log_errno(-ENOMEM, "cannot read %s", path);
    r = run_read(recording, path, run, &why);
    side->run = table_first(&side->runs);
    return r < 0 ? log_error(r, "%s", why.text) : 0;
}

static int add_child(struct side *side, const char *name) {
    char path[PATH_MAX + NAME_MAX + 2];
    struct stat status;

    snprintf(path, sizeof(path), "%s%s%s", side->path, text_ends_with(side->path, "/") ? "" : "/", name);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return log_error(ERROR_USAGE, "%s is not a recording; a folder to compare holds nothing else", path);
    return add_run(side, path);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void notice_other_command(const struct side *side) {
    const char *first = pairs_get(&side->run->entries, "command");

    TABLE_FOREACH(const struct run, run, &side->runs) {
        const char *command = pairs_get(&run->entries, "command");
        if (strcmp(first ? first : "", command ? command : "") != 0) {
            log_notice("%s and %s ran different commands, and count as repeats all the same", side->run->path,
                       run->path);
            return;
        }
    }
}

int diff_find_runs(struct side *side, const char *path) {
    AUTO_FREE struct dirent **entries = NULL;
    int r = 0;

    *side = (struct side){ .path = path, .runs = ARRAY_OF(struct run) };
    int count = strcmp(path, "-") == 0 ? -1 : scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return add_run(side, path);
    for (int i = 0; i < count; i++) {
        r = r < 0 ? r : add_child(side, entries[i]->d_name);
        free(entries[i]);
    }
    if (r < 0)
        return r;
    if (count < RUNS_MIN)
        return log_error(ERROR_USAGE, "%s holds %d recording%s; the spread of a folder's runs takes %d", path,
                         count, count == 1 ? "" : "s", RUNS_MIN);
    notice_other_command(side);
    return 0;
}

/* Makes each value of the run just read one sample, and clears the rest for the next run. */
static void take_samples(struct diff *diff, size_t side) {
    TABLE_FOREACH(struct diff_row, row, &diff->rows) {
        struct presence *presence = &row->presence[side];
        for (size_t metric = 0; metric < diff->metrics.count; metric++) {
            struct observation *seen = diff_observation(diff, table_position(&diff->rows, row), metric, side);
            struct repeats repeats = seen->repeats;
            if (presence->in_totals && value_present(seen->whole)) {
                repeats.quality =
                    repeats.batches.samples ? MAX(repeats.quality, seen->whole.quality) : seen->whole.quality;
                batches_add(&repeats.batches, seen->whole.number, 1, 1);
            }
            *seen = (struct observation){ .whole = seen->whole, .repeats = repeats };
        }
        *presence = (struct presence){ .in_any_run = presence->in_any_run || presence->in_totals };
    }
}

/* In a run that measured a total but lacks a row, that row did nothing. */
static void take_means(struct diff *diff, size_t side) {
    TABLE_FOREACH(struct diff_row, row, &diff->rows) {
        row->presence[side].in_totals = row->presence[side].in_any_run;
        TABLE_FOREACH(const struct diff_metric, metric, &diff->metrics) {
            size_t index = table_position(&diff->metrics, metric);
            struct observation *seen = diff_observation(diff, table_position(&diff->rows, row), index, side);
            struct batches *batches = &seen->repeats.batches;
            uint64_t measured = diff_observation(diff, WHOLE, index, side)->repeats.batches.samples;
            if (batches->samples == 0)
                continue;
            if (metric->additive && measured > batches->samples)
                batches_add(batches, 0, 1, measured - batches->samples);
            seen->whole = (struct value){ batches_mean(batches), seen->repeats.quality };
        }
    }
}

static int read_run(struct diff *diff, size_t side, struct run *run) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    struct reason why;

    int r = recording_open(run->path, &recording, &why);
    return r < 0 ? log_error(r, "%s", why.text) : diff_read(diff, side, run, recording);
}

int diff_read_runs(struct diff *diff, size_t index) {
    struct side *side = &diff->sides[index];
    uint64_t intervals = 0;
    double seconds = 0;

    TABLE_FOREACH(struct run, run, &side->runs) {
        side->intervals = 0;
        side->seconds = 0;
        int r = read_run(diff, index, run);
        if (r < 0)
            return r;
        if (diff->by_runs)
            take_samples(diff, index);
        side->simulated |= run->simulated;
        intervals += side->intervals;
        seconds += side->seconds;
    }
    if (diff->by_runs)
        take_means(diff, index);
    side->intervals = intervals;
    side->seconds = seconds / (double)side->runs.count;
    return 0;
}
