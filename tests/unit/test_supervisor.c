/* The watchdog is fed by frames, not merely by a loop that turns. */
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/serve/supervisor.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

static int listen_for_notifications(void) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    socklen_t size = sizeof(address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);

    /* Without a name, the kernel picks an abstract one. */
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    address.sun_path[0] = '@';
    assert_int_equal(setenv("NOTIFY_SOCKET", address.sun_path, true), 0);
    return fd;
}

static bool is_fed(sd_event *loop, int inbox) {
    char message[64];

    assert_true(sd_event_run(loop, UINT64_MAX) > 0);
    return recv(inbox, message, sizeof(message), 0) > 0;
}

static void the_watchdog_starves_while_a_frame_is_overdue(void **state) {
    CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
    AUTO_CLOSE int inbox = listen_for_notifications();
    struct pace pace = { .due_ns = clock_ns(CLOCK_MONOTONIC) + 3600 * NS_PER_S };

    (void)state;
    assert_int_equal(setenv("WATCHDOG_USEC", "3000", true), 0);
    assert_true(sd_event_new(&loop) >= 0 && supervisor_watch(loop, &pace) >= 0);
    assert_true(is_fed(loop, inbox));
    pace.due_ns = 0;
    assert_false(is_fed(loop, inbox));
    pace_set_interval(&pace, 3600 * NS_PER_S, clock_ns(CLOCK_MONOTONIC));
    assert_true(is_fed(loop, inbox));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_watchdog_starves_while_a_frame_is_overdue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
