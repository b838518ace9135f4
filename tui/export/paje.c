/* The Paje trace format, for ViTE and PajeNG. Objects are containers, and their tracks are types on those. */
#include <inttypes.h>

#include "lib/base/time.h"
#include "tui/export/timeline.h"

enum code {
    CONTAINER_TYPE,
    VARIABLE_TYPE,
    STATE_TYPE,
    EVENT_TYPE,
    CREATE_CONTAINER,
    DESTROY_CONTAINER,
    SET_VARIABLE,
    PUSH_STATE,
    PUSH_THREAD,
    POP_STATE,
    NEW_EVENT,
    NEW_WAKEUP,
    CODE_COUNT,
};

#define TYPE_FIELDS "% Alias string\n% Type string\n% Name string\n"
#define PLACE_FIELDS "% Time date\n% Type string\n% Container string\n"
#define THREAD_FIELDS PLACE_FIELDS "% Value string\n% Tid int\n% Pid int\n% Cgroup string\n"

static const char *const definitions[CODE_COUNT][2] = {
    [CONTAINER_TYPE] = { "PajeDefineContainerType", TYPE_FIELDS },
    [VARIABLE_TYPE] = { "PajeDefineVariableType", TYPE_FIELDS "% Color color\n" },
    [STATE_TYPE] = { "PajeDefineStateType", TYPE_FIELDS },
    [EVENT_TYPE] = { "PajeDefineEventType", TYPE_FIELDS },
    [CREATE_CONTAINER] = { "PajeCreateContainer", PLACE_FIELDS "% Alias string\n% Name string\n" },
    [DESTROY_CONTAINER] = { "PajeDestroyContainer", "% Time date\n% Type string\n% Name string\n" },
    [SET_VARIABLE] = { "PajeSetVariable", PLACE_FIELDS "% Value double\n" },
    [PUSH_STATE] = { "PajePushState", PLACE_FIELDS "% Value string\n" },
    [PUSH_THREAD] = { "PajePushState", THREAD_FIELDS },
    [POP_STATE] = { "PajePopState", PLACE_FIELDS },
    [NEW_EVENT] = { "PajeNewEvent", PLACE_FIELDS "% Value string\n" },
    [NEW_WAKEUP] = { "PajeNewEvent", THREAD_FIELDS },
};

static void put_preamble(FILE *stream, bool simulated) {
    fprintf(stream, "# Written by topotop %s. Times are seconds.\n", TOPOTOP_VERSION);
    if (simulated)
        fputs("# " SIMULATED_BANNER "\n", stream);
    for (enum code code = 0; code < CODE_COUNT; code++)
        fprintf(stream, "%%EventDef %s %d\n%s%%EndEventDef\n", definitions[code][0], code,
                definitions[code][1]);
}

/* The format has no escapes, and some readers take '#' for a comment even between quotes. */
static void put_text(FILE *stream, const char *text) {
    fputs(" \"", stream);
    for (; *text; text++) {
        if (*text == '"' || *text == '#' || (*text == '\\' && !text[1]))
            fprintf(stream, "\\x%02x", *text);
        else
            fputc_unlocked(*text, stream);
    }
    fputc('"', stream);
}

static void put_time(FILE *stream, enum code code, uint64_t time_ns) {
    fprintf(stream, "%d %" PRIu64 ".%09" PRIu64, code, time_ns / NS_PER_S, time_ns % NS_PER_S);
}

/* The root container and its type are both "0". */
static void put_alias(FILE *stream, char prefix, uint64_t id) {
    if (id)
        fprintf(stream, " %c%" PRIu64, prefix, id);
    else
        fputs(" 0", stream);
}

/* A CPU's slices and wakeups are two types, whose aliases differ in `prefix`. */
static void put_type(FILE *stream, enum code code, char prefix, const struct track *track, const char *name) {
    fprintf(stream, "%d", code);
    put_alias(stream, prefix, track->class);
    put_alias(stream, 't', track->parent_class);
    put_text(stream, name);
    fputs(code == VARIABLE_TYPE ? " \"0.0 0.45 0.7\"\n" : "\n", stream);
}

static void put_track(FILE *stream, const struct track *track, const struct track_description *description,
                      uint64_t time_ns) {
    static const enum code types[TRACK_KIND_COUNT] = {
        [TRACK_OBJECT] = CONTAINER_TYPE, [TRACK_COUNTER] = VARIABLE_TYPE, [TRACK_QUALITY] = STATE_TYPE,
        [TRACK_THREADS] = STATE_TYPE,    [TRACK_NOTES] = EVENT_TYPE,      [TRACK_REGION] = STATE_TYPE
    };

    if (description->class_name)
        put_type(stream, types[track->kind], 't', track, description->class_name);
    if (description->class_name && track->kind == TRACK_THREADS)
        put_type(stream, EVENT_TYPE, 'w', track, "wakeups");
    if (track->kind != TRACK_OBJECT)
        return;
    put_time(stream, CREATE_CONTAINER, time_ns);
    put_alias(stream, 't', track->class);
    put_alias(stream, 'c', track->parent);
    put_alias(stream, 'c', track->id);
    put_text(stream, description->name);
    fputc('\n', stream);
}

static enum code code_of(const struct track *track, const struct event *event) {
    if (event->kind == EVENT_BEGIN)
        return track->kind == TRACK_THREADS ? PUSH_THREAD : PUSH_STATE;
    if (event->kind == EVENT_INSTANT)
        return track->kind == TRACK_THREADS ? NEW_WAKEUP : NEW_EVENT;
    return event->kind == EVENT_END ? POP_STATE : SET_VARIABLE;
}

static void put_event(FILE *stream, const struct track *track, const struct event *event) {
    enum code code = code_of(track, event);

    put_time(stream, code, event->time_ns);
    put_alias(stream, code == NEW_WAKEUP ? 'w' : 't', track->class);
    put_alias(stream, 'c', track->parent);
    if (code == SET_VARIABLE)
        fprintf(stream, " %.9g", event->value);
    else if (code != POP_STATE)
        put_text(stream, event->name);
    if (code == PUSH_THREAD || code == NEW_WAKEUP) {
        fprintf(stream, " %" PRIu64 " %" PRIu64, event->details[DETAIL_TID].number,
                event->details[DETAIL_PID].number);
        put_text(stream, event->details[DETAIL_CGROUP].text);
    }
    fputc('\n', stream);
}

/* That takes the containers below it along. */
static void put_ending(FILE *stream, const struct track *machine, uint64_t time_ns) {
    put_time(stream, DESTROY_CONTAINER, time_ns);
    put_alias(stream, 't', machine->class);
    put_alias(stream, 'c', machine->id);
    fputc('\n', stream);
}

static int start(struct export *export, void **ret_state) {
    static const struct dialect dialect = { put_preamble, put_track, put_event, put_ending };
    return timeline_start(export, &dialect, ret_state);
}

const struct exporter paje_exporter = {
    .name = "paje",
    .extensions = { ".paje", ".trace" },
    .start = start,
    TIMELINE_EXPORTER,
};
