#include "tui/commands/explain_regions.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/time.h"
#include "tui/output/json.h"

#define PART_WORTH_NAMING 0.1 /* of the excess */

static const struct {
    const char *cause;
    const char *key;
    const char *verdict;
    const char *part;
} wordings[EXCESS_COUNT] = {
    [EXCESS_RUNNING] = { "own-work", "running_s", "the program's own work", "running" },
    [EXCESS_MORE_WORK] = { "more-work", "more_work_s", "the program did more work", "more work" },
    [EXCESS_SLOWER_WORK] = { "slower-work", "slower_work_s", "its work went slower", "slower work" },
    [EXCESS_WAITING] = { "waiting", "waiting_s", "it waited for a CPU", "waiting" },
    [EXCESS_THROTTLING] = { "throttling", "throttling_s", "its CPU quota held it back", "throttled" },
    [EXCESS_BLOCKING] = { "blocking", "blocking_s", "it slept, on I/O, a lock or a timer", "blocked" },
};

char *repeated_region_sentence(const struct repeated_region *region, char out[INSTANCE_TEXT_SIZE]) {
    char thread[PARTY_LABEL_SIZE];
    char usual[AMOUNT_TEXT_SIZE];
    char compared[64] = "";

    if (region->compared < region->instances)
        snprintf(compared, sizeof(compared), " (%" PRIu64 " compared)", region->compared);
    snprintf(out, INSTANCE_TEXT_SIZE, "%s in %s: %" PRIu64 " instances%s of usually %s, %s%zu slow",
             region->region, party_label(&region->thread, thread, sizeof(thread)), region->instances,
             compared, amount_format(region->usual_s, UNIT_SECONDS, usual),
             region->slow_count == INSTANCES_SLOW_MAX ? "at least " : "", region->slow_count);
    return out;
}

static void put_part(const struct repeated_region *region, const struct slow_instance *slow, enum excess part,
                     FILE *stream) {
    char amount[AMOUNT_TEXT_SIZE];
    char culprit[PARTY_LABEL_SIZE];

    fprintf(stream, "%s%s %s", slow->parts_s[part] > 0 ? "+" : "",
            amount_format(slow->parts_s[part], UNIT_SECONDS, amount), wordings[part].part);
    if (part == EXCESS_SLOWER_WORK && isfinite(slow->ipc) && isfinite(region->usual_ipc))
        fprintf(stream, " (IPC %.2f, usually %.2f)", slow->ipc, region->usual_ipc);
    if (part == EXCESS_WAITING && slow->culprit.known)
        fprintf(stream, " (%s behind %s)", amount_format(slow->culprit_s, UNIT_SECONDS, amount),
                party_label(&slow->culprit, culprit, sizeof(culprit)));
}

char *slow_instance_sentence(const struct repeated_region *region, const struct slow_instance *slow,
                             char out[INSTANCE_TEXT_SIZE]) {
    AUTO_FCLOSE FILE *stream = fmemopen(out, INSTANCE_TEXT_SIZE - 1, "w");
    char length[AMOUNT_TEXT_SIZE];
    char excess[AMOUNT_TEXT_SIZE];
    const char *separator = ": ";

    out[0] = out[INSTANCE_TEXT_SIZE - 1] = '\0';
    if (!stream)
        return out;
    fputs(region->region, stream);
    if (slow->number)
        fprintf(stream, " #%" PRIu64, slow->number);
    fprintf(stream, " took %s, %s too long; %s", amount_format(slow->length_s, UNIT_SECONDS, length),
            amount_format(slow->excess_s, UNIT_SECONDS, excess), wordings[slow->cause].verdict);
    for (enum excess part = isnan(slow->parts_s[EXCESS_MORE_WORK]) ? EXCESS_RUNNING : EXCESS_MORE_WORK;
         part < EXCESS_COUNT; part++) {
        if (isnan(slow->parts_s[part]) || fabs(slow->parts_s[part]) < PART_WORTH_NAMING * slow->excess_s)
            continue;
        fputs(separator, stream);
        put_part(region, slow, part, stream);
        separator = ", ";
    }
    return out;
}

static json_t *real_or_null(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *repeated_region_to_json(const struct repeated_region *region,
                                json_t *(*party_to_json)(const struct party *)) {
    json_auto_t *list = json_array();
    char sentence[INSTANCE_TEXT_SIZE];
    int failed = 0;

    for (const struct slow_instance *slow = region->slow; slow < region->slow + region->slow_count; slow++) {
        json_t *entry =
            json_pack("{so sf sf sf ss so so sf so}", "number",
                      slow->number ? json_integer((json_int_t)slow->number) : json_null(), "start",
                      ns_to_seconds(slow->start_ns), "seconds", slow->length_s, "excess_s", slow->excess_s,
                      "cause", wordings[slow->cause].cause, "ipc", real_or_null(slow->ipc), "culprit",
                      party_to_json(&slow->culprit), "culprit_s", slow->culprit_s, "message",
                      json_text(slow_instance_sentence(region, slow, sentence)));
        for (enum excess part = 0; part < EXCESS_COUNT; part++)
            failed |= json_object_set_new(entry, wordings[part].key, real_or_null(slow->parts_s[part]));
        failed |= json_array_append_new(list, entry);
    }
    return failed ? NULL
                  : json_pack("{so so sI sI sf so sO}", "region", json_text(region->region), "subject",
                              party_to_json(&region->thread), "instances", (json_int_t)region->instances,
                              "compared", (json_int_t)region->compared, "usual_s", region->usual_s,
                              "usual_ipc", real_or_null(region->usual_ipc), "slow", list);
}
