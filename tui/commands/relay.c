#include "tui/commands/relay.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "lib/base/cgroupfs.h"
#include "tui/commands/relay_stream.h"
#include "tui/output/json.h"
#include "tui/output/units.h"
#include "tui/source/daemon_socket.h"
#include "tui/source/host.h"
#include "tui/source/private.h"
#include "tui/source/remote.h"

enum {
    REQUEST_BYTES_MAX = 1 << 20
};

/* Byte by byte, since the stream may follow. 0 at the end of the input. */
static int read_request(struct table *bytes, struct table *words) {
    for (char byte, last = '\0'; bytes->count < REQUEST_BYTES_MAX; last = byte) {
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return 0;
        if (byte || last) {
            if (table_extend(bytes, &byte, 1) < 0)
                return -ENOMEM;
            continue;
        }
        for (size_t at = 0; at < bytes->count; at += strlen(bytes->rows + at) + 1)
            if (table_extend(words, &(char *){ bytes->rows + at }, 1) < 0)
                return -ENOMEM;
        return table_append(words, 1) ? 1 : -ENOMEM;
    }
    return -EMSGSIZE;
}

static int describe_filter(const struct filter *filter, json_t *answer) {
    json_auto_t *users = json_object();
    char mount_point[PATH_MAX];
    char number[24];
    int failed = json_object_set(answer, "users", users);

    TABLE_FOREACH(const uint64_t, uid, &filter->uids) {
        snprintf(number, sizeof(number), "%" PRIu64, *uid);
        failed |= json_put(users, number, json_text(user_name(*uid)));
    }
    if (cgroupfs_mount_point(mount_point) >= 0)
        failed |= json_put(answer, "cgroup_mount", json_text(mount_point));
    return failed ? log_errno(-ENOMEM, "cannot answer") : 0;
}

static int check_filter(int count, char **words, json_t *answer) {
    CLEANUP(options_release) struct options options = options_empty();

    int r = options_parse(&options, OPTIONS_FILTER, count, words);
    if (r >= 0)
        r = host_check_filter(&options);
    return r < 0 ? r : describe_filter(&options.filter, answer);
}

static int inspect_events(const char *pattern, json_t *answer) {
    json_t *events = NULL;

    int r = private_daemon_ask((const char *[]){ "events", pattern ? pattern : "", NULL }, &events);
    if (r < 0)
        return r;
    return json_put(answer, "events", events) != 0 ? log_errno(-ENOMEM, "cannot answer") : 0;
}

static int connect_daemon(const char *named, int *ret_fd) {
    const char *path = daemon_socket_path(named);

    int r = daemon_socket_connect(path, ret_fd);
    if (daemon_socket_is_absent(r))
        return log_error(r, "no topotopd listens at %s; start it there, or name its socket with --socket",
                         path);
    return r < 0 ? log_errno(r, "cannot connect to the daemon at %s", path) : 0;
}

static int carry_out(const struct table *request, json_t *answer, int *ret_daemon_fd) {
    char **words = table_first(request);
    const char *verb = words[0] ? words[0] : "";

    if (strcmp(verb, "check") == 0)
        return check_filter((int)request->count - 1, words, answer);
    if (strcmp(verb, "events") == 0)
        return inspect_events(words[1], answer);
    if (strcmp(verb, "connect") == 0)
        return connect_daemon(words[1], ret_daemon_fd);
    return log_error(-EOPNOTSUPP, "topotop " TOPOTOP_VERSION " does not know the request '%s'", verb);
}

static void keep_notice(const char *line, void *notices) {
    json_array_append_new(notices, json_text(line));
}

static int answer_request(const struct table *request, int *ret_daemon_fd) {
    json_auto_t *answer = json_pack("{s[]}", "notices");
    json_t *notices = json_object_get(answer, "notices");

    log_redirect(keep_notice, notices);
    int r = carry_out(request, answer, ret_daemon_fd);
    log_redirect(NULL, NULL);
    if (r < 0) {
        json_t *last = json_incref(json_array_get(notices, json_array_size(notices) - 1));
        if (json_put(answer, "error", last ? last : json_text(strerror(-r))) != 0 ||
            json_put(answer, "wrong_usage", json_boolean(r == ERROR_USAGE)) != 0)
            return -ENOMEM;
    }
    /* What the login printed may lack its last newline. */
    fputs("\n" RELAY_MARK, stdout);
    r = json_print_line(answer, stdout);
    return r >= 0 && fflush(stdout) != 0 ? -errno : r;
}

int relay_run(void) {
    AUTO_CLOSE int daemon_fd = -1;
    int r = 1;

    if (isatty(STDIN_FILENO))
        return log_error(ERROR_USAGE, "relay is what --host runs on the other machine; use --host");
    signal(SIGPIPE, SIG_IGN);
    while (r >= 0 && daemon_fd < 0) {
        CLEANUP(table_release) struct table bytes = ARRAY_OF(char);
        CLEANUP(table_release) struct table words = ARRAY_OF(char *);
        r = read_request(&bytes, &words);
        if (r == 0)
            return 0;
        if (r > 0)
            r = answer_request(&words, &daemon_fd);
    }
    if (r >= 0)
        r = relay_stream(daemon_fd);
    return r < 0 && r != -EPIPE ? log_errno(r, "cannot relay") : 0;
}
