/* The input describes what a client sends, which the daemon's side of a connection reads. */
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "daemon/serve/client.h"
#include "lib/base/time.h"
#include "lib/history/span.h"
#include "tests/fuzz/support.h"

static void look_up_span(const struct request *request) {
    CLEANUP(table_release) struct table segments = ARRAY_OF(struct segment);
    struct segment *segment = table_append(&segments, 1);

    require(segment, "there is memory");
    extent_add(&segment->extent, fuzz_frame(0));
    (void)history_find_span(&segments, request, fuzz_frame(0)->wall_start_ns + 5 * NS_PER_S);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
    CLEANUP(client_freep) struct client *client = NULL;
    AUTO_CLOSE int stream = fuzz_open_stream(data, size);
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "there are sockets");
    AUTO_CLOSE int peer = ends[1];
    require(sendfile(peer, stream, NULL, SIZE_MAX >> 2) >= 0 && shutdown(peer, SHUT_WR) == 0, "it is sent");
    require(sd_event_new(&loop) >= 0, "there is a loop");
    require(client_new(loop, ends[0], NULL, &client) >= 0, "there is a client");
    while (!client->finished) {
        client_transfer(client, EPOLLIN);
        for (struct request request; client_next_request(client, &request);)
            look_up_span(&request);
    }
    return 0;
}
