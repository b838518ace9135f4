#include "tui/screens/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "lib/base/time.h"
#include "tui/screens/keys.h"

enum {
    ESCAPE_DELAY_MS = 50
};

static const int leaving_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t asked_to_leave;

struct terminal {
    SCREEN *curses;
    WINDOW *window;
    attr_t attributes[STYLE_COUNT];
    short pairs[STYLE_COUNT];
    sigset_t previous_mask;
    struct sigaction previous_actions[ARRAY_SIZE(leaving_signals)];
};

/* Heat runs from blue to orange and red, without green, in tones that show on dark and light grounds. */
static const struct {
    attr_t attributes;
    short of_256; /* 0 for the terminal's own colour */
    short of_8;
} looks[STYLE_COUNT] = {
    [STYLE_STRONG] = { A_BOLD, 0, 0 },
    [STYLE_FAINT] = { A_DIM, 0, 0 },
    [STYLE_HEADING] = { A_REVERSE, 0, 0 },
    [STYLE_WARNING] = { A_NORMAL, 172, COLOR_YELLOW },
    [STYLE_ALERT] = { A_REVERSE | A_BOLD, 160, COLOR_RED },
    [STYLE_ACCENT] = { A_BOLD, 32, COLOR_CYAN },
    [STYLE_SELECTED] = { A_REVERSE | A_BOLD, 32, COLOR_CYAN },
    [STYLE_HEAT] = { A_NORMAL, 67, COLOR_BLUE },
    { A_NORMAL, 33, COLOR_BLUE },
    { A_NORMAL, 39, COLOR_CYAN },
    { A_NORMAL, 38, COLOR_CYAN },
    { A_NORMAL, 178, COLOR_YELLOW },
    { A_NORMAL, 214, COLOR_YELLOW },
    { A_NORMAL, 208, COLOR_RED },
    { A_NORMAL, 196, COLOR_RED },
};

static void ask_to_leave(int signal_number) {
    (void)signal_number;
    asked_to_leave = true;
}

/* Signals arrive only inside terminal_wait(), so none is missed and none interrupts a half-sent screen.
 * ncurses handles SIGWINCH and SIGTSTP itself. */
static void take_signals(struct terminal *terminal) {
    sigset_t held;

    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    sigaddset(&held, SIGTSTP);
    asked_to_leave = false;
    for (size_t i = 0; i < ARRAY_SIZE(leaving_signals); i++) {
        sigaddset(&held, leaving_signals[i]);
        sigaction(leaving_signals[i], &(struct sigaction){ .sa_handler = ask_to_leave },
                  &terminal->previous_actions[i]);
    }
    sigprocmask(SIG_BLOCK, &held, &terminal->previous_mask);
}

static void choose_looks(struct terminal *terminal) {
    const char *no_color = getenv("NO_COLOR");
    bool coloured =
        !(no_color && *no_color) && has_colors() && start_color() == OK && use_default_colors() == OK;

    for (int style = 0; style < STYLE_COUNT; style++) {
        terminal->attributes[style] = looks[style].attributes;
        /* A direct-colour terminal reads numbers above 7 as RGB. */
        const short *colour = COLORS == 256 ? &looks[style].of_256 : &looks[style].of_8;
        if (coloured && *colour && init_pair((short)style, *colour, -1) == OK)
            terminal->pairs[style] = (short)style;
    }
}

int terminal_open(struct terminal **ret) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return log_error(-ENOTTY, "The dashboard needs a terminal for input and output; use `topotop stat`");
    CLEANUP(terminal_closep) struct terminal *terminal = calloc(1, sizeof *terminal);
    if (!terminal)
        return log_errno(-ENOMEM, "Cannot open the terminal");

    take_signals(terminal);
    terminal->curses = newterm(NULL, stdout, stdin);
    if (!terminal->curses || !tigetstr("cup")) {
        const char *name = getenv("TERM");
        terminal_close(TAKE(terminal));
        return log_error(-ENOTTY,
                         "Cannot draw on a terminal of type \"%s\"; try TERM=xterm, or `topotop stat`",
                         name ? name : "");
    }
    terminal->window = stdscr;
    cbreak();
    noecho();
    curs_set(0);
    keypad(terminal->window, true);
    nodelay(terminal->window, true);
    leaveok(terminal->window, true);
    set_escdelay(ESCAPE_DELAY_MS);
    choose_looks(terminal);
    *ret = TAKE(terminal);
    return 0;
}

void terminal_close(struct terminal *terminal) {
    if (!terminal)
        return;
    if (terminal->curses) {
        endwin();
        /* Its handler would outlive the screen that it redraws. */
        signal(SIGTSTP, SIG_DFL);
        delscreen(terminal->curses);
    }
    sigprocmask(SIG_SETMASK, &terminal->previous_mask, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(leaving_signals); i++)
        sigaction(leaving_signals[i], &terminal->previous_actions[i], NULL);
    free(terminal);
}

int terminal_wait(struct terminal *terminal, int fd, uint64_t deadline_ns) {
    struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLIN }, { .fd = fd, .events = POLLIN } };
    uint64_t left_ns = saturating_sub(deadline_ns, clock_ns(CLOCK_MONOTONIC));
    struct timespec left = { .tv_sec = (time_t)(left_ns / NS_PER_S), .tv_nsec = (long)(left_ns % NS_PER_S) };

    if (ppoll(watched, ARRAY_SIZE(watched), deadline_ns == UINT64_MAX ? NULL : &left,
              &terminal->previous_mask) < 0 &&
        errno != EINTR)
        return -errno;
    return !asked_to_leave && !(watched[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static int function_key(wint_t code) {
    switch (code) {
    case KEY_BTAB:
        return INPUT_BACK_TAB;
    case KEY_ENTER:
        return INPUT_ENTER;
    case KEY_BACKSPACE:
        return INPUT_BACKSPACE;
    default:
        return INPUT_OTHER;
    }
}

bool terminal_read_key(struct terminal *terminal, int *ret_key) {
    wint_t code = 0;
    int kind = 0;

    do
        kind = wget_wch(terminal->window, &code);
    while (kind == KEY_CODE_YES && code == KEY_RESIZE);
    if (kind == ERR)
        return false;
    *ret_key = kind == KEY_CODE_YES ? function_key(code) : code == '\b' ? INPUT_BACKSPACE : (int)code;
    return true;
}

int terminal_prepare(const struct terminal *terminal, struct canvas *canvas) {
    return canvas_reset(canvas, getmaxx(terminal->window), getmaxy(terminal->window));
}

void terminal_present(struct terminal *terminal, const struct canvas *canvas, bool afresh) {
    werase(terminal->window);
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++) {
            const struct cell *cell = canvas_at(canvas, x, y);
            if (cell->character == 0 || cell->character == CELL_COVERED)
                continue;
            cchar_t character;
            setcchar(&character, (wchar_t[]){ cell->character, 0 }, terminal->attributes[cell->style],
                     terminal->pairs[cell->style], NULL);
            mvwadd_wch(terminal->window, y, x, &character);
        }
    }
    if (afresh)
        clearok(terminal->window, true);
    wrefresh(terminal->window);
}
