#include "tui/commands/runs_output.h"

#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "tui/commands/runs_condition.h"
#include "tui/output/csv.h"
#include "tui/output/grid.h"
#include "tui/output/json.h"
#include "tui/output/output.h"

struct listing {
    struct search *search;
    size_t chosen;
    struct names columns; /* of a table or CSV */
};

static json_t *pairs_to_json(const struct table *pairs) {
    json_auto_t *object = json_object();

    TABLE_FOREACH(const struct pair, pair, pairs)
        if (json_put(object, pair->key, json_text(pair->value)) != 0)
            return NULL;
    return json_incref(object);
}

json_t *run_to_json(const struct run *run) {
    const struct extent *extent = &run->extent;

    return json_pack("{so ss so so sb so so}", "file", json_text(run->path), "status",
                     run_status_name(run->status), "start",
                     extent->frames ? json_real(ns_to_seconds(extent->wall_start_ns)) : json_null(),
                     "seconds", json_real(ns_to_seconds(extent->covered_ns)), "simulated", run->simulated,
                     "tags", pairs_to_json(&run->tags), "metadata", pairs_to_json(&run->entries));
}

static json_t *cell_to_json(const struct run_cell *cell, const struct run *run) {
    if (cell->text == run->seconds)
        return json_real(ns_to_seconds(run->extent.covered_ns));
    if (cell->text)
        return json_text(cell->text);
    if (!value_present(cell->value))
        return json_null();
    return cell->is_count ? json_integer(llround(cell->value.number)) : json_real(cell->value.number);
}

static int append_run(json_t *runs, const struct listing *listing, const struct found_run *found) {
    json_auto_t *object = run_to_json(found->run);
    json_auto_t *values = json_object();
    json_auto_t *qualities = json_object();
    int failed = json_object_set(object, "values", values) | json_object_set(object, "quality", qualities);

    if (names_count(&found->run->files) > 1)
        failed |= json_put(object, "files", json_array());
    for (uint64_t file = 1; file < names_count(&found->run->files); file++)
        failed |= json_array_append_new(json_object_get(object, "files"),
                                        json_text(names_get(&found->run->files, file)));
    for (uint64_t key = 1; key <= listing->chosen; key++) {
        const char *name = names_get(&listing->search->keys, key);
        const struct run_cell *cell = &found->cells[key];
        failed |= json_put(values, name, cell_to_json(cell, found->run));
        if (cell->is_metric && cell->value.quality != QUALITY_EXACT)
            failed |= json_put(qualities, name, json_string(quality_name(cell->value.quality)));
    }
    return failed | json_array_append(runs, object);
}

static int print_json(struct listing *listing, FILE *stream) {
    json_auto_t *runs = json_array();
    json_auto_t *skipped = json_array();
    json_auto_t *all = json_pack("{sO sO}", "runs", runs, "skipped", skipped);
    int failed = !all;

    TABLE_FOREACH(const struct found_run, found, &listing->search->found)
        failed |= append_run(runs, listing, found);
    TABLE_FOREACH(const struct pair, file, &listing->search->unreadable)
        failed |= json_array_append_new(
            skipped, json_pack("{so so}", "file", json_text(file->key), "why", json_text(file->value)));
    return failed ? -ENOMEM : json_print_line(all, stream);
}

static int add_column(struct listing *listing, const char *name) {
    uint64_t id = 0;
    return names_add(&listing->columns, name, &id) < 0;
}

static int add_tag_columns(struct listing *listing, const struct run *run) {
    int failed = 0;

    TABLE_FOREACH(const struct pair, tag, &run->tags) {
        char name[KEY_TEXT_SIZE];
        snprintf(name, sizeof(name), "%s%s", run_key_is_taken(run, tag->key) ? TAG_PREFIX : "", tag->key);
        failed |= add_column(listing, name);
    }
    return failed;
}

/* A table leaves out what is the same in every ordinary run. */
static int choose_columns(struct listing *listing, bool for_people) {
    const struct search *search = listing->search;
    bool any_incomplete = !for_people;
    bool any_simulated = false;
    bool any_joined = false;
    bool any_command = !for_people;
    int failed = add_column(listing, "file");

    TABLE_FOREACH(const struct found_run, found, &search->found) {
        any_incomplete |= found->run->status != RUN_COMPLETE;
        any_joined |= names_count(&found->run->files) > 1;
        any_simulated |= found->run->simulated;
        any_command |= run_text(found->run, "command") != NULL;
    }
    failed |= any_incomplete && add_column(listing, "status");
    for (uint64_t key = 1; key <= listing->chosen; key++)
        failed |= add_column(listing, names_get(&search->keys, key));
    if (listing->chosen == 0) {
        failed = failed || add_column(listing, "start") || add_column(listing, "seconds") ||
                 add_column(listing, "host") || (any_joined && add_column(listing, "ranks"));
        TABLE_FOREACH(const struct found_run, found, &search->found)
            failed |= add_tag_columns(listing, found->run);
        failed |= any_command && (add_column(listing, "exit_status") || add_column(listing, "command"));
    }
    failed |= any_simulated && add_column(listing, "simulated");
    return failed ? -ENOMEM : 0;
}

static struct run_cell cell_at(struct listing *listing, const struct found_run *found, uint64_t column) {
    const char *name = names_get(&listing->columns, column);
    uint64_t key = 0;

    if (names_find(&listing->search->keys, name, &key))
        return found->cells[key];
    return (struct run_cell){ .text = run_text(found->run, name), .shown = "-" };
}

static int print_csv(struct listing *listing, FILE *stream) {
    struct csv csv = { .stream = stream };

    if (choose_columns(listing, false) < 0)
        return -ENOMEM;
    for (uint64_t column = 1; column < names_count(&listing->columns); column++)
        csv_text(&csv, names_get(&listing->columns, column));
    csv_end_row(&csv);
    TABLE_FOREACH(const struct found_run, found, &listing->search->found) {
        for (uint64_t column = 1; column < names_count(&listing->columns); column++) {
            char buffer[VALUE_TEXT_SIZE];
            struct run_cell cell = cell_at(listing, found, column);
            const char *text = run_cell_text(&cell, buffer);
            double number = 0;
            if (text && !strpbrk(text, " \t\r\n\v\f") && text_is_number(text, &number))
                csv_number(&csv, "%s", text);
            else
                csv_text(&csv, text ? text : "");
        }
        csv_end_row(&csv);
    }
    return 0;
}

static enum alignment alignment_of(struct listing *listing, uint64_t column) {
    double number = 0;

    TABLE_FOREACH(const struct found_run, found, &listing->search->found) {
        const char *text = cell_at(listing, found, column).text;
        if (text && !text_is_number(text, &number))
            return ALIGN_LEFT;
    }
    return ALIGN_RIGHT;
}

static int print_table(struct listing *listing, FILE *stream) {
    if (choose_columns(listing, true) < 0)
        return -ENOMEM;
    size_t end = names_count(&listing->columns);
    CLEANUP(grid_release) struct grid grid = grid_empty(end - 1);
    AUTO_FREE enum alignment *alignments = calloc(end, sizeof(*alignments));
    unsigned qualities = 0;
    if (!alignments)
        return -ENOMEM;

    for (uint64_t column = 1; column < end; column++) {
        alignments[column] = alignment_of(listing, column);
        grid_add(&grid, alignments[column], names_get(&listing->columns, column));
    }
    TABLE_FOREACH(const struct found_run, found, &listing->search->found) {
        for (uint64_t column = 1; column < end; column++) {
            struct run_cell cell = cell_at(listing, found, column);
            char marked[VALUE_TEXT_SIZE + 1];
            snprintf(marked, sizeof(marked), "%s%c", cell.shown, quality_mark(cell.value.quality));
            grid_add(&grid, alignments[column], cell.text ? cell.text : marked);
            qualities |= cell.is_metric ? 1U << cell.value.quality : 0;
        }
    }
    int r = grid_print(&grid, stream);
    qualities_print_legend(qualities, stream);
    return r;
}

void qualities_print_legend(unsigned qualities, FILE *stream) {
    for (enum quality quality = QUALITY_EXACT + 1; quality <= QUALITY_UNSUPPORTED; quality++)
        if (qualities >> quality & 1)
            fprintf(stream, "%c %s: %s\n", quality_mark(quality) ? quality_mark(quality) : '-',
                    quality_name(quality), quality_help(quality));
}

int runs_write(struct search *search, size_t chosen, const struct output_options *where) {
    struct listing listing = { search, chosen, names_empty() };
    struct output output;

    int r = output_open(&output, where->path);
    if (r < 0)
        return r;
    r = where->format == FORMAT_JSON  ? print_json(&listing, output.stream)
        : where->format == FORMAT_CSV ? print_csv(&listing, output.stream)
                                      : print_table(&listing, output.stream);
    names_release(&listing.columns);
    return output_finish(&output, r);
}

int output_finish(struct output *output, int printed) {
    int r = printed < 0 ? log_errno(printed, "cannot make the report") : output_flush(output);
    int closed = output_close(output);
    return r < 0 ? r : closed;
}
