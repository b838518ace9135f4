#include "tui/commands/runs_search.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/suggest.h"
#include "tui/commands/runs_condition.h"
#include "tui/commands/runs_jobs.h"
#include "tui/output/report.h"

/* A run under examination. Its totals are read only once a key turns out to need them. */
struct candidate {
    struct run *run;
    struct recording *recording; /* NULL for a job with several files */
    bool tried_totals;
    const struct epoch *epoch;   /* NULL without totals */
    struct evaluator *evaluator; /* of all the search's metrics, so that the totals are summed once */
    struct table measures;       /* of struct named_measure */
};

struct named_measure {
    const char *name;
    struct measure measure;
};

static void candidate_release(struct candidate *candidate) {
    evaluator_free(candidate->evaluator);
    table_release(&candidate->measures);
}

static const struct epoch no_events = { .series.row_size = sizeof(struct series) };

struct search search_empty(const struct monitors *monitors) {
    return (struct search){ .monitors = monitors,
                            .conditions = ARRAY_OF(struct condition),
                            .keys = names_empty(),
                            .found = ARRAY_OF(struct found_run),
                            .ranks = ARRAY_OF(struct run),
                            .unreadable = PAIRS,
                            .known = names_empty() };
}

static void found_run_release(struct found_run *found) {
    if (found->run)
        run_release(found->run);
    free(found->run);
    free(found->cells);
}

void search_release(struct search *search) {
    TABLE_FOREACH(struct condition, condition, &search->conditions)
        free(condition->text);
    TABLE_FOREACH(struct found_run, found, &search->found)
        found_run_release(found);
    TABLE_FOREACH(struct run, run, &search->ranks)
        run_release(run);
    table_release(&search->ranks);
    table_release(&search->conditions);
    table_release(&search->found);
    pairs_release(&search->unreadable);
    names_release(&search->keys);
    names_release(&search->known);
    epoch_cache_release(&search->cache);
    frame_free(search->totals);
}

static int read_totals(struct search *search, struct candidate *candidate) {
    struct run *run = candidate->run;

    if (candidate->tried_totals)
        return 0;
    candidate->tried_totals = true;
    int r = search->totals ? 0 : frame_new(&search->totals);
    if (r >= 0)
        r = !candidate->recording
                ? job_totals(run, &search->cache, &candidate->epoch, search->totals)
                : recording_totals(candidate->recording, &search->cache, &candidate->epoch, search->totals);
    if (r >= 0 || r == -ENOMEM)
        return r;
    candidate->epoch = NULL;
    if (r != -ENODATA) {
        run->status = RUN_DAMAGED;
        log_notice("%s is damaged: its totals are lost", run->path);
    }
    return 0;
}

static bool is_metric(const struct search *search, const struct candidate *candidate, const char *key) {
    struct metric metric;
    struct reason why;

    return !run_text(candidate->run, key) &&
           (monitors_find(search->monitors, key) ||
            metric_find(candidate->epoch ? candidate->epoch : &no_events, key, &metric, &why) >= 0);
}

/* Totals know neither single threads nor the course of time. An evaluator tells that only of all its
 * measures. */
static int add_measure(struct search *search, struct candidate *candidate, const char *name) {
    CLEANUP(evaluator_freep) struct evaluator *alone = NULL;
    struct named_measure named = { .name = name };
    const struct grouping whole = { 0 };
    struct reason why;

    if (!is_metric(search, candidate, name))
        return 0;
    int r = evaluator_new(search->monitors, candidate->epoch, search->totals->covered_ns, &alone);
    if (r >= 0)
        r = evaluator_measure(alone, &whole, name, &named.measure, &why);
    if (r < 0)
        return r;
    if (evaluator_tells_threads_apart(alone) || evaluator_memory_s(alone) > 0)
        return 0;
    r = evaluator_measure(candidate->evaluator, &whole, name, &named.measure, &why);
    return r < 0 ? r : table_extend(&candidate->measures, &named, 1);
}

static int measure_totals(struct search *search, struct candidate *candidate) {
    CLEANUP(filter_release) struct filter filter = filter_empty();

    filter.job = candidate->run->job;
    int r =
        evaluator_new(search->monitors, candidate->epoch, search->totals->covered_ns, &candidate->evaluator);
    TABLE_FOREACH(const struct condition, condition, &search->conditions)
        r = r < 0 ? r : add_measure(search, candidate, condition->key);
    for (uint64_t key = 1; r >= 0 && key < names_count(&search->keys); key++)
        r = add_measure(search, candidate, names_get(&search->keys, key));
    return r < 0 ? r : evaluator_run(candidate->evaluator, search->totals, &filter);
}

static void fill_cell(const struct candidate *candidate, const char *name, struct run_cell *cell) {
    cell->value = value_missing(QUALITY_UNDEFINED);
    TABLE_FOREACH(const struct named_measure, named, &candidate->measures) {
        if (strcmp(named->name, name) != 0 || query_group_count(named->measure.query) == 0)
            continue;
        cell->value = measure_value(&named->measure, 0);
        cell->is_count = value_is_count(cell->value, &named->measure.metric);
        value_format(cell->value, &named->measure.metric, cell->shown, sizeof(cell->shown));
    }
}

static int look_up(struct search *search, struct candidate *candidate, const char *key,
                   struct run_cell *cell) {
    uint64_t id = 0;

    *cell = (struct run_cell){ .text = run_text(candidate->run, key), .shown = "-" };
    if (!cell->text) {
        if (read_totals(search, candidate) < 0)
            return -ENOMEM;
        cell->is_metric = is_metric(search, candidate, key);
        cell->value = value_missing(QUALITY_NOT_COUNTED);
    }
    if (cell->is_metric && candidate->epoch) {
        if (!candidate->evaluator && measure_totals(search, candidate) < 0)
            return -ENOMEM;
        fill_cell(candidate, key, cell);
    }
    return cell->text || cell->is_metric ? names_add(&search->known, key, &id) : 0;
}

const char *run_cell_text(const struct run_cell *cell, char buffer[VALUE_TEXT_SIZE]) {
    if (!cell->is_metric || !value_present(cell->value))
        return cell->text;
    snprintf(buffer, VALUE_TEXT_SIZE, "%.15g", cell->value.number);
    return buffer;
}

/* 1 when it meets all conditions. Each is tried, so that a mistyped key is known for one. */
static int meets_conditions(struct search *search, struct candidate *candidate) {
    bool meets = true;

    TABLE_FOREACH(const struct condition, condition, &search->conditions) {
        char buffer[VALUE_TEXT_SIZE];
        struct run_cell cell;
        double number = 0;
        uint64_t id = 0;
        if (!meets && names_find(&search->known, condition->key, &id))
            continue;
        if (look_up(search, candidate, condition->key, &cell) < 0)
            return -ENOMEM;
        if ((cell.is_metric || cell.text == candidate->run->seconds) && condition->value &&
            !text_is_number(condition->value, &number))
            return log_error(ERROR_USAGE, "%s compares with a plain number, not with '%s'", condition->key,
                             condition->value);
        meets &= condition_holds(condition, run_cell_text(&cell, buffer));
    }
    return meets;
}

static int note_keys(struct search *search, const struct table *pairs) {
    uint64_t id = 0;

    TABLE_FOREACH(const struct pair, pair, pairs)
        if (names_add(&search->known, pair->key, &id) < 0)
            return -ENOMEM;
    return 0;
}

static int consider(struct search *search, struct recording *recording, struct found_run *found) {
    CLEANUP(candidate_release)
    struct candidate candidate = { .run = found->run,
                                   .recording = recording,
                                   .measures = ARRAY_OF(struct named_measure) };

    search->examined++;
    if (note_keys(search, &found->run->tags) < 0 || note_keys(search, &found->run->entries) < 0)
        return -ENOMEM;
    int r = meets_conditions(search, &candidate);
    if (r <= 0)
        return r;
    found->cells = calloc(names_count(&search->keys), sizeof(*found->cells));
    if (!found->cells)
        return -ENOMEM;
    for (uint64_t key = 1; r >= 0 && key < names_count(&search->keys); key++)
        r = look_up(search, &candidate, names_get(&search->keys, key), &found->cells[key]);
    if (r >= 0)
        r = table_extend(&search->found, found, 1);
    if (r >= 0)
        *found = (struct found_run){ 0 };
    return r;
}

/* -EBADF, with the reason, for a file that cannot be listed. */
static int search_file(struct search *search, const char *path, struct reason *why) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    CLEANUP(found_run_release) struct found_run found = { .run = calloc(1, sizeof(struct run)) };

    if (!found.run)
        return -ENOMEM;
    if (recording_open(path, &recording, why) < 0 || run_read(recording, path, found.run, why) < 0)
        return -EBADF;
    if (!run_is_rank(found.run))
        return consider(search, recording, &found);
    int r = table_extend(&search->ranks, found.run, 1);
    if (r >= 0)
        free(TAKE(found.run));
    return r;
}

static int consider_job(struct search *search, struct run *job) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    CLEANUP(found_run_release) struct found_run found = { .run = malloc(sizeof(struct run)) };
    struct reason why;

    if (!found.run)
        return -ENOMEM;
    *found.run = *job;
    *job = (struct run){ 0 };
    if (names_count(&found.run->files) == 1 && recording_open(found.run->path, &recording, &why) < 0)
        return log_error(-EIO, "%s", why.text);
    return consider(search, recording, &found);
}

int search_jobs(struct search *search) {
    int r = runs_fold_jobs(&search->ranks);

    TABLE_FOREACH(struct run, run, &search->ranks)
        if (r >= 0 && run->path)
            r = consider_job(search, run);
    return r == -ENOMEM ? log_errno(r, "cannot search the jobs") : r;
}

static int note_unreadable(struct search *search, const char *path, const struct reason *why) {
    struct pair *pair = table_append(&search->unreadable, 1);

    log_notice("%s", why->text);
    if (pair)
        *pair = (struct pair){ strdup(path), strdup(why->text) };
    return pair && pair->key && pair->value ? 0 : -ENOMEM;
}

/* Opening a named pipe would wait for ever. */
static int search_entry(struct search *search, const char *path) {
    struct reason why;
    struct stat status;
    int r = -EBADF;

    if (stat(path, &status) < 0)
        reason_set(&why, 0, "cannot read %s: %s", path, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        reason_set(&why, 0, "%s is a folder, and is searched only when named", path);
    else if (!S_ISREG(status.st_mode))
        reason_set(&why, 0, "%s is not a regular file", path);
    else
        r = search_file(search, path, &why);
    return r == -EBADF ? note_unreadable(search, path, &why) : r;
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

int search_path(struct search *search, const char *path) {
    AUTO_FREE struct dirent **entries = NULL;
    bool is_here = strcmp(path, ".") == 0;

    int count = scandir(path, &entries, is_child, versionsort);
    if (count < 0 && errno != ENOTDIR)
        return log_errno(-errno, "cannot read %s", path);
    int r = count < 0 ? search_entry(search, path) : 0;
    for (int i = 0; i < count; i++) {
        char child[PATH_MAX + NAME_MAX + 2];
        /* A file called "-" must not stand for the standard input. */
        bool bare = is_here && strcmp(entries[i]->d_name, "-") != 0;
        snprintf(child, sizeof(child), "%s%s%s", bare ? "" : path,
                 bare || text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        r = r < 0 ? r : search_entry(search, child);
        free(entries[i]);
    }
    return r == -ENOMEM ? log_errno(r, "cannot search %s", path) : r;
}

bool search_knows(struct search *search, const char *key, struct reason *why) {
    struct suggestions nearest = { .typed = key };
    uint64_t id = 0;

    for (id = 1; id < names_count(&search->known); id++) {
        if (strcasecmp(names_get(&search->known, id), key) == 0)
            return true;
        suggestions_offer(&nearest, names_get(&search->known, id));
    }
    if (search->examined == 0 || monitors_check_name(search->monitors, &no_events, key, why) >= 0 ||
        run_key_is_taken(&(struct run){ .entries = PAIRS }, key))
        return true;
    for (size_t i = 0; i < metric_count(&no_events); i++)
        suggestions_offer(&nearest, metric_at(&no_events, i).name);
    reason_set(why, 0, "no run has a key or metric '%s'; nearest: %s", key, suggestions_text(&nearest));
    return false;
}
