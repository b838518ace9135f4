#include "daemon/serve/findings.h"

#include <errno.h>
#include <string.h>

#include "daemon/serve/journal_findings.h"
#include "lib/analysis/phases.h"

/* One for the process, as the log is. */
static struct {
    struct sink sink;
    /* Taken up with the next frame, so that a reload which fails after all disturbs nothing. */
    const struct settings *offered;
    struct settings *held; /* whose rules the explainer borrows; reloads may have passed them by */
    struct findings findings;
    struct phases *phases; /* for messages that say what changed */
    struct finding_log log;
    struct table unchecked;
    struct frame *pieces;
    const struct epoch *epoch;
    uint64_t epoch_id;
    bool fails;
} state;

static int is_enabled(const struct settings *settings, struct reason *why) {
    const struct config_entry *enabled =
        config_entry(config_find(settings->config, SECTION_FINDINGS, ""), "enabled");
    return enabled ? config_yes_or_no(enabled, why) : 1;
}

static struct rule_account *account_of(const char *rule) {
    struct rule_account *account = table_first(&state.findings.accounts);

    while (strcmp(account->rule, rule) != 0)
        account++;
    return account;
}

static void on_event(enum finding_event event, const struct finding *finding, void *context) {
    (void)context;
    if (event == FINDING_BEGAN) {
        account_of(finding->rule)->began++;
        finding_log_begin(&state.log, finding);
    } else {
        account_of(finding->rule)->ended_lost_s += finding->lost_s;
        finding_log_end(&state.log, finding);
    }
}

static void stop_explaining(void) {
    finding_log_close(&state.log, state.findings.explainer);
    explainer_free(TAKE(state.findings.explainer));
    phases_free(TAKE(state.phases));
    table_release(&state.findings.accounts);
    table_release(&state.unchecked);
    frame_free(TAKE(state.pieces));
    settings_drop(TAKE(state.held));
}

static int start_explaining(const struct settings *settings) {
    struct reason why;

    state.held = settings_hold(settings);
    state.findings.accounts = ARRAY_OF(struct rule_account);
    state.unchecked = ARRAY_OF(struct unchecked);
    state.log = finding_log_empty();
    state.epoch = NULL;

    int r = frame_new(&state.pieces);
    if (r >= 0)
        r = phases_new(rules_monitors(settings->rules), &state.phases, &why);
    for (size_t i = 0; r >= 0 && i < rules_count(settings->rules); i++)
        r = table_extend(&state.findings.accounts,
                         &(struct rule_account){ .rule = rules_name(settings->rules, i) }, 1);
    return r < 0 ? r
                 : explainer_new(settings->rules,
                                 &(struct explainer_options){ .on_event = on_event, .phases = state.phases },
                                 &state.findings.explainer);
}

static bool mean_the_same(const struct config *a, const struct config *b) {
    static const enum section_kind kinds[] = { SECTION_RULE, SECTION_MONITOR, SECTION_SIGNAL, SECTION_EVENT,
                                               SECTION_PLUGIN };

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (!config_alike(a, b, kinds[i], NULL))
            return false;
    return true;
}

static int take_up_settings(const struct settings *settings) {
    struct reason why;
    bool enabled = is_enabled(settings, &why) > 0;

    if (enabled && state.findings.explainer && mean_the_same(state.held->config, settings->config))
        return 0;
    stop_explaining();
    return enabled ? start_explaining(settings) : 0;
}

static int explain(const struct epoch *epoch, const struct frame *frame) {
    const struct filter everything = filter_empty();

    if (state.epoch != epoch || state.epoch_id != epoch->id) {
        frame_reset(state.pieces, epoch->counter_count);
        state.epoch = NULL;
        if (explainer_set_epoch(state.findings.explainer, epoch) < 0 ||
            phases_set_epoch(state.phases, epoch) < 0)
            return -ENOMEM;
        state.epoch = epoch;
        state.epoch_id = epoch->id;
    }
    int r = frame_join_pieces(state.pieces, epoch, &frame);
    if (r == 0)
        return 0;
    if (r > 0)
        r = phases_add(state.phases, frame, &everything);
    if (r >= 0)
        r = explainer_add(state.findings.explainer, frame, &everything);
    frame_reset(state.pieces, epoch->counter_count);
    return r;
}

static int settle_accounts(void) {
    struct explainer *explainer = state.findings.explainer;

    TABLE_FOREACH(struct rule_account, account, &state.findings.accounts)
        *account = (struct rule_account){ .rule = account->rule,
                                          .began = account->began,
                                          .lost_growth_s = -account->lost_s,
                                          .lost_s = account->ended_lost_s,
                                          .ended_lost_s = account->ended_lost_s };
    for (size_t rank = 0; rank < explainer_finding_count(explainer); rank++) {
        const struct finding *finding = explainer_finding(explainer, rank);
        if (finding->ended)
            continue;
        struct rule_account *account = account_of(finding->rule);
        account->going_on++;
        account->lost_s += finding->lost_s;
    }
    TABLE_FOREACH(struct rule_account, account, &state.findings.accounts)
        account->lost_growth_s += account->lost_s;

    table_truncate(&state.unchecked, 0);
    int r = explainer_list_unchecked(explainer, &state.unchecked);
    TABLE_FOREACH(const struct unchecked, unchecked, &state.unchecked) {
        account_of(unchecked->rule)->unchecked = unchecked->why;
        account_of(unchecked->rule)->has_no_data = !unchecked->partly;
    }
    return r;
}

static void take(struct sink *sink, const struct epoch *epoch, const struct frame *frame) {
    (void)sink;
    int r = state.offered ? take_up_settings(state.offered) : 0;
    if (r >= 0)
        state.offered = NULL;
    if (state.findings.explainer) {
        TABLE_FOREACH(struct rule_account, account, &state.findings.accounts)
            account->began = 0;
        r = explain(epoch, frame);
        finding_log_catch_up(&state.log, state.findings.explainer);
        if (settle_accounts() < 0)
            r = -ENOMEM;
    }
    if (r < 0 && !state.fails)
        log_errno(r, "cannot look for findings");
    state.fails = r < 0;
}

static int follow(struct sink *sink, const struct settings *settings, sd_event *loop, struct reason *why) {
    (void)sink;
    (void)loop;
    (void)why;
    state.offered = settings;
    return 1;
}

static void close_sink(struct sink *sink) {
    (void)sink;
    stop_explaining();
}

static int open_sink(const struct settings *settings, sd_event *loop, struct sink **ret, struct reason *why) {
    state.sink = (struct sink){ .take = take, .follow = follow, .free = close_sink };
    *ret = &state.sink;
    return follow(*ret, settings, loop, why);
}

static int check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    CLEANUP(phases_freep) struct phases *phases = NULL;

    (void)epoch;
    return is_enabled(settings, why) < 0 ? -EINVAL : phases_new(settings->monitors, &phases, why);
}

const struct sink_kind findings_sink = { .check = check, .open = open_sink };

const struct findings *findings_now(void) {
    return state.findings.explainer ? &state.findings : NULL;
}
