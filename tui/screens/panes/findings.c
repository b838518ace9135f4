/* What the rules have found over all the time that there is, and the phases of that time. */
#include "tui/screens/panes/findings.h"

#include <errno.h>
#include <sys/param.h>

#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

#define UNCHECKED_ROW UINT64_MAX

size_t findings_row_count(const struct findings_view *view) {
    const struct inquiry *inquiry = view->scene.inquiry;
    return view->lists_phases ? inquiry_phase_count(inquiry)
                              : inquiry->findings.count + (inquiry->unchecked.count > 0);
}

const struct finding *findings_finding_at(const struct findings_view *view, size_t row) {
    const struct table *findings = &view->scene.inquiry->findings;
    return !view->lists_phases && row < findings->count ? *(const struct finding **)table_at(findings, row)
                                                        : NULL;
}

const struct phase *findings_phase_at(const struct findings_view *view, size_t row) {
    return view->lists_phases && row < findings_row_count(view) ? phases_at(view->scene.inquiry->phases, row)
                                                                : NULL;
}

static uint64_t identity_of(const struct findings_view *view, size_t row) {
    const struct finding *finding = findings_finding_at(view, row);
    return view->lists_phases ? row + 1 : finding ? finding->id : UNCHECKED_ROW;
}

size_t findings_selected_row(const struct findings_view *view) {
    for (size_t row = 0; view->chosen && row < findings_row_count(view); row++)
        if (identity_of(view, row) == view->chosen)
            return row;
    return 0;
}

static const struct finding *selected_finding(const struct findings_view *view) {
    return findings_finding_at(view, findings_selected_row(view));
}

static void select_row(struct findings_view *view, int64_t row) {
    int64_t count = (int64_t)findings_row_count(view);

    view->chosen = count ? identity_of(view, (size_t)MAX(0, MIN(row, count - 1))) : 0;
    view->text_scroll = 0;
}

static int update(void *pane, const struct pane_scene *scene, unsigned changes) {
    struct findings_view *view = pane;

    view->scene = *scene;
    scene->inquiry->is_wanted = true;
    /* Findings are numbered afresh under another filter. Coming back to this view keeps the selection. */
    if (changes == CHANGED_FILTER)
        view->chosen = 0;
    return 0;
}

static int visit(struct findings_view *view) {
    size_t row = findings_selected_row(view);
    const struct finding *finding = findings_finding_at(view, row);
    const struct phase *phase = findings_phase_at(view, row);

    if (finding || phase)
        timeline_go_to(view->scene.timeline, finding ? finding->first_ns : phase->start_ns);
    select_row(view, (int64_t)row);
    return finding ? PANE_VISIT : 0;
}

static int act(void *pane, enum action action) {
    struct findings_view *view = pane;
    int64_t row = (int64_t)findings_selected_row(view);
    int64_t page = MAX(1, view->rows.height - 1);

    if (action == ACTION_UP || action == ACTION_DOWN)
        select_row(view, row + (action == ACTION_UP ? -1 : 1));
    else if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
        select_row(view, row + (action == ACTION_PAGE_UP ? -page : page));
    else if (action == ACTION_LAST)
        select_row(view, INT64_MAX);
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        view->text_scroll += MAX(1, view->text_height - 1) * (action == ACTION_LEFT ? -1 : 1);
    if (action == ACTION_FIRST || action == ACTION_GROUP) {
        view->lists_phases ^= action == ACTION_GROUP;
        view->chosen = 0;
        view->text_scroll = 0;
    }
    return action == ACTION_OPEN ? visit(view) : 0;
}

static int click(void *pane, int x, int y) {
    struct findings_view *view = pane;

    if (!rect_holds(view->rows, x, y))
        return 0;
    size_t row = view->first_row + (size_t)(y - view->rows.y);
    if (view->chosen && row == findings_selected_row(view))
        return visit(view);
    select_row(view, (int64_t)row);
    return 0;
}

static int selection(void *pane, struct filter *filter) {
    const struct finding *finding = selected_finding(pane);

    if (!finding)
        return 0;
    const struct party *subject = &finding->subject;
    if (dimension_is_place(subject->level)) {
        filter->cpus = finding->cpus;
        filter->has_cpus = cpulist_count(&finding->cpus) > 0;
        return filter->has_cpus;
    }
    if (subject->level.kind == DIMENSION_CGROUP)
        return key_select((struct key){ .type = KEY_TEXT, .text = subject->cgroup }, filter);
    filter->pids_are_tids = subject->level.kind == DIMENSION_THREAD;
    return filter_add_pid(filter, subject->number) < 0 ? -ENOMEM : 1;
}

static void place(void *pane, struct cpulist *ret) {
    *ret = selected_finding(pane)->cpus;
}

static void explain(void *pane, struct reason *sentence) {
    const struct findings_view *view = pane;
    const struct inquiry *inquiry = view->scene.inquiry;
    const struct phase *phase = inquiry_shown_phase(inquiry);
    double progress = inquiry_progress(inquiry);

    if (inquiry->explainer && progress < 1 &&
        timeline_step_at(inquiry->timeline, inquiry->read_ns) + 2 <
            timeline_position(inquiry->timeline).steps)
        reason_set(sentence, 0, "Still reading: %d%% so far.", (int)(100 * progress));
    else if (inquiry->explainer && explainer_left_some_out(inquiry->explainer))
        reason_set(sentence, 0, "There were too many findings, so some are left out. A filter narrows them.");
    else if (!view->lists_phases && inquiry->unchecked.count > 0 &&
             view->first_row + (size_t)view->rows.height < findings_row_count(view))
        reason_set(sentence, 0, "Not every rule was checked. End shows which, and why.");
    else if (phase)
        reason_set(sentence, 0, "The map is in phase %s.", phase->label);
}

static int init(void *pane) {
    (void)pane;
    return 0;
}

static void release(void *pane) {
    (void)pane;
}

const struct pane_type findings_pane = {
    .name = "Findings",
    .actions = { ACTION_OPEN, ACTION_GROUP },
    .size = sizeof(struct findings_view),
    .init = init,
    .release = release,
    .update = update,
    .paint = findings_paint,
    .act = act,
    .click = click,
    .selection = selection,
    .place = place,
    .explain = explain,
};
