/* The daemon's side of a connection. */
#include <sys/socket.h>

#include "daemon/serve/client.h"
#include "tests/unit/sample.h"

static void a_client_that_lags_loses_frames_but_not_that_of_its_cut(void **state) {
    CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
    CLEANUP(client_freep) struct client *client = NULL;
    CLEANUP(table_release) struct table frame = ARRAY_OF(char);
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    AUTO_CLOSE int never_read = ends[1];
    (void)never_read;
    assert_true(sd_event_new(&loop) >= 0);
    assert_true(client_new(loop, ends[0], NULL, &client) >= 0);
    client->viewer.sees_all = true;
    assert_non_null(table_append(&frame, 1 << 20));
    for (int i = 0; i < 16; i++)
        if (client_takes_frame(client))
            client_send(client, &frame);
    size_t backlog = client->backlog.count;
    assert_in_range(backlog, 4 << 20, 5 << 20);

    client_set_awaits_cut(client, true);
    if (client_takes_frame(client))
        client_send(client, &frame);

    assert_int_equal(client->backlog.count, backlog + frame.count);
    assert_false(client->finished);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_lags_loses_frames_but_not_that_of_its_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
