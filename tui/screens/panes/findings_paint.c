/* Paints the findings or phases on one axis of time, and below them the selected one in words. */
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"
#include "tui/screens/panes/findings.h"
#include "tui/screens/paragraph.h"
#include "tui/screens/time_axis.h"

enum {
    AMOUNT_WIDTH = 9,
    RULE_WIDTH = 17,
    WHERE_WIDTH = 10,
    BEGAN_WIDTH = 9,
    WIDTH_FOR_WHERE = 60,
    WIDTH_FOR_TIME = 76,
    SUBJECT_WIDTH_MAX = 48,
    ROWS_MIN = 2,
};

/* Those without room are left out. */
struct cells {
    struct pen amount, rule, subject, where, began, axis;
};

static struct cells cut_line(struct pen pen) {
    int width = pen_room(&pen);
    int where = width >= WIDTH_FOR_WHERE ? WHERE_WIDTH : 0;
    int began = width >= WIDTH_FOR_TIME ? BEGAN_WIDTH : 0;
    int rest = MAX(0, width - AMOUNT_WIDTH - RULE_WIDTH - where - began);
    struct cells cells;

    cells.amount = pen_take(&pen, AMOUNT_WIDTH);
    cells.rule = pen_take(&pen, RULE_WIDTH);
    cells.subject = pen_take(&pen, began ? MIN(rest * 3 / 5, SUBJECT_WIDTH_MAX) : rest);
    cells.where = pen_take(&pen, where);
    cells.began = pen_take(&pen, began);
    cells.axis = pen;
    return cells;
}

static void put_cell(struct pen pen, enum style style, const char *text) {
    struct pen field = pen_take(&pen, MAX(0, pen_room(&pen) - 1));

    if (pen_room(&field) > 0)
        pen_name(&field, style, text);
    pen_fill(&field, style, L' ', ' ');
    pen_fill(&pen, style, L' ', ' ');
}

static void put_amount(struct pen pen, enum style style, const char *text) {
    pen_format(&pen, style, "%*s ", AMOUNT_WIDTH - 1, text);
}

/* A phase's label takes the room of a finding's three names. */
static struct pen label_cell(const struct cells *cells) {
    struct pen pen = cells->rule;

    pen.end = cells->where.end;
    return pen;
}

static void paint_heading(struct pen pen, const struct findings_view *view) {
    struct cells cells = cut_line(pen);
    struct time_axis axis = time_axis_whole(view->scene.inquiry, pen_room(&cells.axis));
    size_t count = findings_row_count(view);
    char title[64];

    snprintf(title, sizeof title, "%s", view->lists_phases ? "PHASE" : "RULE");
    if (count > (size_t)view->rows.height)
        snprintf(title + strlen(title), sizeof title - strlen(title), " %zu/%zu",
                 findings_selected_row(view) + 1, count);
    put_amount(cells.amount, STYLE_HEADING, view->lists_phases ? "LASTED" : "LOST");
    put_cell(view->lists_phases ? label_cell(&cells) : cells.rule, STYLE_HEADING, title);
    if (!view->lists_phases) {
        put_cell(cells.subject, STYLE_HEADING, "SUBJECT");
        put_cell(cells.where, STYLE_HEADING, "WHERE");
    }
    put_cell(cells.began, STYLE_HEADING, "BEGAN");
    time_axis_fill(&cells.axis, &axis, 0, STYLE_HEADING, L'─', '-');
}

/* The clock at its start, and its stretch of the axis with the shown step marked. */
static void put_time(struct cells *cells, const struct findings_view *view, enum style style,
                     uint64_t wall_start_ns, uint64_t start_ns, uint64_t end_ns) {
    struct time_axis axis = time_axis_whole(view->scene.inquiry, pen_room(&cells->axis));
    struct timeline_position position = timeline_position(view->scene.timeline);
    int first = time_axis_column_at(&axis, start_ns);
    int last = MAX(first, time_axis_column_at(&axis, end_ns));
    int shown = time_axis_column(&axis, (int64_t)position.step);
    bool is_forgotten = end_ns <= position.oldest_ns;
    time_t start = (time_t)(wall_start_ns / NS_PER_S);
    char clock[BEGAN_WIDTH];
    struct tm local;

    bool has_clock = localtime_r(&start, &local) && strftime(clock, sizeof clock, "%H:%M:%S", &local) > 0;
    put_cell(cells->began, style, has_clock ? clock : "-");
    for (int column = 0; column < axis.width; column++) {
        bool lasts = column >= first && column <= last && !is_forgotten;
        if (column == shown)
            pen_symbol(&cells->axis, lasts ? STYLE_WARNING : STYLE_FAINT, lasts ? L'┿' : L'│',
                       lasts ? '#' : '|');
        else
            pen_symbol(&cells->axis, STYLE_WARNING, lasts ? L'━' : L' ', lasts ? '=' : ' ');
    }
}

static void paint_finding(struct pen pen, const struct findings_view *view, const struct finding *finding,
                          enum style style) {
    struct cells cells = cut_line(pen);
    const struct party *subject = &finding->subject;
    char amount[AMOUNT_TEXT_SIZE];
    char label[PARTY_LABEL_SIZE];

    put_amount(cells.amount, style,
               finding->lost_s > 0 ? amount_format(finding->lost_s, UNIT_SECONDS, amount) : "-");
    put_cell(cells.rule, style, finding->rule);
    put_cell(cells.subject, style,
             subject->level.kind == DIMENSION_CGROUP ? cgroup_short_path(subject->cgroup, label, sizeof label)
                                                     : party_label(subject, label, sizeof label));
    put_cell(cells.where, style,
             !finding->where.known               ? "-"
             : party_is_machine(&finding->where) ? "machine"
                                                 : party_label(&finding->where, label, sizeof label));
    put_time(&cells, view, style, finding->start_ns, finding->first_ns,
             finding->first_ns + (finding->end_ns - finding->start_ns));
}

static void paint_phase(struct pen pen, const struct findings_view *view, const struct phase *phase,
                        enum style style) {
    struct cells cells = cut_line(pen);
    char amount[AMOUNT_TEXT_SIZE];

    put_amount(cells.amount, style,
               amount_format(ns_to_seconds(phase->end_ns - phase->start_ns), UNIT_SECONDS, amount));
    put_cell(label_cell(&cells), style, phase->label);
    put_time(&cells, view, style, phase->wall_start_ns, phase->start_ns, phase->end_ns);
}

static void paint_unchecked(struct pen pen, const struct table *unchecked, enum style style) {
    struct reason names = { "" };

    TABLE_FOREACH(const struct unchecked, rule, unchecked) {
        size_t length = strlen(names.text);
        snprintf(names.text + length, sizeof names.text - length, "%s%s", length ? ", " : "", rule->rule);
    }
    pen_format(&pen, style, "%zu not checked: %s", unchecked->count, names.text);
    pen_fill(&pen, style, L' ', ' ');
}

static void paint_row(struct pen pen, const struct findings_view *view, size_t row, bool is_selected) {
    const struct finding *finding = findings_finding_at(view, row);
    const struct phase *phase = findings_phase_at(view, row);
    bool is_past = finding && finding->ended && !timeline_position(view->scene.timeline).replay;
    enum style style = is_selected                       ? STYLE_SELECTED
                       : is_past || (!finding && !phase) ? STYLE_FAINT
                                                         : STYLE_PLAIN;

    if (finding)
        paint_finding(pen, view, finding, style);
    else if (phase)
        paint_phase(pen, view, phase, style);
    else
        paint_unchecked(pen, &view->scene.inquiry->unchecked, style);
}

/* These take the first line, which may lie above the area, and return the next free one. */

static int tell_finding(struct canvas *canvas, struct rect area, int line, const struct findings_view *view,
                        const struct finding *finding) {
    bool goes_on = !finding->ended && !timeline_position(view->scene.timeline).replay;
    char amounts[3][AMOUNT_TEXT_SIZE];
    struct reason facts;

    reason_set(&facts, 0, "%s %s. Severity %s, confidence %s.", goes_on ? "Going on for" : "Lasted",
               amount_format(ns_to_seconds(finding->end_ns - finding->start_ns), UNIT_SECONDS, amounts[0]),
               amount_format(finding->severity, UNIT_SHARE, amounts[1]),
               amount_format(finding->confidence, UNIT_SHARE, amounts[2]));
    line = paragraph_paint(canvas, area, line, STYLE_STRONG, finding->message);
    line = paragraph_paint(canvas, area, line, STYLE_ACCENT, finding->advice);
    return paragraph_paint(canvas, area, line, STYLE_FAINT, facts.text);
}

static int tell(struct canvas *canvas, struct rect area, int line, const struct findings_view *view) {
    size_t row = findings_selected_row(view);
    const struct finding *finding = findings_finding_at(view, row);
    const struct phase *phase = findings_phase_at(view, row);
    struct reason cause;

    if (finding)
        return tell_finding(canvas, area, line, view, finding);
    if (view->lists_phases)
        return phase ? paragraph_paint(canvas, area, line, STYLE_STRONG, phase->change) : line;
    TABLE_FOREACH(const struct unchecked, rule, &view->scene.inquiry->unchecked) {
        reason_set(&cause, 0, "%s: %s", rule->rule, rule->why);
        line = paragraph_paint(canvas, area, line, STYLE_PLAIN, cause.text);
    }
    return line;
}

/* It warns when it is cut, since half of a command may do something else. */
static void paint_text(struct canvas *canvas, struct rect area, struct findings_view *view, int lines) {
    struct pen hint = pen_at(canvas, rect_take_bottom(&area, lines > area.height && area.height > 1), 0);

    view->text_height = area.height;
    view->text_scroll = MAX(0, MIN(view->text_scroll, lines - area.height));
    tell(canvas, area, -view->text_scroll, view);
    if (pen_room(&hint) > 0)
        pen_format(&hint, STYLE_WARNING, "Only lines %d-%d of %d. Left and Right scroll; z makes room.",
                   view->text_scroll + 1, view->text_scroll + area.height, lines);
}

void findings_paint(void *pane, struct canvas *canvas, struct rect area) {
    struct findings_view *view = pane;
    const struct inquiry *inquiry = view->scene.inquiry;
    int count = (int)findings_row_count(view);
    int selected = (int)findings_selected_row(view);

    view->rows = (struct rect){ 0 };
    if (area.width <= 0 || area.height <= 0)
        return;
    bool is_empty = view->lists_phases ? count == 0 : inquiry->findings.count == 0;
    struct pen top = pen_at(canvas, rect_take_top(&area, is_empty || area.height > 1), 0);
    int lines = tell(canvas, (struct rect){ .width = area.width }, 0, view);
    /* Rows keep a third of the room, so that they do not jump with the length of the text. */
    view->rows =
        rect_take_top(&area, MIN(count, MAX(MAX(ROWS_MIN, area.height / 3), area.height - lines - 1)));
    if (is_empty)
        pen_text(&top, STYLE_STRONG,
                 !inquiry->explainer ? "Nothing has been read yet."
                 : inquiry_progress(inquiry) < 1 || !timeline_position(view->scene.timeline).replay
                     ? "No findings so far."
                     : "No findings.");
    else if (pen_room(&top) > 0)
        paint_heading(top, view);

    int first = MIN(MIN((int)view->first_row, selected), count - view->rows.height);
    view->first_row = (size_t)MAX(first, selected - MAX(1, view->rows.height) + 1);
    for (int i = 0; i < view->rows.height; i++)
        paint_row(pen_at(canvas, view->rows, i), view, view->first_row + (size_t)i,
                  (int)view->first_row + i == selected);
    rect_take_top(&area, area.height > lines);
    paint_text(canvas, area, view, lines);
}
