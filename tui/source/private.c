#include "tui/source/private.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/time.h"

#define DAEMON_FD 3
#define DAEMON_EXIT_USAGE 2
#define QUOTE(number) #number
#define AS_TEXT(macro) QUOTE(macro)

static const uint64_t exit_patience_ns = 5 * NS_PER_S;

static int find_program(char out[PATH_MAX]) {
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return log_errno(-errno, "cannot locate topotopd through /proc/self/exe");
    if (snprintf(out, PATH_MAX, "%s/topotopd", dirname(self)) >= PATH_MAX)
        return log_errno(-ENAMETOOLONG, "cannot locate topotopd");
    return 0;
}

static int log_start_error(int error, const char *program) {
    return log_errno(error, "cannot start %s, which belongs beside topotop", program);
}

static int spawn(const char **argv, int socket_fd, pid_t *ret_pid) {
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files = { 0 };
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes = { 0 };

    /* Its own process group keeps Ctrl-C from it, so that it can still deliver the last frame. */
    if (posix_spawn_file_actions_init(&files) != 0 || posix_spawnattr_init(&attributes) != 0 ||
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP) != 0 ||
        posix_spawn_file_actions_adddup2(&files, socket_fd, DAEMON_FD) != 0 ||
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0 ||
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) != 0)
        return -ENOMEM;
    return -posix_spawn(ret_pid, argv[0], &files, &attributes, (char *const *)argv, environ);
}

static int spawn_with_options(const char *program, const struct options *options, int socket_fd,
                              pid_t *ret_pid) {
    const struct names *implied = &options->source.implied_events;
    const struct names *probes = &options->source.probes;
    const struct table *files = &options->definitions.config->paths;
    AUTO_FREE const char **argv = calloc(
        2 * (options->source.events.count + names_count(implied) + files->count + names_count(probes)) + 12,
        sizeof(*argv));
    char interval[32];
    size_t count = 0;

    if (!argv)
        return -ENOMEM;
    argv[count++] = program;
    argv[count++] = "--private-fd";
    argv[count++] = AS_TEXT(DAEMON_FD);
    if (options->interval_ns && options->interval_ns < NS_PER_S) {
        snprintf(interval, sizeof(interval), "%" PRIu64 "us", options->interval_ns / NS_PER_US);
        argv[count++] = "--interval";
        argv[count++] = interval;
    }
    if (options->record.trace)
        argv[count++] = "--trace";
    if (options->source.sample)
        argv[count++] = "--sample";
    if (options->source.exact)
        argv[count++] = "--exact";
    if (options->source.needs_regions || options->source.welcomes_regions)
        argv[count++] = "--markers";
    for (uint64_t id = 1; id < names_count(probes); id++) {
        argv[count++] = "--function";
        argv[count++] = names_get(probes, id);
    }
    if (options->source.undisturbed) {
        argv[count++] = "--undisturbed";
        argv[count++] = options->source.undisturbed;
    }
    TABLE_FOREACH(struct event_option, event, &options->source.events) {
        argv[count++] = "-e";
        argv[count++] = event->spec;
    }
    for (uint64_t id = 1; id < names_count(implied); id++) {
        argv[count++] = "-e";
        argv[count++] = names_get(implied, id);
    }
    TABLE_FOREACH(const char *, path, files) {
        argv[count++] = "--config";
        argv[count++] = *path;
    }
    return spawn(argv, socket_fd, ret_pid);
}

int private_daemon_start(const struct options *options, int *ret_fd, pid_t *ret_pid) {
    char program[PATH_MAX];
    int ends[2];

    int r = find_program(program);
    if (r < 0)
        return r;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return log_errno(-errno, "cannot make a socket for topotopd");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    r = spawn_with_options(program, options, theirs, ret_pid);
    if (r < 0)
        return log_start_error(r, program);
    *ret_fd = take_fd(&ours);
    return 0;
}

void private_daemon_reap(pid_t pid) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + exit_patience_ns;

    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns) {
            kill(pid, SIGKILL);
            return;
        }
        usleep(2000);
    }
}

static int spawn_inspector(const char *program, const char *const *words, int output_fd, pid_t *ret_pid) {
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files = { 0 };
    size_t count = 0;

    while (words[count])
        count++;
    AUTO_FREE const char **argv = calloc(count + 3, sizeof(*argv));
    if (!argv || posix_spawn_file_actions_init(&files) != 0 ||
        posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO) != 0)
        return -ENOMEM;
    argv[0] = program;
    argv[1] = "--inspect";
    memcpy(argv + 2, words, count * sizeof(*words));
    return -posix_spawn(ret_pid, program, &files, NULL, (char *const *)argv, environ);
}

/* With an exit status, topotopd has said what went wrong. */
static int await_inspector(pid_t pid) {
    int status = 0;

    /* Where SIGCHLD is ignored there is no status to get, and the answer has to speak for itself. */
    (void)waitpid(pid, &status, 0);
    if (WIFSIGNALED(status))
        return log_error(-EINTR, "topotopd was ended by a signal: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        return WEXITSTATUS(status) == DAEMON_EXIT_USAGE ? ERROR_USAGE : -EIO;
    return 0;
}

int private_daemon_ask(const char *const *words, json_t **ret) {
    char program[PATH_MAX];
    pid_t pid = 0;

    int r = find_program(program);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = memfd_create("answer", MFD_CLOEXEC);
    r = fd < 0 ? -errno : spawn_inspector(program, words, fd, &pid);
    if (r < 0)
        return log_start_error(r, program);
    r = await_inspector(pid);
    if (r < 0)
        return r;

    AUTO_FCLOSE FILE *stream = lseek(fd, 0, SEEK_SET) == 0 ? fdopen(take_fd(&fd), "r") : NULL;
    json_auto_t *records = stream ? json_loadf(stream, 0, NULL) : NULL;
    if (!json_is_array(records))
        return log_error(-EBADMSG, "%s gave no answer; use it and topotop from one release", program);
    *ret = TAKE(records);
    return 0;
}
