/* Which rows show and in what order, and where the cursor is. */
#include "tui/screens/panes/listing.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/query/cgroup_label.h"

struct fold {
    uint64_t identity;
    bool is_open;
};

struct sibling {
    double key; /* NAN for a missing value */
    uint32_t row;
};

struct listing listing_empty(const struct listing_source *source) {
    return (struct listing){ .source = source,
                             .sorted_by = 1,
                             .rows = ARRAY_OF(struct listing_row),
                             .lines = ARRAY_OF(uint32_t),
                             .folds = TABLE_OF(struct fold, is_open),
                             .siblings = ARRAY_OF(struct sibling) };
}

void listing_release(struct listing *listing) {
    table_release(&listing->rows);
    table_release(&listing->lines);
    table_release(&listing->folds);
    table_release(&listing->siblings);
}

void listing_add_column(struct listing *listing, struct listing_column column) {
    if (listing->column_count < LISTING_COLUMNS_MAX)
        listing->columns[listing->column_count++] = column;
}

static bool matches(const struct listing *listing, const char *name, uint64_t id) {
    char label[CGROUP_LABEL_SIZE];
    uint64_t number = 0;

    return (name && strcasestr(name, listing->search)) ||
           (name && *name == '/' && strcasestr(cgroup_label(name, label), listing->search)) ||
           (id && text_to_u64(listing->search, UINT32_MAX, &number) >= 0 && number == id);
}

int listing_add_row(struct listing *listing, struct listing_row row) {
    const struct fold *fold = row.has_children ? table_find(&listing->folds, &row.identity) : NULL;
    const struct listing_row *parent =
        row.parent == LISTING_NO_ROW ? NULL : listing_row_at(listing, row.parent);

    row.is_open = fold ? fold->is_open : row.starts_open;
    row.depth = parent ? parent->depth + 1 : 0;
    row.matches = !*listing->search || (parent && parent->matches);
    if (!row.matches && (matches(listing, row.name, row.id) || matches(listing, row.alias, 0))) {
        row.matches = true;
        for (uint32_t above = row.parent; above != LISTING_NO_ROW;) {
            struct listing_row *ancestor = listing_row_at(listing, above);
            ancestor->leads_to_match = ancestor->is_open = true;
            above = ancestor->parent;
        }
    }
    return table_extend(&listing->rows, &row, 1);
}

bool listing_would_hide(struct listing *listing, uint32_t parent, const char *name, uint64_t id) {
    const struct listing_row *row = listing_row_at(listing, parent);
    return row->matches ? !row->is_open : !matches(listing, name, id);
}

/* Missing values come last either way. Ties go by id and identity, so that equal rows keep their places. */
static int compare_siblings(const void *left, const void *right, void *context) {
    const struct listing *listing = context;
    const struct sibling *x = left;
    const struct sibling *y = right;
    int order = (x->key < y->key) - (x->key > y->key);

    if (isnan(x->key) != isnan(y->key))
        return isnan(x->key) ? 1 : -1;
    const struct listing_row *a = listing_row_at(listing, x->row);
    const struct listing_row *b = listing_row_at(listing, y->row);
    if (listing->sorted_by == 0)
        order = strverscmp(a->name, b->name);
    if (order != 0)
        return listing->reversed ? -order : order;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->identity > b->identity) - (a->identity < b->identity);
}

/* Relinks a chain of siblings in their order. */
static int sort_chain(struct listing *listing, uint32_t *first) {
    table_truncate(&listing->siblings, 0);
    for (uint32_t at = *first; at != LISTING_NO_ROW; at = listing_row_at(listing, at)->next_sibling) {
        struct value value = { 0 };
        if (listing->sorted_by > 0)
            value = listing->source->value(listing, listing_row_at(listing, at), listing->sorted_by);
        struct sibling sibling = { value_present(value) ? value.number : NAN, at };
        if (table_extend(&listing->siblings, &sibling, 1) < 0)
            return -ENOMEM;
    }
    table_sort(&listing->siblings, compare_siblings, listing);
    TABLE_FOREACH(const struct sibling, sibling, &listing->siblings) {
        *first = sibling->row;
        first = &listing_row_at(listing, sibling->row)->next_sibling;
    }
    *first = LISTING_NO_ROW;
    return 0;
}

/* Chains the rows that the search leaves to their parents, and returns the first of those without one. */
static uint32_t chain_rows(struct listing *listing) {
    uint32_t first = LISTING_NO_ROW;

    for (uint32_t at = 0; at < listing->rows.count; at++) {
        struct listing_row *row = listing_row_at(listing, at);
        row->first_child = LISTING_NO_ROW;
        if (!row->matches && !row->leads_to_match)
            continue;
        uint32_t *head =
            row->parent == LISTING_NO_ROW ? &first : &listing_row_at(listing, row->parent)->first_child;
        row->next_sibling = *head;
        *head = at;
    }
    return first;
}

static void find_chosen(struct listing *listing) {
    listing->chosen_is_gone = listing->chosen != 0;
    if (!listing->chosen)
        listing->line = 0;
    for (size_t line = 0; listing->chosen_is_gone && line < listing->lines.count; line++)
        if (listing_row_on(listing, line)->identity == listing->chosen) {
            listing->line = line;
            listing->chosen_is_gone = false;
        }
}

static int arrange(struct listing *listing) {
    uint32_t at = chain_rows(listing);

    table_truncate(&listing->lines, 0);
    int r = sort_chain(listing, &at);
    while (r >= 0 && at != LISTING_NO_ROW) {
        struct listing_row *row = listing_row_at(listing, at);
        r = table_extend(&listing->lines, &at, 1);
        if (r >= 0 && row->is_open && row->first_child != LISTING_NO_ROW) {
            r = sort_chain(listing, &row->first_child);
            at = row->first_child;
            continue;
        }
        while (row->next_sibling == LISTING_NO_ROW && row->parent != LISTING_NO_ROW)
            row = listing_row_at(listing, row->parent);
        at = row->next_sibling;
    }
    find_chosen(listing);
    return r;
}

/* The selection stays on its row. */
static int refill(struct listing *listing) {
    if (listing->sorted_by >= listing->column_count || listing->columns[listing->sorted_by].is_text)
        listing->sorted_by = listing->sorted_by > 0 ? 1 : 0;
    listing->column = MIN(listing->column, listing->column_count - 1);
    table_truncate(&listing->rows, 0);
    table_truncate(&listing->lines, 0);
    int r = listing->scene.moment->frame ? listing->source->fill(listing) : 0;
    return r < 0 ? r : arrange(listing);
}

int listing_update(void *pane, const struct pane_scene *scene, unsigned changes) {
    struct listing *listing = pane;
    bool replans = changes & listing->source->replans_on;

    listing->scene = *scene;
    if (!replans && !(changes & (CHANGED_MOMENT | CHANGED_FILTER)))
        return 0;
    int r = replans ? listing->source->plan(listing) : 0;
    if (r >= 0 && scene->moment->frame)
        r = listing->source->measure(listing);
    return r < 0 ? r : refill(listing);
}

static void forget_selection(struct listing *listing) {
    listing->chosen = 0;
    listing->first_line = 0;
}

const struct listing_row *listing_selected(const struct listing *listing) {
    bool exists = !listing->chosen_is_gone && listing->line < listing->lines.count;
    return exists ? listing_row_on(listing, listing->line) : NULL;
}

static void go_to_line(struct listing *listing, int64_t line) {
    if (listing->lines.count == 0)
        return;
    listing->line = (size_t)MAX(0, MIN(line, (int64_t)listing->lines.count - 1));
    const struct listing_row *row = listing_row_on(listing, listing->line);
    listing->chosen = row->identity;
    listing->chosen_is_gone = false;
    snprintf(listing->chosen_name, sizeof listing->chosen_name, "%s",
             *row->name || !row->alias ? row->name : row->alias);
}

/* On a row without children it folds the parent, as a file manager does. */
static int toggle_fold(struct listing *listing) {
    const struct listing_row *row = listing_selected(listing);

    if (row && !row->has_children)
        row = row->parent == LISTING_NO_ROW ? NULL : listing_row_at(listing, row->parent);
    if (!row)
        return 0;
    struct fold *fold = table_upsert(&listing->folds, &row->identity);
    if (!fold)
        return -ENOMEM;
    fold->is_open = !row->is_open;
    while (listing_row_on(listing, listing->line) != row)
        listing->line--;
    go_to_line(listing, (int64_t)listing->line);
    return refill(listing);
}

static int sort_by(struct listing *listing, size_t column) {
    listing->reversed = column == listing->sorted_by && !listing->reversed;
    listing->sorted_by = listing->column = column;
    return arrange(listing);
}

static size_t next_sortable(const struct listing *listing) {
    size_t column = (listing->sorted_by + 1) % listing->column_count;

    while (column > 0 && listing->columns[column].is_text)
        column = (column + 1) % listing->column_count;
    return column;
}

static int regroup(struct listing *listing) {
    listing->regrouped = !listing->regrouped;
    forget_selection(listing);
    return listing_update(listing, &listing->scene, CHANGED_ALL);
}

int listing_act(void *pane, enum action action) {
    struct listing *listing = pane;
    const struct listing_row *row = listing_selected(listing);
    int64_t page = MAX(1, listing->area.height - 2);
    int64_t line = (int64_t)listing->line;

    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
        go_to_line(listing, line + (action == ACTION_UP ? -1 : row != NULL));
        return 0;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        go_to_line(listing, line + (action == ACTION_PAGE_UP ? -page : page));
        return 0;
    case ACTION_FIRST:
        forget_selection(listing);
        find_chosen(listing);
        return 0;
    case ACTION_LAST:
        go_to_line(listing, INT64_MAX);
        return 0;
    case ACTION_LEFT:
        listing->column -= listing->column > 0;
        return 0;
    case ACTION_RIGHT:
        listing->column += listing->column + 1 < listing->column_count;
        return 0;
    case ACTION_SORT:
        return sort_by(listing, next_sortable(listing));
    case ACTION_REVERSE:
        return sort_by(listing, listing->sorted_by);
    case ACTION_FOLD:
        return toggle_fold(listing);
    case ACTION_GROUP:
        return listing->source->regroups ? regroup(listing) : 0;
    case ACTION_OPEN:
        return !row ? 0 : row->has_children ? toggle_fold(listing) : PANE_VISIT;
    default:
        return 0;
    }
}

/* A click on a heading sorts, and one on the name of the selected row folds it. */
int listing_click(void *pane, int x, int y) {
    struct listing *listing = pane;
    size_t column = 0;

    x -= listing->area.x;
    while (column < listing->column_count && x >= listing->widths[column])
        x -= listing->widths[column++];
    if (y == listing->area.y) {
        bool sorts = column == 0 || (column < listing->column_count && !listing->columns[column].is_text);
        return sorts ? sort_by(listing, column) : 0;
    }
    size_t line = listing->first_line + (size_t)(y - listing->area.y - 1);
    if (line >= listing->lines.count)
        return 0;
    const struct listing_row *row = listing_row_on(listing, line);
    if (column == 0 && row->has_children && row == listing_selected(listing))
        return toggle_fold(listing);
    go_to_line(listing, (int64_t)line);
    if (column < listing->column_count)
        listing->column = column;
    return 0;
}

int listing_search(void *pane, const char *text) {
    struct listing *listing = pane;
    char typed[LISTING_TEXT_SIZE];

    snprintf(typed, sizeof typed, "%s", text);
    snprintf(listing->search, sizeof listing->search, "%s", text_trim(typed));
    int r = refill(listing);
    const struct listing_row *row = listing_selected(listing);
    if (r < 0 || (row && row->matches))
        return r;
    forget_selection(listing);
    find_chosen(listing);
    for (size_t line = 0; *listing->search && line < listing->lines.count; line++)
        if (listing_row_on(listing, line)->matches) {
            go_to_line(listing, (int64_t)line);
            break;
        }
    return 0;
}

void listing_explain(void *pane, struct reason *sentence) {
    struct listing *listing = pane;
    const struct listing_row *row = listing_selected(listing);
    const struct listing_column *column = &listing->columns[listing->column];
    char buffer[LISTING_TEXT_SIZE];

    if (!row) {
        if (listing->chosen_is_gone && listing->lines.count > 0)
            reason_set(sentence, 0, "%s is selected, but has no row at this time.", listing->chosen_name);
    } else if (listing->column == 0) {
        listing->source->describe(listing, row, sentence);
    } else if (column->is_text) {
        const char *text = listing->source->text(listing, row, listing->column, CPU_TEXT_SIZE, buffer);
        if (text)
            reason_set(sentence, 0, "%s: %s", column->help, text);
        else
            reason_set(sentence, 0, "No %s: %s.", column->heading, column->why_dash);
    } else {
        struct value value = listing->source->value(listing, row, listing->column);
        const char *why = column->why_dash ? column->why_dash : quality_help(value.quality);
        if (!value_present(value))
            reason_set(sentence, 0, "No %s: %s.", column->heading, why);
        else if (value.quality == QUALITY_EXACT)
            reason_set(sentence, 0, "%s: %s.", column->heading, column->help);
        else
            reason_set(sentence, 0, "%s (%c %s): %s.", column->heading, quality_mark(value.quality),
                       quality_name(value.quality), column->help);
    }
}
