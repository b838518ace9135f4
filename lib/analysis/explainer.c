#include "lib/analysis/explainer.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/analysis/hot_code.h"
#include "lib/analysis/search.h"
#include "lib/base/time.h"

enum {
    OPEN_EPISODES_MAX = 1024
};

static const uint64_t pause_min_ns = 5 * NS_PER_S;
/* One short frame says little of which CPUs are free, so advice takes them together. */
static const uint64_t advice_basis_enough_ns = NS_PER_S / 10 * 9;
static const uint64_t advice_basis_max_ns = 2 * NS_PER_S;

/* A rule and a subject from their first sighting on. It is a finding once that has an id. */
struct episode {
    struct evidence evidence;
    struct finding finding;
    uint64_t first_ns; /* these two are CLOCK_MONOTONIC */
    uint64_t last_ns;
    uint64_t held_ns;
    uint64_t advised_ns; /* the length of the time that its advice rests on */
    bool seen_now;
    bool rests; /* it has lost time, but none in its last frame */
    char *message;
    char *advice;
    struct story story;
    struct profile subject_profile;
    struct profile culprit_profile;
};

struct explainer {
    const struct rules *rules;
    struct explainer_options options;
    const struct epoch *epoch;
    struct search *search;
    struct adviser *adviser;
    struct frame *recent;       /* short frames in which something was seen, merged */
    struct coverage *coverages; /* both have one for each rule */
    struct reason *reasons;
    struct table sightings;
    struct table episodes; /* of struct episode *: the findings by rank, then the others */
    size_t finding_count;
    uint64_t last_id;
    uint64_t covered_ns;
    bool left_some_out;
    bool forgot_some;
};

static void episode_free(struct episode *episode) {
    evidence_release(&episode->evidence);
    profile_release(&episode->subject_profile);
    profile_release(&episode->culprit_profile);
    free(episode->message);
    free(episode->advice);
    free(episode);
}

int explainer_new(const struct rules *rules, const struct explainer_options *options,
                  struct explainer **ret) {
    CLEANUP(explainer_freep) struct explainer *explainer = malloc(sizeof(*explainer));
    if (!explainer)
        return -ENOMEM;
    *explainer = (struct explainer){
        .rules = rules,
        .options = options ? *options : (struct explainer_options){ 0 },
        .coverages = calloc(rules->all.count + 1, sizeof(struct coverage)),
        .reasons = calloc(rules->all.count + 1, sizeof(struct reason)),
        .sightings = ARRAY_OF(struct sighting),
        .episodes = ARRAY_OF(struct episode *),
    };
    if (!explainer->coverages || !explainer->reasons || adviser_new(&explainer->adviser) < 0 ||
        frame_new(&explainer->recent) < 0)
        return -ENOMEM;
    *ret = TAKE(explainer);
    return 0;
}

void explainer_free(struct explainer *explainer) {
    if (!explainer)
        return;
    TABLE_FOREACH(struct episode *, episode, &explainer->episodes)
        episode_free(*episode);
    table_release(&explainer->episodes);
    sightings_clear(&explainer->sightings);
    table_release(&explainer->sightings);
    search_free(explainer->search);
    adviser_free(explainer->adviser);
    frame_free(explainer->recent);
    free(explainer->coverages);
    free(explainer->reasons);
    free(explainer);
}

int explainer_set_epoch(struct explainer *explainer, const struct epoch *epoch) {
    search_free(TAKE(explainer->search));
    explainer->epoch = epoch;
    frame_reset(explainer->recent, 0);
    enum rule_choice choice = epoch_has_several_hosts(epoch)       ? RULES_ACROSS_HOSTS
                              : explainer->options.is_one_of_hosts ? RULES_OF_ONE_HOST
                                                                   : RULES_ALL;
    return search_new(explainer->rules, choice, epoch, explainer->coverages, &explainer->search);
}

static void announce(const struct explainer *explainer, enum finding_event event,
                     const struct episode *episode) {
    if (explainer->options.on_event)
        explainer->options.on_event(event, &episode->finding, explainer->options.context);
}

static void end_episode(const struct explainer *explainer, struct episode *episode) {
    bool goes_on = episode->finding.id && !episode->finding.ended;

    episode->finding.ended = true;
    if (goes_on)
        announce(explainer, FINDING_ENDED, episode);
}

/* `now_ns` lies before the episode after a reboot. */
static bool is_over(const struct episode *episode, uint64_t now_ns) {
    if (now_ns < episode->first_ns)
        return true;
    if (!episode->finding.id)
        return now_ns - episode->first_ns > 2 * episode->held_ns;
    return saturating_sub(now_ns, episode->last_ns) >= MAX(pause_min_ns, episode->evidence.rule->for_ns);
}

static void end_episodes_over(struct explainer *explainer, uint64_t now_ns) {
    TABLE_FOREACH(struct episode *, episode, &explainer->episodes)
        if (!(*episode)->finding.ended && !(*episode)->seen_now && is_over(*episode, now_ns))
            end_episode(explainer, *episode);
}

static struct episode *find_episode(const struct explainer *explainer, const struct evidence *seen) {
    TABLE_FOREACH(struct episode *, episode, &explainer->episodes)
        if ((*episode)->evidence.rule == seen->rule && !(*episode)->finding.ended &&
            party_equal(&(*episode)->evidence.subject, &seen->subject))
            return *episode;
    return NULL;
}

static int open_episode(struct explainer *explainer, const struct evidence *seen, const struct frame *frame,
                        struct episode **ret) {
    struct episode *episode = calloc(1, sizeof(*episode));

    if (!episode)
        return -ENOMEM;
    if (evidence_init(&episode->evidence, seen->rule, &seen->subject) < 0 ||
        table_extend(&explainer->episodes, (const void *)&episode, 1) < 0) {
        episode_free(episode);
        return -ENOMEM;
    }
    episode->first_ns = frame->start_ns;
    episode->finding = (struct finding){
        .first_ns = frame->start_ns, .start_ns = frame->wall_start_ns, .message = "", .advice = ""
    };
    *ret = episode;
    return 0;
}

static int take_sighting(struct explainer *explainer, const struct evidence *seen,
                         const struct frame *frame) {
    struct episode *episode = find_episode(explainer, seen);

    if (!episode && explainer->episodes.count >= OPEN_EPISODES_MAX + EXPLAINER_ENDED_MAX) {
        explainer->left_some_out = true;
        return 0;
    }
    if (!episode && open_episode(explainer, seen, frame, &episode) < 0)
        return -ENOMEM;
    int r = evidence_merge(&episode->evidence, seen);
    evidence_conclude(&episode->evidence, explainer->epoch->topology, &episode->finding);
    episode->seen_now = true;
    episode->rests = seen->lost_s <= 0 && episode->evidence.lost_s > 0;
    episode->held_ns += frame->covered_ns;
    episode->last_ns = frame->end_ns;
    /* By the monotonic clock, so that a step of the other cannot bend its length. */
    episode->finding.end_ns = episode->finding.start_ns + saturating_sub(frame->end_ns, episode->first_ns);
    return r;
}

static bool is_long_enough(const struct rule *rule, uint64_t held_ns) {
    return held_ns >= rule->for_ns / 10 * 9;
}

static struct advice_party advice_party_of(const struct party *party) {
    if (!party->known || dimension_is_place(party->level))
        return (struct advice_party){ 0 };
    return (struct advice_party){ party->cgroup, party->pid,
                                  party->level.kind == DIMENSION_THREAD ? party->number : 0 };
}

static int rewrite(const struct template *template, const struct template_input *input, char **text,
                   const char **shown) {
    char *written = NULL;

    int r = template_render(template, input, &written);
    if (r < 0)
        return r;
    free(*text);
    *shown = *text = written;
    return 0;
}

static int describe(struct explainer *explainer, struct episode *episode, const struct frame *basis) {
    const struct rule *rule = episode->evidence.rule;
    struct finding *finding = &episode->finding;
    struct template_input input = { finding, episode->evidence.figures, &episode->story, explainer->adviser };
    struct advice_case situation = { explainer->epoch, basis, advice_party_of(&finding->subject),
                                     advice_party_of(&finding->culprit), &finding->cpus };

    episode->story.phases = explainer->options.phases;
    episode->story.lead_ns = (uint64_t)(search_window_s(explainer->search, rule) * NS_PER_S);
    episode->story.start_ns = episode->first_ns;
    episode->story.end_ns = episode->last_ns;
    adviser_consider(explainer->adviser, &situation);
    if (explainer->options.is_one_of_hosts || epoch_has_several_hosts(explainer->epoch))
        epoch_host_name(explainer->epoch, finding->subject.host, finding->host);
    int r = rewrite(&rule->message, &input, &episode->message, &finding->message);
    if (!*finding->message)
        finding->message = rule->name;
    /* The stub of a frame at the end of a span is no better basis. Nor can a resting culprit be moved. */
    bool is_stub = basis->covered_ns < MIN(episode->advised_ns, advice_basis_enough_ns);
    if (r < 0 || (episode->advice && (episode->rests || is_stub)))
        return r;
    episode->advised_ns = basis->covered_ns;
    return rewrite(&rule->advice, &input, &episode->advice, &finding->advice);
}

/* Call it once after each describe(), whose message it adds to. */
static int name_hot_code(struct episode *episode, const struct frame *frame, const struct filter *filter) {
    struct finding *finding = &episode->finding;

    if (frame->samples.count == 0 && episode->subject_profile.spots.row_size == 0)
        return 0;
    /* A filter selects victims, not their culprits. */
    if (profile_add(&episode->subject_profile, frame, &finding->subject, &finding->cpus, filter) < 0 ||
        profile_add(&episode->culprit_profile, frame, &finding->culprit, &finding->cpus, NULL) < 0 ||
        profile_conclude(&episode->subject_profile, &finding->subject_code) < 0 ||
        profile_conclude(&episode->culprit_profile, &finding->culprit_code) < 0)
        return -ENOMEM;
    if (finding->message != episode->message)
        return 0;
    int r = hot_code_mention(finding, &episode->message);
    finding->message = episode->message;
    return r;
}

static int find_advice_basis(struct explainer *explainer, const struct frame *frame,
                             const struct frame **ret) {
    bool merges = explainer->sightings.count > 0 && frame->covered_ns < advice_basis_enough_ns;

    if (!merges || explainer->recent->covered_ns >= advice_basis_max_ns)
        frame_reset(explainer->recent, frame->counter_count);
    *ret = merges ? explainer->recent : frame;
    return merges ? frame_merge(explainer->recent, frame) : 0;
}

static int by_rank(const void *a, const void *b, void *context) {
    const struct finding *first = &(*(struct episode *const *)a)->finding;
    const struct finding *second = &(*(struct episode *const *)b)->finding;

    (void)context;
    if (!first->id != !second->id)
        return first->id ? -1 : 1;
    if (first->lost_s != second->lost_s)
        return first->lost_s > second->lost_s ? -1 : 1;
    if (first->severity != second->severity)
        return first->severity > second->severity ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

static struct episode **episode_at(const struct explainer *explainer, size_t position) {
    return (struct episode **)table_at(&explainer->episodes, position);
}

/* Frees the episodes that have ended and have no id, and ranks the rest. */
static void tidy(struct explainer *explainer) {
    size_t kept = 0;

    explainer->finding_count = 0;
    for (size_t i = 0; i < explainer->episodes.count; i++) {
        struct episode *episode = *episode_at(explainer, i);
        explainer->finding_count += episode->finding.id != 0;
        if (episode->finding.ended && !episode->finding.id)
            episode_free(episode);
        else
            *episode_at(explainer, kept++) = episode;
    }
    table_truncate(&explainer->episodes, kept);
    table_sort(&explainer->episodes, by_rank, NULL);
}

static void forget_surplus(struct explainer *explainer) {
    for (;;) {
        struct finding *first_to_go = NULL;
        size_t ended = 0;

        TABLE_FOREACH(struct episode *, episode, &explainer->episodes) {
            struct finding *finding = &(*episode)->finding;
            if (!finding->id || !finding->ended)
                continue;
            ended++;
            if (!first_to_go || (explainer->options.keeps_costliest ? finding->lost_s <= first_to_go->lost_s
                                                                    : finding->end_ns < first_to_go->end_ns))
                first_to_go = finding;
        }
        if (ended <= EXPLAINER_ENDED_MAX)
            return;
        first_to_go->id = 0;
        explainer->forgot_some = true;
    }
}

/* The costliest come first, so they have the first pick of free CPUs. */
static int report_episodes(struct explainer *explainer, const struct frame *frame,
                           const struct filter *filter) {
    uint64_t known_id = explainer->last_id;
    const struct frame *basis = NULL;
    int r = find_advice_basis(explainer, frame, &basis);

    TABLE_FOREACH(struct episode *, episode, &explainer->episodes)
        if ((*episode)->seen_now && !(*episode)->finding.id &&
            is_long_enough((*episode)->evidence.rule, (*episode)->held_ns))
            (*episode)->finding.id = ++explainer->last_id;
    forget_surplus(explainer);
    tidy(explainer);
    adviser_begin(explainer->adviser);
    TABLE_FOREACH(struct episode *, episode, &explainer->episodes) {
        if (r >= 0 && (*episode)->seen_now && (*episode)->finding.id)
            r = describe(explainer, *episode, basis);
        if (r >= 0 && (*episode)->seen_now && (*episode)->finding.id)
            r = name_hot_code(*episode, frame, filter);
        if ((*episode)->finding.id > known_id)
            announce(explainer, FINDING_BEGAN, *episode);
        (*episode)->seen_now = false;
    }
    return r;
}

int explainer_add(struct explainer *explainer, const struct frame *frame, const struct filter *filter) {
    if (!explainer->search)
        return -EINVAL;
    if (frame->covered_ns == 0)
        return 0;
    explainer->covered_ns += frame->covered_ns;
    end_episodes_over(explainer, frame->start_ns);
    sightings_clear(&explainer->sightings);
    int r = search_frame(explainer->search, frame, filter, &explainer->sightings);
    if (r < 0)
        return r;
    explainer->left_some_out |= r > 0;
    TABLE_FOREACH(struct sighting, sighting, &explainer->sightings)
        sighting->goes_on = find_episode(explainer, &sighting->evidence) != NULL;
    sightings_hide_overlaps(&explainer->sightings);
    TABLE_FOREACH(const struct sighting, sighting, &explainer->sightings)
        if (r >= 0 && !sighting->hidden)
            r = take_sighting(explainer, &sighting->evidence, frame);
    end_episodes_over(explainer, frame->end_ns);
    int reported = report_episodes(explainer, frame, filter);
    return r < 0 ? r : reported;
}

void explainer_finish(struct explainer *explainer) {
    TABLE_FOREACH(struct episode *, episode, &explainer->episodes)
        end_episode(explainer, *episode);
    forget_surplus(explainer);
    tidy(explainer);
}

int explainer_absorb(struct explainer *explainer, struct explainer *host) {
    explainer_finish(host);
    if (host->episodes.count &&
        table_extend(&explainer->episodes, host->episodes.rows, host->episodes.count) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct episode *, episode, &host->episodes)
        (*episode)->finding.id = ++explainer->last_id;
    table_truncate(&host->episodes, 0);
    explainer->left_some_out |= host->left_some_out;
    explainer->forgot_some |= host->forgot_some;
    for (size_t i = 0; i < explainer->rules->all.count; i++) {
        struct coverage *coverage = &explainer->coverages[i];
        coverage->had_value |= host->coverages[i].had_value;
        coverage->was_withheld |= host->coverages[i].was_withheld;
        coverage->lacking = quality_worst(coverage->lacking, host->coverages[i].lacking);
        if (*host->coverages[i].why.text)
            coverage->why = host->coverages[i].why;
    }
    explainer_finish(explainer);
    return 0;
}

size_t explainer_finding_count(const struct explainer *explainer) {
    return explainer->finding_count;
}

const struct finding *explainer_finding(const struct explainer *explainer, size_t rank) {
    return &(*episode_at(explainer, rank))->finding;
}

bool explainer_left_some_out(const struct explainer *explainer) {
    return explainer->left_some_out || explainer->forgot_some;
}

bool explainer_missed_some(const struct explainer *explainer) {
    return explainer->left_some_out;
}

/* NULL for a rule that was checked in full. Before the first frame, it goes by the epoch alone. */
static const char *why_unchecked(const struct explainer *explainer, const struct rule *rule,
                                 const struct coverage *coverage, struct reason *text) {
    const char *no_value = config_value(rule->section, "no_value");
    char needed[AMOUNT_TEXT_SIZE];

    if (*coverage->why.text)
        reason_set(text, 0, "%s%s", coverage->had_value ? "for part of the time, " : "", coverage->why.text);
    else if (coverage->was_withheld)
        reason_set(text, 0, "%s kept for root and the group topotop",
                   coverage->had_value ? "checked for your own tasks only; the rest is" : "its data is");
    else if (!coverage->had_value && coverage->lacking == QUALITY_UNDEFINED)
        reason_set(text, 0, "%s",
                   no_value && *no_value ? no_value : "its condition had no value in this span");
    else if (!coverage->had_value && coverage->lacking != QUALITY_EXACT)
        reason_set(text, 0, "its data is missing: %s", quality_help(coverage->lacking));
    else if (explainer->covered_ns && !is_long_enough(rule, explainer->covered_ns))
        reason_set(text, 0, "it needs a span of %s",
                   amount_format(ns_to_seconds(rule->for_ns), UNIT_SECONDS, needed));
    else
        return NULL;
    return text->text;
}

int explainer_list_unchecked(struct explainer *explainer, struct table *unchecked) {
    TABLE_FOREACH(const struct rule *, rule, &explainer->rules->reporting) {
        size_t position = table_position(&explainer->rules->all, *rule);
        struct unchecked entry = { (*rule)->name,
                                   why_unchecked(explainer, *rule, &explainer->coverages[position],
                                                 &explainer->reasons[position]),
                                   explainer->coverages[position].had_value };
        if (entry.why && table_extend(unchecked, &entry, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}
