#include "tests/fuzz/support.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/analysis/explainer.h"
#include "lib/analysis/phases.h"
#include "lib/base/time.h"
#include "lib/frame/redact.h"
#include "lib/history/thin.h"

static const char *const groupings[] = { "machine", "l3,cgroup", "numa,process,culprit-process",
                                         "pu,thread,user" };

void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "this does not hold: %s\n", what);
    abort();
}

struct simulation fuzz_simulation(void) {
    return (struct simulation){ .topology = "pack:2 [numa] l3:1 core:2 pu:2", .threads = 16, .cgroups = 6 };
}

static struct simulator *shared_simulator(void) {
    static struct simulator *simulator;
    struct simulation simulation = fuzz_simulation();

    require(simulator || simulator_new(&simulation, &simulator) == 0, "the simulator starts");
    return simulator;
}

const struct epoch *fuzz_epoch(void) {
    return simulator_epoch(shared_simulator());
}

const struct frame *fuzz_frame(size_t position) {
    static struct frame *frames[FUZZ_FRAMES];

    for (size_t i = 0; i <= position; i++)
        require(frames[i] ||
                    (frame_new(&frames[i]) == 0 && simulator_next(shared_simulator(), 0, frames[i]) >= 0),
                "the simulator makes frames");
    return frames[position];
}

const struct rules *fuzz_shipped_rules(void) {
    static struct config *config;
    static struct rules *rules;
    struct reason why;

    require(rules || (config_new(&config, &why) >= 0 && rules_new(config, NULL, &rules, &why) >= 0),
            "the shipped rules compile");
    return rules;
}

static void read_measures(const struct table *measures) {
    TABLE_FOREACH(const struct measure, measure, measures) {
        for (size_t group = 0; group < query_group_count(measure->query); group++) {
            (void)measure_value(measure, group);
            for (size_t i = 0; i < query_grouping(measure->query)->count; i++)
                (void)query_key(measure->query, group, i);
        }
    }
}

static void add_measures(struct evaluator *evaluator, const char *name, struct table *measures) {
    for (size_t i = 0; i < ARRAY_SIZE(groupings); i++) {
        struct grouping grouping = { 0 };
        struct measure measure;
        struct reason why;

        require(grouping_parse(&grouping, groupings[i], &why) >= 0, groupings[i]);
        if (evaluator_measure(evaluator, &grouping, name, &measure, &why) >= 0)
            require(table_extend(measures, &measure, 1) >= 0, "there is memory");
    }
}

static void evaluate(struct evaluator *evaluator, const struct table *measures, const struct frame *frame) {
    struct filter all = filter_empty();

    if (evaluator_sample(evaluator, frame, &all) >= 0)
        read_measures(measures);
}

static void explain(const struct rules *rules, const struct epoch *epoch, const struct frame *const *frames,
                    size_t count) {
    CLEANUP(phases_freep) struct phases *phases = NULL;
    CLEANUP(explainer_freep) struct explainer *explainer = NULL;
    CLEANUP(table_release) struct table unchecked = ARRAY_OF(struct unchecked);
    struct filter all = filter_empty();
    struct reason why;

    if (phases_new(rules_monitors(rules), &phases, &why) < 0 || phases_set_epoch(phases, epoch) < 0 ||
        explainer_new(rules, &(struct explainer_options){ .phases = phases }, &explainer) < 0 ||
        explainer_set_epoch(explainer, epoch) < 0)
        return;
    for (size_t i = 0; i < count; i++)
        if (phases_add(phases, frames[i], &all) < 0 || explainer_add(explainer, frames[i], &all) < 0)
            return;
    explainer_finish(explainer);
    (void)phases_count(phases);
    (void)explainer_list_unchecked(explainer, &unchecked);
}

static void rework(const struct frame *frame) {
    CLEANUP(frame_freep) struct frame *sum = NULL;
    CLEANUP(frame_freep) struct frame *other = NULL;
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);

    require(frame_new(&sum) == 0 && frame_new(&other) == 0, "there is memory");
    require(frame_copy(sum, frame) >= 0 && frame_merge(sum, frame) >= 0, "a frame merges with itself");
    require(frame_merge_thinned(other, sum, 2) >= 0 && frame_encode(other, &bytes) >= 0, "it can be thinned");
    require(frame_redact(frame, 1000, other) >= 0, "it can be redacted");
}

void fuzz_use_frame(const struct epoch *epoch, const struct frame *frame) {
    static const char *const names[] = { "busy",        "wait_s", "wait_p99_s", "migrations_llc",
                                         "throttled_s", "ipc",    "remote_s" };
    CLEANUP(evaluator_freep) struct evaluator *evaluator = NULL;
    CLEANUP(table_release) struct table measures = ARRAY_OF(struct measure);

    if (evaluator_new(rules_monitors(fuzz_shipped_rules()), epoch, epoch->interval_ns, &evaluator) < 0)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        add_measures(evaluator, names[i], &measures);
    evaluate(evaluator, &measures, frame);
    explain(fuzz_shipped_rules(), epoch, &frame, 1);
    rework(frame);
}

void fuzz_use_config(const struct config *config) {
    CLEANUP(rules_freep) struct rules *rules = NULL;
    CLEANUP(evaluator_freep) struct evaluator *evaluator = NULL;
    CLEANUP(table_release) struct table measures = ARRAY_OF(struct measure);
    const struct frame *frames[FUZZ_FRAMES];
    bool searches_otherwise = false;
    struct reason why;

    if (rules_new(config, NULL, &rules, &why) < 0 ||
        evaluator_new(rules_monitors(rules), fuzz_epoch(), NS_PER_S, &evaluator) < 0)
        return;
    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (!section->shipped && section->kind == SECTION_MONITOR)
            add_measures(evaluator, section->name, &measures);
        searches_otherwise |=
            !section->shipped && (section->kind == SECTION_RULE || section->kind == SECTION_SIGNAL);
    }
    for (size_t i = 0; i < FUZZ_FRAMES; i++) {
        frames[i] = fuzz_frame(i);
        evaluate(evaluator, &measures, frames[i]);
    }
    if (searches_otherwise)
        explain(rules, fuzz_epoch(), frames, FUZZ_FRAMES);
}

/* A message without fields keeps all of them as unknown ones, and so packs to the bytes that it came from. */
static void put_chunk(struct table *out, struct chunk chunk, const uint8_t *payload) {
    static const ProtobufCMessageDescriptor any = { .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
                                                    .sizeof_message = sizeof(ProtobufCMessage) };
    ProtobufCMessage *message = protobuf_c_message_unpack(&any, NULL, chunk.size, payload);

    if (message)
        require(stream_put_record(out, chunk.type, chunk.time_ms * NS_PER_MS, message) >= 0,
                "there is memory");
    protobuf_c_message_free_unpacked(message, NULL);
}

int fuzz_open_stream(const uint8_t *data, size_t size) {
    CLEANUP(table_release) struct table bytes = ARRAY_OF(uint8_t);
    struct damage_plan damage = { 0 };
    struct chunk chunk;

    memcpy(&damage, data, MIN(size, sizeof(damage)));
    require(stream_put_header(&bytes) >= 0, "there is memory");
    for (size_t at = sizeof(damage); at + sizeof(chunk) <= size; at += chunk.size) {
        memcpy(&chunk, data + at, sizeof(chunk));
        at += sizeof(chunk);
        chunk.size = (uint16_t)MIN(chunk.size, size - at);
        put_chunk(&bytes, chunk, data + at);
    }
    *(uint8_t *)table_at(&bytes, damage.offset % bytes.count) ^= damage.flipped_bits;
    size_t kept = saturating_sub(bytes.count, damage.bytes_cut);
    int fd = memfd_create("stream", MFD_CLOEXEC);
    require(pwrite(fd, bytes.rows, kept, 0) == (ssize_t)kept, "there is memory");
    return fd;
}
