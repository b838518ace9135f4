#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/check.h"
#include "daemon/doctor/inspect.h"
#include "daemon/serve/server.h"

enum {
    EXIT_USAGE = 2
};

/* Counters take one descriptor for each event and CPU. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int run(const struct settings *settings, struct reason *why) {
    CLEANUP(collector_freep) struct collector *collector = NULL;

    if (settings->check)
        return check_configuration(settings, why);
    int r = collector_new(settings, &collector, why);
    /* A private daemon's client checks those that are its user's. */
    if (r >= 0 && settings->private_fd < 0)
        r = check_against_epoch(settings, collector_epoch(collector), why);
    return r < 0 ? r : server_run(settings, collector, why);
}

int main(int argc, char **argv) {
    CLEANUP(settings_release) struct settings settings = { .private_fd = -1 };
    struct reason why = { "" };

    (void)signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    bool inspecting = argc > 1 && strcmp(argv[1], "--inspect") == 0;
    int r = inspecting ? inspect_run(argv + 2, &why) : settings_parse(&settings, argc, argv, &why);
    if (r > 0)
        r = run(&settings, &why);
    if (r >= 0)
        return EXIT_SUCCESS;

    bool wrong_usage = r == -EINVAL;
    /* The client that started us may have a screen up, so it does the telling. */
    if (settings.private_fd < 0 || client_refuse(settings.private_fd, why.text, wrong_usage) < 0)
        log_notice("%s", why.text);
    return wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}
