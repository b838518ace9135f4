#include <errno.h>
#include <math.h>

#include "lib/store/codec.h"
#include "lib/store/message.h"

static void series_to_message(const struct series *series, Wire__Series *message) {
    wire__series__init(message);
    message->name = (char *)series->name;
    message->event = (char *)series->event;
    message->unit = (char *)series->unit;
    message->description = (char *)series->description;
    message->missing = (char *)series->missing;
    message->source = (char *)series->source;
    message->kind = series->kind;
    message->across = series->across;
    message->per_cgroup = series->per_cgroup;
    message->scale = series->scale;
}

int epoch_encode(const struct epoch *epoch, struct table *out) {
    size_t count = epoch->series.count;
    AUTO_FREE Wire__Series *series = calloc(count + 1, sizeof(Wire__Series));
    AUTO_FREE Wire__Series **pointers = calloc(count + 1, sizeof(Wire__Series *));
    if (!series || !pointers)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        pointers[i] = &series[i];
        series_to_message(table_at(&epoch->series, i), pointers[i]);
    }

    Wire__Epoch message = WIRE__EPOCH__INIT;
    message.id = epoch->id;
    message.collector = epoch->collector;
    message.interval_ns = epoch->interval_ns;
    message.has_wakeups = epoch->has_wakeups;
    message.host = epoch->host;
    message.boot_id = epoch->boot_id;
    message.notice = epoch->notice;
    message.restricted = epoch->restricted;
    message.viewer_uid = epoch->viewer_uid;
    message.has_regions = epoch->has_regions;
    message.topology_xml = (char *)topology_xml(epoch->topology);
    message.n_cpu_nodes = topology_cpu_limit(epoch->topology);
    message.cpu_nodes = (int32_t *)topology_cpu_nodes(epoch->topology);
    message.n_series = count;
    message.series = pointers;
    return stream_put_record(out, RECORD_EPOCH, 0, &message.base);
}

static int add_series(struct epoch *epoch, const Wire__Series *message) {
    if (message->kind >= SERIES_KIND_COUNT || message->across >= ACROSS_COUNT || !isfinite(message->scale))
        return -EBADMSG;
    struct series series = {
        .name = message->name,
        .event = message->event,
        .unit = message->unit,
        .description = message->description,
        .missing = message->missing,
        .source = message->source,
        .kind = message->kind,
        .across = message->across,
        .per_cgroup = message->per_cgroup,
        .scale = message->scale,
    };
    return epoch_add_series(epoch, &series);
}

int epoch_decode(const struct record *record, struct epoch **ret) {
    AUTO_MESSAGE Wire__Epoch *message = wire__epoch__unpack(NULL, record->size, record->data);
    if (!message || message->collector >= COLLECTOR_KIND_COUNT)
        return -EBADMSG;

    CLEANUP(epoch_freep) struct epoch *epoch = NULL;
    if (epoch_new(&epoch) < 0 || epoch_set_text(&epoch->host, message->host) < 0 ||
        epoch_set_text(&epoch->boot_id, message->boot_id) < 0 ||
        epoch_set_text(&epoch->notice, message->notice) < 0)
        return -ENOMEM;
    epoch->id = message->id;
    epoch->collector = message->collector;
    epoch->interval_ns = message->interval_ns;
    epoch->has_wakeups = message->has_wakeups;
    epoch->restricted = message->restricted;
    epoch->viewer_uid = message->viewer_uid;
    epoch->has_regions = message->has_regions;

    int r =
        topology_load_xml(message->topology_xml, message->cpu_nodes, message->n_cpu_nodes, &epoch->topology);
    for (size_t i = 0; r >= 0 && i < message->n_series; i++)
        r = add_series(epoch, message->series[i]);
    if (r < 0)
        return r == -ENOMEM ? r : -EBADMSG;
    *ret = TAKE(epoch);
    return 0;
}
