#include "tui/screens/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termcap.h>

#include "lib/base/time.h"
#include "tui/output/units.h"
#include "tui/screens/rescue.h"
#include "tui/screens/terminal_escape.h"

enum {
    ESCAPE_DELAY_MS = 50
};

static const int taken_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT };
static volatile sig_atomic_t asked_to_leave, asked_to_suspend, continued;

struct terminal {
    SCREEN *curses;
    WINDOW *window;
    bool has_mouse;
    attr_t attributes[STYLE_COUNT];
    short pairs[STYLE_COUNT];
    sigset_t previous_mask;
    struct sigaction previous_actions[ARRAY_SIZE(taken_signals)];
};

/* The terminal's own ink or paper. Black is not in the palette. */
enum {
    OWN = 0,
    BRIGHT = 8
};

/*
 * Heat runs from blue to orange, the axis that red-green blindness leaves, in middle tones that show on
 * black and on white. The attributes alone must tell the styles apart, for terminals without colour.
 */
static const struct look {
    attr_t attributes;
    short of_256;
    short paper_of_256; /* stands in for A_REVERSE */
    short of_16;        /* a terminal with 8 leaves out BRIGHT */
} looks[STYLE_COUNT] = {
    [STYLE_STRONG] = { A_BOLD, OWN, OWN, OWN },
    [STYLE_FAINT] = { A_DIM, 244, OWN, OWN },
    [STYLE_HEADING] = { A_REVERSE, 255, 239, OWN },
    [STYLE_WARNING] = { A_NORMAL, 166, OWN, COLOR_YELLOW },
    [STYLE_ALERT] = { A_REVERSE | A_BOLD, 231, 160, COLOR_RED },
    [STYLE_ACCENT] = { A_BOLD, 32, OWN, COLOR_CYAN },
    [STYLE_SELECTED] = { A_REVERSE | A_BOLD, 231, 25, COLOR_CYAN },
    [STYLE_HEAT] = { A_NORMAL, 60, OWN, BRIGHT + COLOR_BLUE },
    { A_NORMAL, 27, OWN, BRIGHT + COLOR_BLUE },
    { A_NORMAL, 33, OWN, COLOR_CYAN },
    { A_NORMAL, 30, OWN, COLOR_CYAN },
    { A_NORMAL, 100, OWN, COLOR_YELLOW },
    { A_NORMAL, 136, OWN, COLOR_YELLOW },
    { A_NORMAL, 166, OWN, COLOR_RED },
    { A_NORMAL, 196, OWN, BRIGHT + COLOR_RED },
};

static void note_signal(int signal_number) {
    if (signal_number == SIGTSTP)
        asked_to_suspend = true;
    else if (signal_number == SIGCONT)
        continued = true;
    else
        asked_to_leave = true;
}

/* Signals arrive only inside terminal_wait(), so none is missed and none interrupts a half-sent screen.
 * ncurses handles SIGWINCH itself. */
static void take_signals(struct terminal *terminal) {
    sigset_t held;

    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    asked_to_leave = asked_to_suspend = continued = false;
    for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++) {
        sigaddset(&held, taken_signals[i]);
        sigaction(taken_signals[i], &(struct sigaction){ .sa_handler = note_signal },
                  &terminal->previous_actions[i]);
    }
    sigprocmask(SIG_BLOCK, &held, &terminal->previous_mask);
}

static void choose_looks(struct terminal *terminal) {
    const char *no_color = getenv("NO_COLOR");
    bool coloured =
        !(no_color && *no_color) && has_colors() && start_color() == OK && use_default_colors() == OK;

    for (int style = 0; style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        terminal->attributes[style] = look->attributes;
        /* A direct-colour terminal has more than 256, and reads numbers above 7 as RGB. */
        bool rich = COLORS == 256;
        int ink = rich ? look->of_256 : COLORS == 16 ? look->of_16 : look->of_16 % BRIGHT;
        int paper = rich && look->paper_of_256 != OWN ? look->paper_of_256 : -1;
        if (!coloured || ink == OWN || init_extended_pair(style, ink, paper) != OK)
            continue;
        terminal->pairs[style] = (short)style;
        terminal->attributes[style] &= ~(paper < 0 ? A_DIM : A_REVERSE);
    }
}

static void switch_mouse(const struct terminal *terminal, const char *sequence) {
    if (terminal->has_mouse)
        (void)!write(STDOUT_FILENO, sequence, strlen(sequence));
}

/* After a suspension the terminal may be the shell's, and touching it would stop us again. */
static void give_back(const struct terminal *terminal) {
    if (isendwin())
        return;
    switch_mouse(terminal, MOUSE_OFF);
    endwin();
}

/* Also after SIGSTOP, when a shell has had the terminal without our knowing. */
static void take_again(const struct terminal *terminal) {
    reset_prog_mode();
    clearok(curscr, true);
    doupdate();
    keypad(terminal->window, true);
    switch_mouse(terminal, MOUSE_ON);
}

static bool is_in_background(void) {
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    return owner > 0 && owner != getpgrp();
}

/* ncurses would do this too, but then `kill %1` could not end the stopped program. */
static void suspend(const struct terminal *terminal) {
    struct sigaction ours;
    sigset_t held;

    give_back(terminal);
    sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
    sigprocmask(SIG_SETMASK, &terminal->previous_mask, &held);
    raise(SIGTSTP);
    while (!asked_to_leave && is_in_background())
        raise(SIGSTOP);
    sigprocmask(SIG_SETMASK, &held, NULL);
    sigaction(SIGTSTP, &ours, NULL);
    continued = true;
}

/* What endwin() would send, which a signal handler must not call. */
static void prepare_rescue(bool has_mouse) {
    static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

    if (has_mouse)
        tputs(MOUSE_OFF, 1, rescue_add_byte);
    for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
        tputs(tigetstr(capabilities[i]), 1, rescue_add_byte);
}

bool terminal_shows_unicode(void) {
    const char *name = getenv("TERM");

    /* The kernel's console speaks UTF-8, but its fonts lack the bars. */
    return terminal_text_target() == TEXT_TERMINAL && !(name && strcmp(name, "linux") == 0);
}

int terminal_open(struct terminal **ret) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return log_error(-ENOTTY, "The dashboard needs a terminal for input and output; use `topotop stat`");
    CLEANUP(terminal_closep) struct terminal *terminal = calloc(1, sizeof *terminal);
    if (!terminal)
        return log_errno(-ENOMEM, "Cannot open the terminal");

    take_signals(terminal);
    rescue_arm();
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
    /* ncurses would decode only the form that terminfo names, which for tmux and screen is the old one. */
    terminal->has_mouse = tigetstr("kmous") != NULL;
    keyok(KEY_MOUSE, false);
    prepare_rescue(terminal->has_mouse);
    switch_mouse(terminal, MOUSE_ON);
    *ret = TAKE(terminal);
    return 0;
}

void terminal_close(struct terminal *terminal) {
    if (!terminal)
        return;
    if (terminal->curses) {
        give_back(terminal);
        delscreen(terminal->curses);
    }
    rescue_disarm();
    sigprocmask(SIG_SETMASK, &terminal->previous_mask, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++)
        sigaction(taken_signals[i], &terminal->previous_actions[i], NULL);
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
    if (asked_to_suspend && !asked_to_leave)
        suspend(terminal);
    if (continued && !asked_to_leave)
        take_again(terminal);
    asked_to_suspend = continued = false;
    return !asked_to_leave && !(watched[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static int function_key(wint_t code) {
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        { KEY_BTAB, INPUT_BACK_TAB }, { KEY_ENTER, INPUT_ENTER },   { KEY_BACKSPACE, INPUT_BACKSPACE },
        { KEY_UP, INPUT_UP },         { KEY_DOWN, INPUT_DOWN },     { KEY_LEFT, INPUT_LEFT },
        { KEY_RIGHT, INPUT_RIGHT },   { KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
        { KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
    };

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return INPUT_OTHER;
}

static int next_byte(void *window) {
    wtimeout(window, ESCAPE_DELAY_MS);
    int byte = wgetch(window);
    wtimeout(window, 0);
    return byte;
}

/* After an Esc: ncurses has already waited for what belongs to it. */
static bool starts_sequence(WINDOW *window) {
    int byte = wgetch(window);

    if (byte != '[' && byte != ERR)
        ungetch(byte);
    return byte == '[';
}

bool terminal_read_input(struct terminal *terminal, struct input *ret) {
    wint_t code = 0;

    for (int kind; (kind = wget_wch(terminal->window, &code)) != ERR;) {
        if (kind == KEY_CODE_YES && code == KEY_RESIZE)
            continue;
        if (kind == KEY_CODE_YES)
            *ret = (struct input){ .key = function_key(code) };
        else if (code != INPUT_ESCAPE || !starts_sequence(terminal->window))
            *ret = (struct input){ .key = code == '\b' ? INPUT_BACKSPACE : (int)code };
        else if (!escape_decode(next_byte, terminal->window, ret))
            continue;
        return true;
    }
    return false;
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
