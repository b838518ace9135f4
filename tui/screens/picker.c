#include "tui/screens/picker.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    NAME_WIDTH = 22,
    UNIT_WIDTH = 4,
};

/* From the best to the worst. */
enum match {
    MATCH_WHOLE_NAME,
    MATCH_NAME,
    MATCH_DESCRIPTION,
    MATCH_UNMEASURED,
    MATCH_NONE,
};

struct picker picker_empty(void) {
    return (struct picker){ .matches = ARRAY_OF(size_t) };
}

void picker_release(struct picker *picker) {
    table_release(&picker->matches);
}

static enum match match_of(const struct metric *metric, const char *text) {
    bool in_name = strcasestr(metric->name, text);

    if (strcasecmp(metric->name, text) == 0)
        return MATCH_WHOLE_NAME;
    if (!in_name && !strcasestr(metric->help, text))
        return MATCH_NONE;
    return metric->missing ? MATCH_UNMEASURED : in_name ? MATCH_NAME : MATCH_DESCRIPTION;
}

int picker_search(struct picker *picker, const struct model *model, const char *text) {
    char copy[PATH_MAX];
    int r = 0;

    snprintf(copy, sizeof copy, "%s", text);
    text = text_trim(copy);
    table_truncate(&picker->matches, 0);
    picker->selected = picker->first_shown = 0;
    for (enum match match = 0; match < MATCH_NONE; match++) {
        for (size_t i = 0; r >= 0 && i < model->probes.count; i++) {
            const struct probe *probe = table_at(&model->probes, i);
            if (match_of(&probe->metric, text) != match)
                continue;
            if (probe == model->chosen && !*text)
                picker->selected = picker->matches.count;
            r = table_extend(&picker->matches, &i, 1);
        }
    }
    return r;
}

bool picker_move(struct picker *picker, struct input input) {
    long count = (long)picker->matches.count;
    long row = (long)picker->selected;
    long clicked = (long)picker->first_shown + input.y - picker->rows.y;
    bool is_on_row =
        input.key == INPUT_CLICK && rect_holds(picker->rows, input.x, input.y) && clicked < count;

    if (is_on_row)
        row = clicked;
    else if (input.key == INPUT_UP || input.key == INPUT_BACK_TAB)
        row--;
    else if (input.key == INPUT_DOWN || input.key == INPUT_TAB)
        row++;
    else if (input.key == INPUT_PAGE_UP || input.key == INPUT_PAGE_DOWN)
        row += input.key == INPUT_PAGE_UP ? -picker->rows.height : picker->rows.height;
    else if (input.key == INPUT_HOME || input.key == INPUT_END)
        row = input.key == INPUT_HOME ? 0 : count;
    picker->selected = (size_t)MAX(0, MIN(row, count - 1));
    return is_on_row;
}

static const struct probe *probe_at(const struct picker *picker, const struct model *model, size_t row) {
    return row < picker->matches.count ? table_at(&model->probes, *(size_t *)table_at(&picker->matches, row))
                                       : NULL;
}

const struct probe *picker_selected(const struct picker *picker, const struct model *model) {
    return probe_at(picker, model, picker->selected);
}

static void paint_row(struct pen pen, const struct probe *probe, struct value value, bool selected) {
    const struct metric *metric = &probe->metric;
    struct pen name = pen_take(&pen, NAME_WIDTH);
    struct pen number = pen_take(&pen, VALUE_WIDTH + 1);
    char text[VALUE_TEXT_SIZE];
    char unit_text[UNIT_TEXT_SIZE];

    pen_format(&name,
               selected          ? STYLE_SELECTED
               : metric->missing ? STYLE_FAINT
                                 : STYLE_ACCENT,
               " %s", metric->name);
    if (selected)
        pen_fill(&name, STYLE_SELECTED, L' ', ' ');
    pen_right(&number, value_present(value) ? STYLE_STRONG : STYLE_FAINT,
              scale_format(&probe->scale, value, text));
    struct pen unit = pen_take(&pen, UNIT_WIDTH);
    if (value_present(value))
        pen_text(&unit, STYLE_FAINT, probe_unit(probe, unit_text));
    pen_format(&pen, metric->missing ? STYLE_FAINT : STYLE_PLAIN, " %s", metric->help);
}

void picker_paint(struct picker *picker, struct canvas *canvas, struct rect area, const struct model *model,
                  const struct place *place) {
    struct pen pen = pen_at(canvas, rect_take_top(&area, area.height > 1), 0);
    size_t height = (size_t)area.height;
    char title[PLACE_TITLE_SIZE];

    place_title(&model->places, place, 0, title);
    pen_format(&pen, STYLE_HEADING, " %-*s%*s%*s MEANING (%zu of %zu); values of %s", NAME_WIDTH - 1,
               "COLOUR THE MAP BY", VALUE_WIDTH + 1, "VALUE ", UNIT_WIDTH, "", picker->matches.count,
               model->probes.count, title);
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
    picker->rows = area;
    picker->first_shown = MIN(picker->first_shown, picker->selected);
    if (height > 0 && picker->selected >= picker->first_shown + height)
        picker->first_shown = picker->selected + 1 - height;
    for (size_t line = 0, row = picker->first_shown; line < height && row < picker->matches.count;
         line++, row++) {
        const struct probe *probe = probe_at(picker, model, row);
        paint_row(pen_at(canvas, area, (int)line), probe, model_read(model, probe, place).value,
                  row == picker->selected);
    }
    pen = pen_at(canvas, area, 0);
    if (picker->matches.count == 0)
        pen_text(&pen, STYLE_FAINT, " No metric has that in its name or meaning.");
}
