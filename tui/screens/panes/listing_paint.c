/* Paints a listing: the columns that fit, and the lines around the cursor. */
#include <inttypes.h>
#include <sys/param.h>

#include "lib/query/cgroup_label.h"
#include "tui/screens/panes/listing.h"

enum {
    ID_WIDTH = 8,
    NUMBER_WIDTH = 8, /* a space, six characters and the quality's mark */
    NAME_WIDTH_MIN = 10,
    WARNING_LEVEL = HEAT_LEVELS / 2,
};

static int least_width(const struct listing_column *column, const struct canvas *canvas) {
    return column->is_text ? column->width
                           : MAX(NUMBER_WIDTH, canvas_text_width(canvas, column->heading) + 2);
}

/* Columns show whole or not at all, so that no number is ever cut. Returns the room left. */
static int take_columns(struct listing *listing, const struct canvas *canvas, int room) {
    bool fits = true;

    listing->widths[0] = MIN(room, listing->columns[0].width);
    room -= listing->widths[0];
    for (size_t i = 1; i < listing->column_count; i++) {
        int width = i < listing->first_column ? 0 : least_width(&listing->columns[i], canvas);
        if (i == listing->first_column && width > room &&
            listing->widths[0] + room - width >= NAME_WIDTH_MIN) {
            listing->widths[0] -= width - room;
            room = width;
        }
        fits &= width <= room;
        listing->widths[i] = fits ? width : 0;
        room -= listing->widths[i];
    }
    return room;
}

static void lay_out_columns(struct listing *listing, const struct canvas *canvas, int width) {
    int room = 0;

    /* The last cell of a line is for the sign that more columns follow. */
    for (listing->first_column = 1;; listing->first_column++) {
        room = take_columns(listing, canvas, width - 1);
        if (listing->first_column >= listing->column || listing->widths[listing->column] > 0)
            break;
    }
    for (int before = 0; room != before;) {
        before = room;
        for (size_t i = 0; i < listing->column_count && room > 0; i++)
            if (listing->widths[i] > 0 && listing->widths[i] < listing->columns[i].width_max) {
                listing->widths[i]++;
                room--;
            }
    }
}

static void scroll_to_cursor(struct listing *listing, size_t height) {
    size_t count = listing->lines.count;

    listing->line = MIN(listing->line, count ? count - 1 : 0);
    listing->first_line = MIN(listing->first_line, count > height ? count - height : 0);
    listing->first_line = MIN(listing->first_line, listing->line);
    if (height > 0 && listing->line >= listing->first_line + height)
        listing->first_line = listing->line - height + 1;
}

static void pad(struct pen *pen, enum style style, int width) {
    struct pen part = pen_take(pen, width);
    pen_fill(&part, style, L' ', ' ');
}

static void put_sort_sign(struct pen *pen, const struct listing *listing, size_t column) {
    if (column != listing->sorted_by)
        pad(pen, STYLE_HEADING, 1);
    else if (listing->reversed == (column == 0))
        pen_symbol(pen, STYLE_HEADING, L'↓', 'v');
    else
        pen_symbol(pen, STYLE_HEADING, L'↑', '^');
}

static bool shows_ids(const struct listing *listing) {
    return listing->id_heading && listing->widths[0] >= ID_WIDTH + NAME_WIDTH_MIN;
}

static void paint_name_heading(struct pen pen, const struct listing *listing) {
    char place[64];
    int length = snprintf(place, sizeof place, " %zu/%zu", listing->line + 1, listing->lines.count);

    if (shows_ids(listing))
        pen_format(&pen, STYLE_HEADING, "%*s ", ID_WIDTH - 1, listing->id_heading);
    pen_text(&pen, STYLE_HEADING, listing->columns[0].heading);
    put_sort_sign(&pen, listing, 0);
    if (listing->lines.count >= (size_t)listing->area.height && length <= pen_room(&pen))
        pen_text(&pen, STYLE_HEADING, place);
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
}

static void paint_heading(struct pen pen, const struct listing *listing) {
    paint_name_heading(pen_take(&pen, listing->widths[0]), listing);
    for (size_t i = 1; i < listing->column_count; i++) {
        const struct listing_column *column = &listing->columns[i];
        struct pen cell = pen_take(&pen, listing->widths[i]);
        if (listing->widths[i] == 0)
            continue;
        if (i > 1 && i == listing->first_column)
            pen_symbol(&cell, STYLE_HEADING, L'‹', '<');
        else
            pad(&cell, STYLE_HEADING, 1);
        if (!column->is_text)
            pad(&cell, STYLE_HEADING, pen_room(&cell) - 1 - canvas_text_width(pen.canvas, column->heading));
        pen_text(&cell, STYLE_HEADING, column->heading);
        put_sort_sign(&cell, listing, i);
        pen_fill(&cell, STYLE_HEADING, L' ', ' ');
    }
    pad(&pen, STYLE_HEADING, pen_room(&pen) - 1);
    if (listing->widths[listing->column_count - 1] == 0)
        pen_symbol(&pen, STYLE_HEADING, L'›', '>');
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
}

/* A row without an id is a cgroup: its path, or in a tree the leaf of the path in its alias. */
static const char *shown_name(const struct listing_row *row, char out[CGROUP_LABEL_SIZE]) {
    if (!*row->name)
        return "of which";
    if (row->id || !row->alias)
        return row->id ? row->name : cgroup_short_path(row->name, out, CGROUP_LABEL_SIZE);
    const char *label = cgroup_label_of_leaf(row->alias, out);
    return *label ? label : row->name;
}

static void paint_name(struct pen pen, const struct listing *listing, const struct listing_row *row,
                       bool selected) {
    enum style style = selected ? STYLE_SELECTED : STYLE_PLAIN;
    enum style faint = selected ? STYLE_SELECTED : STYLE_FAINT;
    char label[CGROUP_LABEL_SIZE];

    if (shows_ids(listing) && row->id)
        pen_format(&pen, row->depth ? faint : style, "%*" PRIu64 " ", ID_WIDTH - 1, row->id);
    else if (shows_ids(listing))
        pad(&pen, style, ID_WIDTH);
    pad(&pen, style, MIN(2 * (int)row->depth, pen_room(&pen) - NAME_WIDTH_MIN));
    if (row->has_children)
        pen_symbol(&pen, selected ? style : STYLE_ACCENT, row->is_open ? L'▾' : L'▸',
                   row->is_open ? '-' : '+');
    else if (!*row->name)
        pen_symbol(&pen, faint, row->next_sibling == LISTING_NO_ROW ? L'└' : L'├', '|');
    else
        pad(&pen, style, 1);
    pad(&pen, style, 1);
    pen_name(&pen, row->matches && *row->name ? style : faint, shown_name(row, label));
    pen_fill(&pen, style, L' ', ' ');
}

static enum style number_style(const struct listing_column *column, struct value value) {
    if (!value_present(value) || value.number == 0)
        return STYLE_FAINT;
    return column->warns && scale_level(&column->scale, value.number) >= WARNING_LEVEL ? STYLE_WARNING
                                                                                       : STYLE_PLAIN;
}

static void paint_cell(struct pen pen, struct listing *listing, const struct listing_row *row, size_t index,
                       bool selected) {
    const struct listing_column *column = &listing->columns[index];
    /* The cursor's cell is a hole in the bar that marks its row. */
    enum style style = !selected ? STYLE_PLAIN : index == listing->column ? STYLE_ACCENT : STYLE_SELECTED;
    char buffer[LISTING_TEXT_SIZE];

    if (column->is_text) {
        pad(&pen, style, 1);
        const char *text = listing->source->text(listing, row, index, pen_room(&pen), buffer);
        pen_name(&pen, text || selected ? style : STYLE_FAINT, text ? text : "-");
        pen_fill(&pen, style, L' ', ' ');
    } else {
        struct value value = listing->source->value(listing, row, index);
        pen_format(&pen, selected ? style : number_style(column, value), "%*s", pen_room(&pen),
                   scale_format(&column->scale, value, buffer));
    }
}

static void paint_line(struct pen pen, struct listing *listing, const struct listing_row *row) {
    bool selected = row == listing_selected(listing);

    paint_name(pen_take(&pen, listing->widths[0]), listing, row, selected);
    for (size_t i = 1; i < listing->column_count; i++)
        if (listing->widths[i] > 0)
            paint_cell(pen_take(&pen, listing->widths[i]), listing, row, i, selected);
    if (selected)
        pen_fill(&pen, STYLE_SELECTED, L' ', ' ');
}

static void paint_why_empty(struct pen pen, const struct listing *listing) {
    const struct moment *moment = listing->scene.moment;

    if (!moment->frame)
        pen_text(&pen, STYLE_FAINT,
                 moment->wall_end_ns ? "Nothing was measured at this time."
                                     : "Measuring the first interval...");
    else if (listing->rows.count > 0)
        pen_format(&pen, STYLE_FAINT, "No name holds '%s'.", listing->search);
    else
        pen_text(&pen, STYLE_FAINT, listing->nothing);
}

void listing_paint(void *pane, struct canvas *canvas, struct rect area) {
    struct listing *listing = pane;

    listing->area = area;
    if (area.width <= 0 || area.height <= 0)
        return;
    size_t height = (size_t)area.height - 1;
    lay_out_columns(listing, canvas, area.width);
    scroll_to_cursor(listing, height);
    paint_heading(pen_at(canvas, area, 0), listing);
    for (size_t i = 0; i < height && listing->first_line + i < listing->lines.count; i++)
        paint_line(pen_at(canvas, area, (int)i + 1), listing,
                   listing_row_on(listing, listing->first_line + i));
    if (listing->lines.count == 0)
        paint_why_empty(pen_at(canvas, area, 1), listing);
}
