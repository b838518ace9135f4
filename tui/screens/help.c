#include "tui/screens/help.h"

#include <string.h>

#include "tui/screens/header.h"

enum {
    TERM_WIDTH = 11
};

static const struct {
    const char *term;
    const char *meaning;
} glossary[] = {
    { "RUN, WAIT", "Time on a CPU, and time ready but kept off one; 100% is one CPU" },
    { "MAX WAIT", "The longest single wait.  IPC: instructions per cycle" },
    { "~  *  ?", "After a number: estimated, scaled up from part of the time, stale" },
    { "-  x  off", "Not measured, or outside the filter; an offline CPU" },
    { "(P) (E)", "Performance and efficiency cores; of more kinds, (k0) is the slowest" },
};

static void put_entry(struct pen pen, const char *term, const char *meaning) {
    struct pen field = pen_take(&pen, TERM_WIDTH);
    pen_text(&field, STYLE_STRONG, term);
    pen_text(&pen, STYLE_PLAIN, meaning);
}

/* Breaks at spaces, and returns the next free line. */
static int paint_paragraph(struct canvas *canvas, struct rect area, int line, char *text) {
    struct pen pen = pen_at(canvas, area, line);
    char *rest = NULL;

    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (pen.x > area.x && canvas_text_width(canvas, word) > pen_room(&pen))
            pen = pen_at(canvas, area, ++line);
        pen_text(&pen, STYLE_WARNING, word);
        pen_skip(&pen, 1);
    }
    return line + 1;
}

static const enum action offered[] = { ACTION_QUIT,          ACTION_HELP,           ACTION_NEXT_METRIC,
                                       ACTION_FILTER_CGROUP, ACTION_FILTER_PROCESS, ACTION_CLEAR_FILTER,
                                       ACTION_PAUSE };

void help_paint(struct canvas *canvas, struct rect area, const struct screen *screen) {
    struct notes notes;
    int line = 0;

    for (size_t i = 0; i < ARRAY_SIZE(offered); i++)
        put_entry(pen_at(canvas, area, line++), binding_of(offered[i])->key_name,
                  binding_of(offered[i])->help);
    line++;
    for (size_t i = 0; i < ARRAY_SIZE(glossary); i++)
        put_entry(pen_at(canvas, area, line++), glossary[i].term, glossary[i].meaning);
    line++;
    header_notes(screen, &notes);
    for (size_t i = 0; i < notes.count; i++)
        line = paint_paragraph(canvas, area, line, notes.lines[i].text);
}

static void paint_prompt(struct pen pen, const struct prompt *prompt) {
    const char *hint = prompt->complaint ? prompt->complaint : "Enter applies, Esc cancels";

    pen_text(&pen, STYLE_HEADING,
             prompt->action == ACTION_FILTER_CGROUP ? " Cgroup path or glob: " : " PID: ");
    pen_skip(&pen, 1);
    int needed = canvas_text_width(pen.canvas, prompt->text);
    int hint_width = (int)strlen(hint) + 1;
    bool has_hint = prompt->complaint || needed + hint_width < pen_room(&pen);
    struct pen entry = pen_take(&pen, pen_room(&pen) - (has_hint ? hint_width : 0));
    struct pen typed = pen_take(&entry, needed < pen_room(&entry) ? needed : pen_room(&entry) - 1);

    pen_tail(&typed, STYLE_STRONG, prompt->text);
    pen_symbol(&entry, STYLE_STRONG, L'_', '_');
    if (has_hint)
        pen_right(&pen, prompt->complaint ? STYLE_WARNING : STYLE_FAINT, hint);
}

void help_paint_key_bar(struct pen pen, const struct screen *screen) {
    if (screen->helping) {
        pen_text(&pen, STYLE_HEADING, " Any key closes this help ");
        return;
    }
    if (screen->prompt.action != ACTION_NONE) {
        paint_prompt(pen, &screen->prompt);
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(offered); i++) {
        const struct binding *binding = binding_of(offered[i]);
        if ((int)(strlen(binding->key_name) + strlen(binding->label)) + 2 > pen_room(&pen))
            break;
        pen_format(&pen, STYLE_HEADING, " %s ", binding->key_name);
        pen_text(&pen, STYLE_PLAIN, binding->label);
        pen_skip(&pen, 1);
    }
}
