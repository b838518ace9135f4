#include "lib/store/protocol.h"

#include <errno.h>

#include "lib/store/message.h"
#include "lib/store/recording_codec.h"

int request_encode(const struct request *request, struct table *out) {
    Wire__Request message = WIRE__REQUEST__INIT;
    message.kind = request->kind;
    message.pid = request->pid;
    message.since_origin = request->since.origin;
    message.since_ns = request->since.ns;
    message.until_origin = request->until.origin;
    message.until_ns = request->until.ns;
    message.duration_ns = request->duration_ns;
    return stream_put_record(out, RECORD_REQUEST, 0, &message.base);
}

int request_decode(const struct record *record, struct request *ret) {
    AUTO_MESSAGE Wire__Request *message = wire__request__unpack(NULL, record->size, record->data);
    if (!message)
        return -EBADMSG;
    *ret = (struct request){ .kind = message->kind,
                             .pid = message->pid,
                             .since = { message->since_origin, message->since_ns },
                             .until = { message->until_origin, message->until_ns },
                             .duration_ns = message->duration_ns };
    return 0;
}

int reply_encode(const struct reply *reply, struct table *out) {
    Wire__Reply message = WIRE__REPLY__INIT;
    message.kind = reply->kind;
    message.job = reply->job;
    message.from_ns = reply->history.from_ns;
    message.until_ns = reply->history.until_ns;
    message.kept_wall_start_ns = reply->history.kept_wall_start_ns;
    message.kept_wall_end_ns = reply->history.kept_wall_end_ns;
    message.wrong_usage = reply->wrong_usage;
    message.error = (char *)reply->error.text;
    return stream_put_record(out, RECORD_REPLY, 0, &message.base);
}

int reply_decode(const struct record *record, struct reply *ret) {
    AUTO_MESSAGE Wire__Reply *message = wire__reply__unpack(NULL, record->size, record->data);
    if (!message)
        return -EBADMSG;
    *ret = (struct reply){ .kind = message->kind, .job = message->job, .wrong_usage = message->wrong_usage };
    ret->history = (struct history_answer){ message->from_ns, message->until_ns, message->kept_wall_start_ns,
                                            message->kept_wall_end_ns };
    return reason_set(&ret->error, 0, "%s", message->error);
}

int users_encode(const struct table *users, struct table *out) {
    struct metadata metadata = METADATA_EMPTY;
    metadata.users = *users;
    return metadata_encode(&metadata, out);
}

int users_decode(const struct record *record, struct table *users) {
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;

    int r = metadata_decode(record, &metadata);
    return r < 0 ? r : pairs_set_all(users, &metadata.users);
}
