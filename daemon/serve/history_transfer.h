/* Answers one history request on a thread of its own, which holds one frame at a time. */
#pragma once

#include "daemon/serve/access.h"
#include "daemon/serve/client.h"
#include "daemon/serve/history_queue.h"

/* The parts of a history that any thread may use. */
struct history_store {
    struct shelf *shelf;
    struct history_writer *writer;
    struct history_queue *queue;
};

struct transfer;

/* Takes over the client's connection and its unsent bytes. Borrows the store. */
int transfer_start(const struct history_store *store, struct client *client, const struct request *request,
                   struct transfer **ret);
uid_t transfer_uid(const struct transfer *transfer);
/* Hangs up if its client has lost the right to see everything. */
void transfer_follow_access(const struct transfer *transfer, const struct access *access);
/* Frees it if its thread has ended. */
bool transfer_reap(struct transfer *transfer);
/* Ends and frees it. False if the disk holds it past `deadline`, on CLOCK_REALTIME: it then lives on. */
bool transfer_abort(struct transfer *transfer, const struct timespec *deadline);
