#include "tui/screens/screen.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <wctype.h>

#include "lib/base/time.h"

/* Rates over less than this are mostly noise. */
#define FIRST_SPAN_MIN_NS (100 * NS_PER_MS)

static int copy_names(struct names *to, const struct names *from) {
    int r = 0;
    for (uint64_t id = 1, ignored = 0; id < names_count(from) && r >= 0; id++)
        r = names_add(to, names_get(from, id), &ignored);
    return r;
}

static int copy_filter(struct filter *to, const struct filter *from) {
    int r = copy_names(&to->cgroups, &from->cgroups);
    if (r >= 0)
        r = copy_names(&to->units, &from->units);
    for (size_t i = 0; i < from->pids.count && r >= 0; i++)
        r = filter_add_pid(to, *(const uint64_t *)table_at(&from->pids, i));
    for (size_t i = 0; i < from->uids.count && r >= 0; i++)
        r = filter_add_uid(to, *(const uint64_t *)table_at(&from->uids, i));
    to->has_cpus = from->has_cpus;
    to->cpus = from->cpus;
    to->job = from->job;
    return r;
}

int screen_new(const struct monitors *monitors, const struct filter *filter, uint64_t interval_ns,
               struct screen **ret) {
    CLEANUP(screen_freep) struct screen *screen = malloc(sizeof *screen);
    if (!screen)
        return -ENOMEM;
    *screen = (struct screen){ .model = model_empty(monitors),
                               .interval_ns = interval_ns,
                               .layout = layout_empty() };

    int r = copy_filter(&screen->model.filter, filter);
    if (r >= 0)
        r = frame_new(&screen->shown);
    if (r >= 0)
        r = frame_new(&screen->gathering);
    if (r >= 0)
        *ret = TAKE(screen);
    return r;
}

void screen_free(struct screen *screen) {
    if (!screen)
        return;
    model_release(&screen->model);
    layout_release(&screen->layout);
    frame_free(screen->shown);
    frame_free(screen->gathering);
    free(screen);
}

int screen_set_epoch(struct screen *screen, const struct epoch *epoch) {
    frame_reset(screen->gathering, epoch->counter_count);
    screen->layout_room = (struct rect){ 0 };
    screen->paused = false;
    int r = model_set_epoch(&screen->model, epoch);
    return r < 0 ? r : model_update(&screen->model);
}

/* Frames end early when any client asks for a cut, and a timer never fires on the dot. */
static bool gathered_enough(const struct screen *screen) {
    uint64_t interval_ns = screen_interval_ns(screen);
    uint64_t needed_ns = interval_ns - MIN(interval_ns, screen->model.epoch->interval_ns) / 4;
    return screen->gathering->covered_ns >=
           (screen->model.frame ? needed_ns : MIN(needed_ns, FIRST_SPAN_MIN_NS));
}

int screen_add_frame(struct screen *screen, const struct frame *frame) {
    if (screen->paused)
        return 0;
    int r = frame_merge(screen->gathering, frame);
    if (r < 0 || !gathered_enough(screen))
        return r;

    struct frame *complete = screen->gathering;
    screen->gathering = screen->shown;
    screen->model.frame = screen->shown = complete;
    frame_reset(screen->gathering, screen->model.epoch->counter_count);
    return model_update(&screen->model);
}

/* What was typed replaces the filter of its kind; nothing at all removes that. */
static int apply_prompt(struct screen *screen) {
    struct prompt *prompt = &screen->prompt;
    struct filter *filter = &screen->model.filter;
    const char *text = text_trim(prompt->text);
    uint64_t pid = 0;
    int r = 0;

    if (prompt->action == ACTION_FILTER_CGROUP) {
        CLEANUP(filter_release) struct filter typed = filter_empty();
        r = *text ? filter_add_cgroup(&typed, text, screen->cgroup_mount) : 0;
        if (r < 0 && r != -ENOMEM) {
            prompt->complaint = "not a cgroup path";
            return 0;
        }
        names_clear(&filter->cgroups);
        if (r >= 0)
            r = copy_names(&filter->cgroups, &typed.cgroups);
    } else if (*text && (text_to_u64(text, INT_MAX, &pid) < 0 || pid == 0)) {
        prompt->complaint = "not a number from the PID column";
        return 0;
    } else {
        table_truncate(&filter->pids, 0);
        r = *text ? filter_add_pid(filter, pid) : 0;
    }
    prompt->action = ACTION_NONE;
    return r < 0 ? r : model_update(&screen->model);
}

static int edit_prompt(struct screen *screen, int key) {
    struct prompt *prompt = &screen->prompt;
    size_t length = strlen(prompt->text);

    prompt->complaint = NULL;
    if (key == INPUT_ENTER)
        return apply_prompt(screen);
    if (key == INPUT_ESCAPE) {
        prompt->action = ACTION_NONE;
    } else if (key == INPUT_CONTROL_U) {
        length = 0;
    } else if (key == INPUT_BACKSPACE) {
        /* The later bytes of a UTF-8 character go with its first. */
        while (length > 0 && (prompt->text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key < INPUT_BACK_TAB && iswprint((wint_t)key)) {
        if (length + MB_LEN_MAX < sizeof prompt->text)
            length += wcrtomb(prompt->text + length, key, &(mbstate_t){ 0 });
        else
            prompt->complaint = "too long";
    }
    prompt->text[length] = '\0';
    return 0;
}

static int act(struct screen *screen, enum action action) {
    switch (action) {
    case ACTION_NEXT_METRIC:
    case ACTION_PREVIOUS_METRIC:
        return model_step_metric(&screen->model, action == ACTION_NEXT_METRIC) < 0
                   ? -ENOMEM
                   : model_update(&screen->model);
    case ACTION_FILTER_CGROUP:
    case ACTION_FILTER_PROCESS:
        screen->prompt = (struct prompt){ .action = action };
        return 0;
    case ACTION_CLEAR_FILTER:
        filter_release(&screen->model.filter);
        screen->model.filter = filter_empty();
        return model_update(&screen->model);
    case ACTION_PAUSE:
        screen->paused = !screen->paused;
        frame_reset(screen->gathering, screen->model.epoch->counter_count);
        return 0;
    case ACTION_HELP:
        screen->helping = true;
        return 0;
    default:
        return 0;
    }
}

int screen_press(struct screen *screen, int key) {
    if (screen->helping) {
        screen->helping = false;
        return ACTION_NONE;
    }
    if (screen->prompt.action != ACTION_NONE) {
        int r = edit_prompt(screen, key);
        return r < 0 ? r : ACTION_NONE;
    }
    enum action action = action_of(key);
    int r = act(screen, action);
    return r < 0 ? r : (int)action;
}
