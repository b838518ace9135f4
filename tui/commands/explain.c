#include "tui/commands/explain.h"

#include "lib/base/time.h"
#include "tui/commands/explain_hosts.h"
#include "tui/commands/explain_output.h"
#include "tui/commands/runs_output.h"
#include "tui/source/span.h"

static const uint64_t default_span_ns = 5 * NS_PER_S;

struct explain_state {
    const struct options *options;
    struct explanation explanation;
    struct output output;
};

static void explain_state_release(struct explain_state *state) {
    explainer_free(state->explanation.explainer);
    phases_free(state->explanation.phases);
    table_release(&state->explanation.unchecked);
    instances_free(state->explanation.instances);
    table_release(&state->explanation.regions);
}

static int prepare(struct explain_state *state) {
    const struct definitions *definitions = &state->options->definitions;
    struct explanation *explanation = &state->explanation;
    struct reason why;

    int r = phases_new(definitions->monitors, &explanation->phases, &why);
    if (r < 0)
        return log_error(r == -EINVAL ? ERROR_USAGE : r, "%s", why.text);
    struct explainer_options wishes = { .keeps_costliest = true, .phases = explanation->phases };
    r = explainer_new(definitions->rules, &wishes, &explanation->explainer);
    explanation->regions = ARRAY_OF(struct repeated_region);
    if (r >= 0)
        r = instances_new(&explanation->instances);
    return r < 0 ? log_errno(r, "cannot apply the rules") : 0;
}

static int on_epoch(const struct epoch *epoch, void *context) {
    struct explain_state *state = context;
    struct explanation *explanation = &state->explanation;

    snprintf(explanation->host, sizeof(explanation->host), "%s", epoch->host);
    explanation->collector = epoch->collector;
    explanation->has_regions |= epoch->has_regions;
    if (phases_set_epoch(explanation->phases, epoch) < 0 ||
        explainer_set_epoch(explanation->explainer, epoch) < 0)
        return log_errno(-ENOMEM, "cannot apply the rules");
    return state->output.stream ? 0 : output_open(&state->output, state->options->output.path);
}

static int on_frame(const struct frame *frame, const struct filter *filter, void *context) {
    struct explanation *explanation = &((struct explain_state *)context)->explanation;

    if (!explanation->covered_ns)
        explanation->wall_start_ns = frame->wall_start_ns;
    explanation->covered_ns += frame->covered_ns;
    for (enum health_count i = 0; i < HEALTH_COUNT; i++)
        explanation->health[i] += frame->health[i];
    if (frame_is_much_unattributed(frame))
        explanation->unattributed_ns += frame_unattributed_ns(frame);

    int r = phases_add(explanation->phases, frame, filter);
    if (r >= 0)
        r = explainer_add(explanation->explainer, frame, filter);
    if (r >= 0)
        r = instances_add(explanation->instances, frame, filter);
    return r < 0 ? log_errno(r, "cannot apply the rules") : 0;
}

static int conclude(struct explain_state *state) {
    struct explanation *explanation = &state->explanation;

    if (!explanation->covered_ns)
        return output_close(&state->output);
    explainer_finish(explanation->explainer);
    explanation->rule_count = rules_count(state->options->definitions.rules);
    int r = explainer_list_unchecked(explanation->explainer, &explanation->unchecked);
    if (r >= 0)
        r = instances_conclude(explanation->instances, &explanation->regions);
    if (r >= 0)
        r = explanation_print(explanation, state->options->output.format, state->output.stream);
    return output_finish(&state->output, r);
}

int explain_run(const struct options *options) {
    CLEANUP(explain_state_release)
    struct explain_state state = { options, .explanation.unchecked = ARRAY_OF(struct unchecked) };
    struct span_consumer consumer = { on_epoch, on_frame, &state, .keeps_all = true };
    struct options bounded = *options;

    bounded.source.welcomes_regions = true;
    if (!options->replay && !options->span.command && !options->span.duration_ns)
        bounded.span.duration_ns = default_span_ns;
    int r = prepare(&state);
    if (r < 0)
        return r;
    int status = span_run(&bounded, &consumer);
    if (status == 0)
        status = explain_each_host(options, state.explanation.explainer);
    r = conclude(&state);
    return status != 0 ? status : r;
}
