#include "tui/screens/prompt.h"

#include <string.h>
#include <wctype.h>

bool prompt_edit(struct prompt *prompt, int key) {
    size_t before = strlen(prompt->text);
    size_t length = before;

    prompt->complaint = NULL;
    if (key == INPUT_CONTROL_U) {
        length = 0;
    } else if (key == INPUT_BACKSPACE) {
        /* The later bytes of a UTF-8 character go with its first. */
        while (length > 0 && (prompt->text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key < INPUT_BACK_TAB && iswprint((wint_t)key)) {
        if (length + MB_LEN_MAX < sizeof prompt->text)
            length += wcrtomb(prompt->text + length, (wchar_t)key, &(mbstate_t){ 0 });
        else
            prompt->complaint = "too long";
    }
    prompt->text[length] = '\0';
    return length != before;
}

static const char *question(enum action action) {
    switch (action) {
    case ACTION_FILTER_CGROUP:
        return " Cgroup path or glob: ";
    case ACTION_FILTER_PROCESS:
        return " PID: ";
    case ACTION_PICK_METRIC:
        return " Type to find a metric: ";
    default:
        return " Search: ";
    }
}

void prompt_paint(struct pen pen, const struct prompt *prompt) {
    const char *hint = prompt->complaint ? prompt->complaint : "Enter applies, Esc cancels";

    pen_text(&pen, STYLE_HEADING, question(prompt->action));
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
