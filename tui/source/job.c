#include "tui/source/job.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/cleanup.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

/* The shell's conventions. */
enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct inherited_signals {
    sigset_t mask;
    struct sigaction on_child;
};

static int catch_signals(struct job *job, struct inherited_signals *ret) {
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    /* If SIGCHLD stayed ignored, the kernel would discard the command's status. */
    if (sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &ret->on_child) < 0 ||
        sigprocmask(SIG_BLOCK, &signals, &ret->mask) < 0)
        return -errno;
    job->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return job->signal_fd < 0 ? -errno : 0;
}

int job_status_of_exec_error(int error) {
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static int run_child(char **command, int gate_fd, const struct inherited_signals *inherited) {
    char go = 0;

    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    if (read(gate_fd, &go, 1) != 1)
        return EXIT_FAILURE;
    execvp(command[0], command);

    int error = errno;
    send(gate_fd, &error, sizeof(error), MSG_NOSIGNAL);
    return job_status_of_exec_error(error);
}

int job_prepare(struct job *job, char **command) {
    struct inherited_signals inherited;
    int ends[2];

    int r = catch_signals(job, &inherited);
    if (r < 0)
        return log_errno(r, "cannot catch signals");
    if (!command)
        return 0;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return log_errno(-errno, "cannot start %s", command[0]);
    AUTO_CLOSE int child_end = ends[1];
    job->gate_fd = ends[0];
    pid_t pid = fork();
    if (pid < 0)
        return log_errno(-errno, "cannot start %s", command[0]);
    if (pid == 0) {
        closep(&job->gate_fd);
        _exit(run_child(command, child_end, &inherited));
    }
    job->pid = pid;
    job->program = command[0];
    return 0;
}

void job_start(struct job *job) {
    job->start_ns = clock_ns(CLOCK_MONOTONIC);
    /* This fails only if the child was killed, which job_update() will see. */
    job->started = job->pid && send(job->gate_fd, "", 1, MSG_NOSIGNAL) == 1;
}

/* The child stays a zombie until job_finish(), as that is all that the /proc collector sees of a short one.
 */
static void note_exit(struct job *job) {
    siginfo_t end = { 0 };
    int error = 0;

    if (!job->pid || waitid(P_PID, (id_t)job->pid, &end, WEXITED | WNOHANG | WNOWAIT) < 0 || end.si_pid == 0)
        return;
    job->end_ns = clock_ns(CLOCK_MONOTONIC);
    job->zombie = job->pid;
    job->pid = 0;
    job->status = end.si_status + (end.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL_BASE);
    job->exec_failed = job->started && recv(job->gate_fd, &error, sizeof(error), MSG_DONTWAIT) > 0;
    if (job->exec_failed)
        log_errno(-error, "cannot run %s", job->program);
}

void job_update(struct job *job) {
    for (struct signalfd_siginfo signal; read(job->signal_fd, &signal, sizeof(signal)) > 0;) {
        if (signal.ssi_signo == SIGCHLD) {
            note_exit(job);
        } else if (signal.ssi_signo != SIGPIPE) {
            job->interrupted = true;
            /* The terminal has sent its Ctrl-C to the command as well. */
            if (job->pid && signal.ssi_code != SI_KERNEL)
                kill(job->pid, (int)signal.ssi_signo);
        }
    }
}

int job_finish(struct job *job) {
    if (!job->started)
        closep(&job->gate_fd);
    while (job->pid) {
        poll(&(struct pollfd){ .fd = job->signal_fd, .events = POLLIN }, 1, -1);
        job_update(job);
    }
    if (job->zombie)
        waitpid(job->zombie, NULL, 0);
    closep(&job->gate_fd);
    closep(&job->signal_fd);
    return job->status;
}
