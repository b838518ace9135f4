/*
 * The table that panes share: a tree of rows that sorts, searches, folds and scrolls both ways. Cells are
 * asked for only to be painted or sorted. A pane that starts with a listing can use the functions that take
 * `void *pane` as its own.
 */
#pragma once

#include "tui/screens/cpu_text.h"
#include "tui/screens/pane.h"

enum {
    LISTING_COLUMNS_MAX = 16 + COUNTERS_MAX,
    LISTING_HEADING_SIZE = 32,
    LISTING_TEXT_SIZE = 256,
};

#define LISTING_NO_ROW UINT32_MAX

/* The first column holds the rows' names. */
struct listing_column {
    char heading[LISTING_HEADING_SIZE];
    const char *help;     /* a phrase */
    const char *why_dash; /* or NULL to go by the value's quality */
    int role;             /* the pane's own number for it */
    int width, width_max; /* of text; numbers get what they need */
    bool is_text;
    bool warns; /* high numbers are coloured */
    struct scale scale;
};

/* Strings are untrusted bytes, and must last until the next fill. */
struct listing_row {
    uint64_t identity; /* the same from frame to frame, and never 0 */
    uint32_t parent;   /* an earlier row, or LISTING_NO_ROW */
    uint32_t item;     /* the pane's own number for it */
    const char *name;  /* "" for a part of its parent */
    const char *alias; /* searched as well, or NULL */
    uint64_t id;       /* a pid or tid, or 0 */
    bool has_children; /* though the fill may leave them out while it is folded */
    bool starts_open;

    /* The listing's own. */
    bool matches, leads_to_match, is_open;
    uint32_t depth, first_child, next_sibling;
};

struct listing;

struct listing_source {
    /* Sets up the columns, after a regrouping and after any of these changes (enum pane_change). */
    int (*plan)(struct listing *listing);
    unsigned replans_on;
    bool regroups; /* ACTION_GROUP turns listing.regrouped */
    /* Works out the values. The scene has a frame. */
    int (*measure)(struct listing *listing);
    /* Adds the rows. Called again after a fold or a search. */
    int (*fill)(struct listing *listing);
    struct value (*value)(struct listing *listing, const struct listing_row *row, size_t column);
    /* Of a text column: `buffer` or another string, or NULL for a dash. */
    const char *(*text)(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]);
    /* What the row says, in words. */
    void (*describe)(struct listing *listing, const struct listing_row *row, struct reason *sentence);
};

struct listing {
    const struct listing_source *source;
    struct pane_scene scene;
    const char *nothing;    /* says why there are no rows */
    const char *id_heading; /* or NULL where rows have no ids */
    struct listing_column columns[LISTING_COLUMNS_MAX];
    size_t column_count;
    bool regrouped;
    size_t sorted_by;
    bool reversed; /* numbers rise, or names fall */
    char search[LISTING_TEXT_SIZE];

    struct table rows;
    struct table lines; /* of uint32_t: the rows that show, in order */
    struct table folds; /* what the user has opened or closed */
    struct table siblings;
    uint64_t chosen; /* the selected row's identity; 0 selects whichever is first */
    bool chosen_is_gone;
    char chosen_name[LISTING_TEXT_SIZE];
    size_t line, column; /* the cursor */

    /* As last painted. */
    struct rect area;
    size_t first_line, first_column;
    int widths[LISTING_COLUMNS_MAX]; /* 0 for those out of sight */
};

struct listing listing_empty(const struct listing_source *source);
void listing_release(struct listing *listing);

void listing_add_column(struct listing *listing, struct listing_column column);
/* The new row is the last of listing.rows. */
int listing_add_row(struct listing *listing, struct listing_row row);
/* Whether a fill may leave out a row with this parent, name and id, since it would not show. */
bool listing_would_hide(struct listing *listing, uint32_t parent, const char *name, uint64_t id);

static inline struct listing_row *listing_row_at(const struct listing *listing, size_t position) {
    return table_at(&listing->rows, position);
}

static inline struct listing_row *listing_row_on(const struct listing *listing, size_t line) {
    return listing_row_at(listing, *(const uint32_t *)table_at(&listing->lines, line));
}

/* NULL when there is none. */
const struct listing_row *listing_selected(const struct listing *listing);

int listing_update(void *pane, const struct pane_scene *scene, unsigned changes);
void listing_paint(void *pane, struct canvas *canvas, struct rect area);
int listing_act(void *pane, enum action action);
int listing_click(void *pane, int x, int y);
int listing_search(void *pane, const char *text);
void listing_explain(void *pane, struct reason *sentence);

/* In the initialiser of a struct pane_type. */
#define LISTING_PANE                                                                                         \
    .update = listing_update, .paint = listing_paint, .act = listing_act, .click = listing_click,            \
    .search = listing_search, .explain = listing_explain
