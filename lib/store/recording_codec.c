#include "lib/store/recording_codec.h"

#include <errno.h>

#include "lib/store/message.h"

/* One block: the pointers that protobuf-c wants, then the messages. They borrow the pairs' strings. */
static Wire__Pair **pairs_to_messages(const struct table *pairs) {
    Wire__Pair **pointers = calloc(pairs->count + 1, sizeof(Wire__Pair *) + sizeof(Wire__Pair));

    for (size_t i = 0; pointers && i < pairs->count; i++) {
        const struct pair *pair = table_at(pairs, i);
        pointers[i] = (Wire__Pair *)(pointers + pairs->count) + i;
        wire__pair__init(pointers[i]);
        pointers[i]->key = pair->key;
        pointers[i]->value = pair->value;
    }
    return pointers;
}

static int pairs_from_messages(struct table *pairs, Wire__Pair *const *messages, size_t count) {
    int r = count > PAIRS_MAX ? -E2BIG : 0;
    for (size_t i = 0; r >= 0 && i < count; i++)
        r = pairs_set(pairs, messages[i]->key, messages[i]->value);
    return r == -E2BIG ? -EBADMSG : r;
}

static Wire__Extent extent_to_message(const struct extent *extent) {
    Wire__Extent message = WIRE__EXTENT__INIT;
    message.frames = extent->frames;
    message.start_ns = extent->start_ns;
    message.end_ns = extent->end_ns;
    message.wall_start_ns = extent->wall_start_ns;
    message.wall_end_ns = extent->wall_end_ns;
    message.covered_ns = extent->covered_ns;
    return message;
}

static struct extent extent_from_message(const Wire__Extent *message) {
    return (struct extent){
        .frames = message->frames,
        .start_ns = message->start_ns,
        .end_ns = message->end_ns,
        .wall_start_ns = message->wall_start_ns,
        .wall_end_ns = message->wall_end_ns,
        .covered_ns = message->covered_ns,
    };
}

int metadata_encode(const struct metadata *metadata, struct table *out) {
    AUTO_FREE Wire__Pair **entries = pairs_to_messages(&metadata->entries);
    AUTO_FREE Wire__Pair **tags = pairs_to_messages(&metadata->tags);
    AUTO_FREE Wire__Pair **users = pairs_to_messages(&metadata->users);
    if (!entries || !tags || !users)
        return -ENOMEM;

    Wire__Metadata message = WIRE__METADATA__INIT;
    message.n_entries = metadata->entries.count;
    message.entries = entries;
    message.n_tags = metadata->tags.count;
    message.tags = tags;
    message.n_users = metadata->users.count;
    message.users = users;
    if (metadata->monitors)
        message.monitors = metadata->monitors;
    message.job = metadata->job;
    message.simulated = metadata->simulated;
    return stream_put_record(out, RECORD_METADATA, 0, &message.base);
}

int metadata_decode(const struct record *record, struct metadata *metadata) {
    AUTO_MESSAGE Wire__Metadata *message = wire__metadata__unpack(NULL, record->size, record->data);
    if (!message)
        return -EBADMSG;

    metadata->job = message->job;
    metadata->simulated = message->simulated;
    int r = pairs_from_messages(&metadata->entries, message->entries, message->n_entries);
    if (r >= 0)
        r = pairs_from_messages(&metadata->tags, message->tags, message->n_tags);
    if (r >= 0)
        r = pairs_from_messages(&metadata->users, message->users, message->n_users);
    return r >= 0 && *message->monitors ? epoch_set_text(&metadata->monitors, message->monitors) : r;
}

int mark_encode(const struct mark *mark, struct table *out) {
    Wire__Extent extent = extent_to_message(&mark->extent);
    Wire__Mark message = WIRE__MARK__INIT;

    message.extent = &extent;
    message.offset = mark->offset;
    message.epoch_offset = mark->epoch_offset;
    return stream_put_record(out, RECORD_MARK, 0, &message.base);
}

int mark_decode(const struct record *record, struct mark *ret) {
    AUTO_MESSAGE Wire__Mark *message = wire__mark__unpack(NULL, record->size, record->data);
    if (!message || !message->extent || message->epoch_offset >= message->offset)
        return -EBADMSG;
    *ret = (struct mark){ extent_from_message(message->extent), message->offset, message->epoch_offset };
    return 0;
}

int summary_encode(const struct summary *summary, struct totals_place place, struct table *out) {
    AUTO_FREE Wire__Pair **entries = pairs_to_messages(&summary->entries);
    AUTO_FREE Wire__Pair **users = pairs_to_messages(&summary->users);
    if (!entries || !users)
        return -ENOMEM;

    Wire__Extent extent = extent_to_message(&summary->extent);
    Wire__Summary message = WIRE__SUMMARY__INIT;
    message.extent = &extent;
    message.n_entries = summary->entries.count;
    message.entries = entries;
    message.n_users = summary->users.count;
    message.users = users;
    message.epoch_distance = place.epoch_distance;
    message.totals_distance = place.totals_distance;
    return stream_put_record(out, RECORD_SUMMARY, 0, &message.base);
}

int summary_decode(const struct record *record, struct summary *summary, struct totals_place *ret_place) {
    AUTO_MESSAGE Wire__Summary *message = wire__summary__unpack(NULL, record->size, record->data);
    if (!message || !message->extent)
        return -EBADMSG;
    summary->extent = extent_from_message(message->extent);
    *ret_place = (struct totals_place){ message->epoch_distance, message->totals_distance };
    int r = pairs_from_messages(&summary->entries, message->entries, message->n_entries);
    return r < 0 ? r : pairs_from_messages(&summary->users, message->users, message->n_users);
}
