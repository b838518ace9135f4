#include "tui/screens/rescue.h"

#include <signal.h>
#include <stdbool.h>
#include <termios.h>

#include "lib/base/cleanup.h"

static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT, SIGTRAP, SIGSYS,
                                     SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGPWR,  SIGVTALRM };
static struct sigaction previous_actions[ARRAY_SIZE(fatal_signals)];
static stack_t previous_stack;
static char spare_stack[64 << 10]; /* for when the real one has overflowed */
static struct termios modes;
static char farewell[256];
static size_t farewell_size;

static void restore_actions(void) {
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &previous_actions[i], NULL);
}

/* The signal then does what it would have done, so the exit status and the core dump stay true. */
static void rescue(int signal_number) {
    /* In the background, as after Ctrl-Z, the terminal is the shell's again. */
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    if (owner < 0 || owner == getpgrp()) {
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        (void)!write(STDOUT_FILENO, farewell, farewell_size);
    }
    restore_actions();
    raise(signal_number);
}

void rescue_arm(void) {
    const struct sigaction action = { .sa_handler = rescue, .sa_flags = SA_ONSTACK };

    farewell_size = 0;
    tcgetattr(STDIN_FILENO, &modes);
    sigaltstack(&(stack_t){ .ss_sp = spare_stack, .ss_size = sizeof spare_stack }, &previous_stack);
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &previous_actions[i]);
        if (previous_actions[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

int rescue_add_byte(int byte) {
    if (farewell_size < sizeof farewell)
        farewell[farewell_size++] = (char)byte;
    return byte;
}

void rescue_disarm(void) {
    restore_actions();
    sigaltstack(&previous_stack, NULL);
}
