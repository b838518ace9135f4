#include "tui/source/remote.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/text.h"
#include "lib/store/protocol.h"
#include "lib/store/recording.h"
#include "tui/output/units.h"

enum {
    ANSWER_MAX = 32 << 20, /* with all that is printed before it */
    UNATTENDED_PATIENCE_MS = 60000,
};

struct remote {
    const char *host;
    const char *socket; /* or NULL */
    struct ssh ssh;
    struct table line;     /* of char: the one that is arriving */
    size_t received;       /* since the last answer */
    struct reason printed; /* the last line that was no answer */
    bool streams;
    struct reason refusal; /* of a login, or "" */
    struct table users;
    char *cgroup_mount;
};

void remote_hang_up(struct remote *remote) {
    ssh_stop(&remote->ssh);
    table_truncate(&remote->line, 0);
    remote->received = 0;
    remote->printed.text[0] = '\0';
    remote->streams = false;
}

void remote_free(struct remote *remote) {
    if (!remote)
        return;
    remote_hang_up(remote);
    user_names_use(NULL);
    table_release(&remote->line);
    pairs_release(&remote->users);
    free(remote->cgroup_mount);
    free(remote);
}

const char *remote_cgroup_mount(const struct remote *remote) {
    return remote->cgroup_mount;
}

/* 1 with an answer. */
static int take_line(struct remote *remote, json_t **ret, struct reason *why) {
    char *line = remote->line.rows;

    line[remote->line.count - 1] = '\0';
    table_truncate(&remote->line, 0);
    if (!text_starts_with(line, RELAY_MARK)) {
        line = text_trim(line);
        if (*line)
            reason_set(&remote->printed, 0, "%.200s", line);
        return 0;
    }
    remote->received = 0;
    remote->printed.text[0] = '\0';
    *ret = json_loads(line + strlen(RELAY_MARK), 0, NULL);
    return *ret ? 1 : reason_set(why, -EBADMSG, "the answer of topotop on %s is damaged", remote->host);
}

/* Never reads past the answer's line, since the stream may follow. -EAGAIN until it is whole. */
static int read_answer(struct remote *remote, json_t **ret, struct reason *why) {
    char bytes[4096];
    int r = 0;

    ssh_listen(&remote->ssh);
    while (r == 0) {
        ssize_t count = recv(remote->ssh.fd, bytes, sizeof(bytes), MSG_PEEK);
        if (count < 0 && errno == EAGAIN)
            return -EAGAIN;
        const char *end = count > 0 ? memchr(bytes, '\n', (size_t)count) : NULL;
        if (count > 0)
            count = recv(remote->ssh.fd, bytes, (size_t)(end ? end + 1 - bytes : count), 0);
        if (count <= 0)
            return ssh_explain_failure(&remote->ssh, remote->printed.text, why);
        remote->received += (size_t)count;
        if (remote->received > ANSWER_MAX)
            return reason_set(why, -EMSGSIZE, "the login on %s printed over %d MiB, and no answer of topotop",
                              remote->host, ANSWER_MAX >> 20);
        if (table_extend(&remote->line, bytes, (size_t)count) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
        r = end ? take_line(remote, ret, why) : 0;
    }
    return r;
}

static int check_answer(const struct remote *remote, const json_t *answer, struct reason *why) {
    const char *error = json_string_value(json_object_get(answer, "error"));
    bool wrong_usage = json_is_true(json_object_get(answer, "wrong_usage"));

    return error ? reason_set(why, wrong_usage ? ERROR_USAGE : -EREMOTEIO, "%s: %s", remote->host, error) : 0;
}

/* A request is words, each with its NUL, and then an empty one. No shell ever sees them. */
static int put_word(struct table *request, const char *prefix, const char *rest) {
    int r = table_extend(request, prefix, strlen(prefix));
    return r < 0 ? r : table_extend(request, rest, strlen(rest) + 1);
}

static bool has_terminal(void) {
    AUTO_CLOSE int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return fd >= 0;
}

/* Someone at a terminal may take any time over a password. */
static int wait_for_ssh(struct remote *remote, bool to_send, struct reason *why) {
    struct pollfd fds[] = { { remote->ssh.fd, to_send ? POLLIN | POLLOUT : POLLIN, 0 },
                            { remote->ssh.stderr_fd, POLLIN, 0 } };

    if (poll(fds, ARRAY_SIZE(fds), has_terminal() ? -1 : UNATTENDED_PATIENCE_MS) != 0)
        return 0;
    return reason_set(why, -ETIMEDOUT, "%s has not answered for %d seconds", remote->host,
                      UNATTENDED_PATIENCE_MS / 1000);
}

static int ask(struct remote *remote, const struct table *request, json_t **ret) {
    json_auto_t *answer = NULL;
    struct reason why = { "" };
    size_t sent = 0;
    int r = 0;

    while (r == 0) {
        /* If ssh has gone, reading finds out why. */
        ssize_t count = send(remote->ssh.fd, request->rows + sent, request->count - sent, MSG_NOSIGNAL);
        sent += count > 0 ? (size_t)count : 0;
        r = read_answer(remote, &answer, &why);
        if (r == -EAGAIN)
            r = wait_for_ssh(remote, sent < request->count, &why);
    }
    if (r >= 0)
        r = check_answer(remote, answer, &why);
    if (r < 0)
        return log_error(r, "%s", why.text);
    const json_t *notices = json_object_get(answer, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        if (json_is_string(json_array_get(notices, i)))
            log_notice("%s: %s", remote->host, json_string_value(json_array_get(notices, i)));
    *ret = TAKE(answer);
    return 0;
}

/* An empty `argument` is none. */
static int make_request(struct table *request, const char *verb, const char *argument) {
    int r = put_word(request, verb, "");
    if (r >= 0 && argument && *argument)
        r = put_word(request, argument, "");
    if (r >= 0)
        r = put_word(request, "", "");
    return r < 0 ? log_errno(r, "cannot make a request") : 0;
}

static int put_names(struct table *request, const char *option, const struct names *names) {
    int r = 0;
    for (uint64_t id = 1; r >= 0 && id < names_count(names); id++)
        r = put_word(request, option, names_get(names, id));
    return r;
}

static int put_number(struct table *request, const char *option, uint64_t number) {
    char text[24];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    return put_word(request, option, text);
}

static int put_what_must_exist(struct table *request, const struct options *options) {
    int r = put_names(request, "--cgroup=", &options->cgroup_paths);
    if (r >= 0)
        r = put_names(request, "--unit=", &options->filter.units);
    TABLE_FOREACH(const uint64_t, pid, &options->filter.pids)
        if (r >= 0)
            r = put_number(request, "--pid=", *pid);
    CPULIST_FOREACH(cpu, &options->filter.cpus)
        if (r >= 0)
            r = put_number(request, "--cpu=", cpu);
    return r;
}

static int adopt_filter(struct remote *remote, json_t *answer, struct options *options) {
    const char *mount = json_string_value(json_object_get(answer, "cgroup_mount"));
    const char *number = NULL;
    json_t *name = NULL;

    remote->cgroup_mount = mount ? strdup(mount) : NULL;
    int r = mount && !remote->cgroup_mount ? -ENOMEM : 0;
    names_clear(&options->filter.cgroups);
    for (uint64_t id = 1; r >= 0 && id < names_count(&options->cgroup_paths); id++)
        r = filter_add_cgroup(&options->filter, names_get(&options->cgroup_paths, id), mount);
    json_object_foreach(json_object_get(answer, "users"), number, name) {
        uint64_t uid = 0;
        if (r >= 0)
            r = json_is_string(name) ? text_to_u64(number, UID_UNKNOWN, &uid) : -EBADMSG;
        if (r >= 0)
            r = filter_add_uid(&options->filter, uid);
        if (r >= 0)
            r = pairs_set(&remote->users, number, json_string_value(name));
    }
    return r;
}

static int check_filter(struct remote *remote, struct options *options, bool for_the_past) {
    CLEANUP(table_release) struct table request = ARRAY_OF(char);
    json_auto_t *answer = NULL;

    int r = put_word(&request, "check", "");
    if (r >= 0)
        r = put_names(&request, "--user=", &options->user_names);
    if (r >= 0 && !for_the_past)
        r = put_what_must_exist(&request, options);
    if (r < 0 || put_word(&request, "", "") < 0)
        return log_errno(-ENOMEM, "cannot make a request");
    r = ask(remote, &request, &answer);
    if (r < 0)
        return r;
    r = adopt_filter(remote, answer, options);
    return r < 0 ? log_errno(r, "cannot take the answer of %s", remote->host) : 0;
}

int remote_open(struct options *options, bool for_the_past) {
    struct reason why;

    if (options->span.command || options_for_private_daemon(options) || options->record.trace)
        return log_error(ERROR_USAGE, "%s does not go with --host; run all of it there: ssh %s topotop ...",
                         options->span.command   ? "-- COMMAND"
                         : options->record.trace ? "--trace"
                                                 : options_for_private_daemon(options),
                         options->source.host);
    struct remote *remote = options->remote = malloc(sizeof(*remote));
    if (!remote)
        return log_errno(-ENOMEM, "cannot start ssh");
    *remote = (struct remote){ .host = options->source.host,
                               .socket = options->source.socket,
                               .ssh = SSH_NONE,
                               .line = ARRAY_OF(char),
                               .users = PAIRS };
    user_names_use(&remote->users);
    int r = ssh_start(&remote->ssh, remote->host, true, &why);
    return r < 0 ? log_error(r, "%s", why.text) : check_filter(remote, options, for_the_past);
}

int remote_list_events(struct remote *remote, const char *pattern, json_t **ret) {
    CLEANUP(table_release) struct table request = ARRAY_OF(char);
    json_auto_t *answer = NULL;

    int r = make_request(&request, "events", pattern);
    if (r >= 0)
        r = ask(remote, &request, &answer);
    if (r < 0)
        return r;
    *ret = json_incref(json_object_get(answer, "events"));
    return json_is_array(*ret) ? 0 : log_error(-EBADMSG, "%s did not list its events", remote->host);
}

static int share_socket(const struct remote *remote, int *ret_fd) {
    *ret_fd = fcntl(remote->ssh.fd, F_DUPFD_CLOEXEC, 0);
    return *ret_fd < 0 ? log_errno(-errno, "cannot connect to %s", remote->host) : 0;
}

int remote_connect(struct remote *remote, int *ret_fd) {
    CLEANUP(table_release) struct table request = ARRAY_OF(char);
    json_auto_t *answer = NULL;

    int r = make_request(&request, "connect", remote->socket);
    if (r >= 0)
        r = ask(remote, &request, &answer);
    if (r < 0)
        return r;
    remote->streams = true;
    remote->ssh.attended = false;
    return share_socket(remote, ret_fd);
}

int remote_reconnect(struct remote *remote, int *ret_fd) {
    CLEANUP(table_release) struct table request = ARRAY_OF(char);
    struct reason why;

    /* A host may ban those whose logins keep failing. */
    if (*remote->refusal.text)
        return log_error(ERROR_LOGIN, "%s", remote->refusal.text);
    remote_hang_up(remote);
    int r = ssh_start(&remote->ssh, remote->host, false, &why);
    if (r < 0)
        return log_error(r, "%s", why.text);
    r = make_request(&request, "connect", remote->socket);
    if (r < 0)
        return r;
    /* A new socket has room for it. If ssh has gone already, reading finds out why. */
    (void)send(remote->ssh.fd, request.rows, request.count, MSG_NOSIGNAL);
    return share_socket(remote, ret_fd);
}

int remote_poll(struct remote *remote, struct reason *why) {
    json_auto_t *answer = NULL;

    if (remote->streams) {
        ssh_listen(&remote->ssh);
        return 1;
    }
    int r = read_answer(remote, &answer, why);
    if (r >= 0)
        r = check_answer(remote, answer, why);
    if (r == ERROR_LOGIN)
        remote->refusal = *why;
    remote->streams = r >= 0;
    return r == -EAGAIN ? r : remote->streams;
}

int remote_take_users(struct remote *remote, const struct record *record) {
    int r = users_decode(record, &remote->users);
    return r == -E2BIG ? 0 : r;
}

void remote_explain_loss(struct remote *remote, struct reason *why) {
    ssh_explain_loss(&remote->ssh, why);
}
