#include "tui/commands/runs.h"

#include <malloc.h>
#include <string.h>

#include "tui/commands/runs_condition.h"
#include "tui/commands/runs_output.h"

enum {
    HEAP_KEPT = 16 << 20
};

struct sort_key {
    uint64_t key; /* one of the search's */
    bool descending;
};

/* Missing values come last in both directions. Ties go by the time of the run. */
static int compare_runs(const void *first, const void *second, void *context) {
    const struct found_run *a = first;
    const struct found_run *b = second;

    TABLE_FOREACH(const struct sort_key, sort, (const struct table *)context) {
        char buffers[2][VALUE_TEXT_SIZE];
        const char *a_text = run_cell_text(&a->cells[sort->key], buffers[0]);
        const char *b_text = run_cell_text(&b->cells[sort->key], buffers[1]);
        int order = !a_text || !b_text ? !a_text - !b_text
                    : sort->descending ? text_order(b_text, a_text)
                                       : text_order(a_text, b_text);
        if (order != 0)
            return order;
    }
    if (a->run->extent.wall_start_ns != b->run->extent.wall_start_ns)
        return a->run->extent.wall_start_ns < b->run->extent.wall_start_ns ? -1 : 1;
    return strverscmp(a->run->path, b->run->path);
}

/* Returns how many of the search's keys are columns. */
static int add_keys(struct search *search, const struct options *options, struct table *sort_keys) {
    uint64_t id = 0;

    TABLE_FOREACH(char *, name, &options->metrics)
        if (names_add(&search->keys, *name, &id) < 0)
            return -ENOMEM;
    int chosen = (int)names_count(&search->keys) - 1;
    TABLE_FOREACH(char *, name, &options->compare.sort) {
        struct sort_key sort = { .descending = **name == '-' && (*name)[1] };
        if (names_add(&search->keys, *name + sort.descending, &sort.key) < 0 ||
            table_extend(sort_keys, &sort, 1) < 0)
            return -ENOMEM;
    }
    return chosen;
}

static int add_conditions(struct search *search, const struct table *texts) {
    TABLE_FOREACH(char *, text, texts) {
        struct condition *condition = table_append(&search->conditions, 1);
        struct reason why = { "out of memory" };
        int r = condition ? condition_parse(*text, condition, &why) : -ENOMEM;
        if (r < 0)
            return log_error(r == -EINVAL ? ERROR_USAGE : r, "%s", why.text);
    }
    return 0;
}

/* A script may ask for a tag before any run has it, so in a condition that is no error. */
static int check_keys(struct search *search) {
    struct reason why;

    TABLE_FOREACH(const struct condition, condition, &search->conditions)
        if (!search_knows(search, condition->key, &why))
            log_notice("%s", why.text);
    for (uint64_t key = 1; search->found.count > 0 && key < names_count(&search->keys); key++)
        if (!search_knows(search, names_get(&search->keys, key), &why))
            return log_error(ERROR_USAGE, "%s", why.text);
    if (search->found.count == 0 && search->examined > 0)
        log_notice("none of the %zu runs matches", search->examined);
    else if (search->found.count == 0)
        log_notice("no recordings were found");
    return 0;
}

int runs_run(const struct options *options) {
    CLEANUP(search_release) struct search search = search_empty(options->definitions.monitors);
    CLEANUP(table_release) struct table sort_keys = ARRAY_OF(struct sort_key);

    /* Else each file's buffers go back to the kernel, and faulting them in again takes a fifth of the time.
     */
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT);
    mallopt(M_MMAP_THRESHOLD, HEAP_KEPT);
    int chosen = add_keys(&search, options, &sort_keys);
    if (chosen < 0)
        return log_errno(chosen, "cannot read the options");
    int r = add_conditions(&search, &options->compare.where);
    if (r >= 0 && options->operands.count == 0)
        r = search_path(&search, ".");
    TABLE_FOREACH(const char *, path, &options->operands)
        r = r < 0 ? r : search_path(&search, *path);
    if (r >= 0)
        r = search_jobs(&search);
    if (r >= 0)
        r = check_keys(&search);
    if (r < 0)
        return r;
    table_sort(&search.found, compare_runs, &sort_keys);
    return runs_write(&search, (size_t)chosen, &options->output);
}
