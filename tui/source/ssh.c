#include "tui/source/ssh.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "tui/source/private.h"

enum {
    DESTINATION_MAX = 320,
    STATUS_UNKNOWN = -1,
    STATUS_NO_SSH = 254, /* ours */
    STATUS_SSH_FAILED = 255,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    READS_AT_ONCE = 16,
};

bool ssh_is_destination(const char *host) {
    for (const char *c = host; *c; c++)
        if ((!isalnum((unsigned char)*c) && !strchr("._-@:/%+[]", *c)) || (*c == '@' && c[1] == '-'))
            return false;
    return *host && *host != '-' && strlen(host) <= DESTINATION_MAX;
}

/* Not posix_spawn(), which can neither ignore a signal nor tie the child's life to ours. */
static _Noreturn void become_ssh(const char *const *argv, bool attended, int fd, int stderr_fd) {
    sigset_t none;

    /* To ask for a password it has to stay in the foreground, but after Ctrl-C a last frame is still due. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* BatchMode does not reach the ssh of a ProxyJump. Without a terminal, that cannot ask either. */
    if (!attended)
        setsid();
    if (dup2(fd, STDIN_FILENO) >= 0 && dup2(fd, STDOUT_FILENO) >= 0 && dup2(stderr_fd, STDERR_FILENO) >= 0)
        execvp(argv[0], (char *const *)argv);
    _exit(STATUS_NO_SSH);
}

static pid_t spawn(const char *host, bool attended, int fd, int stderr_fd) {
    const char *program = getenv("TOPOTOP_REMOTE_COMMAND");
    /* What a configuration sets up for logins by hand would get in the way. */
    const char *argv[16] = { "ssh",
                             "-T",
                             "-x",
                             "-oClearAllForwardings=yes",
                             "-oRemoteCommand=none",
                             "-oPermitLocalCommand=no",
                             "-oServerAliveInterval=10" };
    size_t count = 0;

    while (argv[count])
        count++;
    if (!attended) {
        argv[count++] = "-oBatchMode=yes";
        argv[count++] = "-oConnectTimeout=10";
    }
    argv[count++] = "--";
    argv[count++] = host;
    argv[count++] = program && *program ? program : "topotop";
    argv[count] = "relay";

    pid_t pid = fork();
    if (pid == 0)
        become_ssh(argv, attended, fd, stderr_fd);
    return pid;
}

int ssh_start(struct ssh *ssh, const char *host, bool attended, struct reason *why) {
    int data[2] = { -1, -1 };
    int errors[2] = { -1, -1 };
    bool failed =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, data) < 0 || pipe2(errors, O_CLOEXEC) < 0;
    AUTO_CLOSE int their_data = data[1];
    AUTO_CLOSE int their_errors = errors[1];

    *ssh = (struct ssh){ .host = host, .fd = data[0], .stderr_fd = errors[0], .attended = attended };
    failed =
        failed || fcntl(ssh->fd, F_SETFL, O_NONBLOCK) < 0 || fcntl(ssh->stderr_fd, F_SETFL, O_NONBLOCK) < 0;
    pid_t pid = failed ? -1 : spawn(host, attended, their_data, their_errors);
    if (pid < 0)
        return reason_set(why, -errno, "cannot start ssh: %s", strerror(errno));
    ssh->pid = pid;
    return 0;
}

void ssh_stop(struct ssh *ssh) {
    closep(&ssh->fd);
    closep(&ssh->stderr_fd);
    if (ssh->pid) {
        kill(ssh->pid, SIGTERM);
        kill(ssh->pid, SIGCONT);
        private_daemon_reap(ssh->pid);
    }
    ssh->pid = 0;
}

/* Its exit status is the same for every failure. It does not translate its messages. */
static bool tells_of_refusal(const char *line) {
    return strstr(line, "Permission denied (") || strstr(line, "Host key verification failed") ||
           strstr(line, "Too many authentication failures");
}

static void end_line(struct ssh *ssh) {
    const char *line = text_trim(ssh->partial_line.text);

    ssh->told_of_refusal |= tells_of_refusal(line);
    if (*line)
        reason_set(&ssh->last_line, 0, "%s", line);
    if (*line && ssh->attended)
        log_notice("%s: %s", ssh->host, line);
    ssh->partial_line = (struct reason){ "" };
}

void ssh_listen(struct ssh *ssh) {
    char bytes[4096];

    for (int i = 0; i < READS_AT_ONCE && ssh->stderr_fd >= 0; i++) {
        ssize_t count = read(ssh->stderr_fd, bytes, sizeof(bytes));
        if (count < 0)
            return;
        if (count == 0)
            closep(&ssh->stderr_fd);
        for (ssize_t at = 0; at < count; at++) {
            size_t length = strlen(ssh->partial_line.text);
            if (bytes[at] == '\n')
                end_line(ssh);
            else if (length + 1 < sizeof(ssh->partial_line.text))
                ssh->partial_line.text[length] = bytes[at];
        }
    }
}

/* It exits a round trip after its output has ended. A dashboard cannot wait long for that. */
static int finish(struct ssh *ssh) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (ssh->attended ? 3 * NS_PER_S : 300 * NS_PER_MS);
    int status = 0;
    pid_t ended = 0;

    while (ssh->pid && (ended = waitpid(ssh->pid, &status, WNOHANG)) == 0 &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        usleep(2000);
    if (ended != 0)
        ssh->pid = 0;
    ssh_listen(ssh);
    end_line(ssh);
    ssh_stop(ssh);
    return ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_UNKNOWN;
}

int ssh_explain_failure(struct ssh *ssh, const char *printed, struct reason *why) {
    int status = finish(ssh);
    const char *said = ssh->attended ? "" : ssh->last_line.text;
    const char *colon = *said ? ": " : "";

    if (status == STATUS_NO_SSH && !*ssh->last_line.text)
        return reason_set(why, -ENOPKG, "--host needs the program ssh, which cannot be run; is it in PATH?");
    if (ssh->told_of_refusal)
        return reason_set(why, ERROR_LOGIN, "cannot log in to %s%s", ssh->host,
                          ssh->attended ? "; make plain ssh to it work first"
                                        : " without asking; start topotop again");
    if (status == STATUS_SSH_FAILED)
        return reason_set(why, -EHOSTUNREACH, "ssh cannot reach %s%s%s", ssh->host, colon, said);
    if (status == STATUS_NOT_FOUND || status == STATUS_NOT_EXECUTABLE)
        return reason_set(
            why, -ENOPKG,
            "cannot run topotop on %s; install it there, or set TOPOTOP_REMOTE_COMMAND to its path",
            ssh->host);
    if (*printed)
        return reason_set(why, -EPROTO, "topotop did not start on %s, where the login printed: %s", ssh->host,
                          printed);
    return reason_set(why, -EPROTO, "topotop did not answer on %s; is it an older release?%s%s", ssh->host,
                      *said ? " " : "", said);
}

void ssh_explain_loss(struct ssh *ssh, struct reason *why) {
    ssh->last_line.text[0] = '\0';
    if (finish(ssh) == 0)
        reason_set(why, 0, "topotopd on %s closed the connection", ssh->host);
    else
        reason_set(why, 0, "the connection to %s was lost%s%s", ssh->host, *ssh->last_line.text ? ": " : "",
                   ssh->last_line.text);
}
