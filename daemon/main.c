#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/check.h"
#include "daemon/doctor/inspect.h"
#include "daemon/serve/client.h"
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

static int run(struct setup *setup, struct reason *why) {
    if (setup->settings->check)
        return check_configuration(setup->settings, why);
    if (setup->settings->private_fd < 0)
        server_defer_reloads();
    int r = setup_start(setup, why);
    return r < 0 ? r : server_run(setup, why);
}

int main(int argc, char **argv) {
    CLEANUP(setup_release) struct setup setup = { 0 };
    struct reason why = { "" };

    (void)signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    bool inspecting = argc > 1 && strcmp(argv[1], "--inspect") == 0;
    int r = inspecting ? inspect_run(argv + 2, &why) : setup_read(&setup, argc, argv, &why);
    if (r > 0 && setup.settings)
        r = run(&setup, &why);
    if (r >= 0)
        return EXIT_SUCCESS;

    bool wrong_usage = r == -EINVAL;
    int private_fd = setup.settings ? setup.settings->private_fd : -1;
    /* The client that started us may have a screen up, so it does the telling. */
    if (private_fd < 0 || client_refuse(private_fd, why.text, wrong_usage) < 0)
        log_error(r, "%s", why.text);
    return wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}
