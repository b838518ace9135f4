#include "lib/monitor/suspects.h"

#include <errno.h>
#include <math.h>

#include "lib/analysis/significance.h"
#include "lib/query/company.h"
#include "lib/query/members.h"

/* Shares of one CPU. A sample between the first two counts for neither side. */
#define RUN_PRESENT 0.5
#define RUN_ABSENT 0.1
#define CROWD_MAX 0.25

enum {
    SAMPLES_MIN = 5, /* on each side */
    SPELLS_MIN = 3,
    TRACKS_MAX = 8192,
};

/* Bit n is about the sample that came n before the newest. */
__extension__ typedef unsigned __int128 ages;

/* One task at one place, as a neighbour. */
struct presence {
    uint64_t place;
    uint64_t identity;
    uint64_t halves[2][2]; /* `present` and `seen`; a table aligns its rows to 8 bytes only */
};

/* And as a victim. */
struct track {
    uint64_t identity;
    uint64_t place;
    uint64_t sampled; /* suspects.taken at its last sample */
    uint64_t row;     /* in that sample */
    uint64_t valid[2];
    uint64_t with[2]; /* the samples on each side of its suspect */
    uint64_t without[2];
    uint64_t suspect; /* or 0 */
    double confidence;
    unsigned tested;
    unsigned untested;
    bool suspect_runs;
    float values[SUSPECT_COLUMNS_MAX][SUSPECT_SAMPLES]; /* rings; NAN where there is none */
};

struct suspects {
    struct query *unfiltered;
    struct query *everyone; /* that one, or the caller's if it left nobody out */
    struct table company;
    struct table newest;    /* of struct visit */
    struct table presences; /* by place */
    struct table tracks;
    uint64_t taken;
    uint64_t columns[SUSPECT_COLUMNS_MAX];
    unsigned column_count;
};

struct visit {
    uint64_t identity;
    struct company company;
    const struct work_row *work; /* once someone has asked */
};

enum {
    PRESENT,
    SEEN
};

static ages get(const uint64_t halves[2]) {
    return (ages)halves[1] << 64 | halves[0];
}

static void set(uint64_t halves[2], ages bits) {
    halves[0] = (uint64_t)bits;
    halves[1] = (uint64_t)(bits >> 64);
}

static int count_of(ages bits) {
    return __builtin_popcountll((uint64_t)bits) + __builtin_popcountll((uint64_t)(bits >> 64));
}

static size_t slot(const struct suspects *suspects, unsigned age) {
    return (suspects->taken - age) % SUSPECT_SAMPLES;
}

bool suspects_suits(const struct grouping *grouping) {
    size_t tasks = 0;

    for (size_t i = 0; i < grouping->count; i++) {
        if (dimension_is_counterpart(grouping->dimensions[i]))
            return false;
        tasks += !dimension_is_place(grouping->dimensions[i]);
    }
    return tasks > 0;
}

int suspects_new(const struct grouping *grouping, struct suspects **ret) {
    struct suspects made = {
        .company = ARRAY_OF(struct company),
        .newest = TABLE_OF(struct visit, company),
        .presences = TABLE_OF(struct presence, halves),
        .tracks = TABLE_OF(struct track, place),
    };

    *ret = query_new(grouping, &made.unfiltered) < 0 ? NULL : malloc(sizeof(made));
    if (!*ret) {
        query_free(made.unfiltered);
        return -ENOMEM;
    }
    query_make_lean(made.unfiltered);
    **ret = made;
    return 0;
}

void suspects_free(struct suspects *suspects) {
    if (!suspects)
        return;
    query_free(suspects->unfiltered);
    table_release(&suspects->company);
    table_release(&suspects->newest);
    table_release(&suspects->presences);
    table_release(&suspects->tracks);
    free(suspects);
}

void suspects_forget(struct suspects *suspects) {
    table_truncate(&suspects->presences, 0);
    table_truncate(&suspects->tracks, 0);
}

int suspects_column(struct suspects *suspects, uint64_t name) {
    for (unsigned i = 0; i < suspects->column_count; i++)
        if (suspects->columns[i] == name)
            return (int)i;
    if (suspects->column_count == SUSPECT_COLUMNS_MAX)
        return -E2BIG;
    suspects->columns[suspects->column_count] = name;
    return (int)suspects->column_count++;
}

static void grow_older(struct suspects *suspects) {
    size_t kept = 0;

    suspects->taken++;
    TABLE_FOREACH(struct presence, presence, &suspects->presences) {
        set(presence->halves[PRESENT], get(presence->halves[PRESENT]) << 1);
        set(presence->halves[SEEN], get(presence->halves[SEEN]) << 1);
        if (get(presence->halves[SEEN]))
            *(struct presence *)table_at(&suspects->presences, kept++) = *presence;
    }
    table_truncate(&suspects->presences, kept);

    kept = suspects->tracks.count;
    for (size_t i = kept; i-- > 0;) {
        struct track *track = table_at(&suspects->tracks, i);
        set(track->valid, get(track->valid) << 1);
        set(track->with, get(track->with) << 1);
        set(track->without, get(track->without) << 1);
        track->suspect_runs = false;
        /* One that came and went before it could be judged gives its room back. */
        bool passed = count_of(get(track->valid)) < SAMPLES_MIN &&
                      suspects->taken - track->sampled > 2 * SAMPLES_MIN + 0U;
        if (passed || !get(track->valid))
            *track = *(struct track *)table_at(&suspects->tracks, --kept);
    }
    if (kept < suspects->tracks.count)
        table_truncate(&suspects->tracks, kept);
}

static int by_place(const void *first, const void *second, void *unused) {
    const struct presence *a = first;
    const struct presence *b = second;

    (void)unused;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->identity > b->identity) - (a->identity < b->identity);
}

static int note_company(struct suspects *suspects, const struct epoch *epoch, const struct frame *frame,
                        struct query *everyone) {
    CLEANUP(filter_release) struct filter all = filter_empty();

    table_truncate(&suspects->newest, 0);
    suspects->everyone = everyone ? everyone : suspects->unfiltered;
    if ((!everyone && query_run(suspects->unfiltered, epoch, frame, &all) < 0) ||
        query_company(suspects->everyone, &suspects->company) < 0)
        return -ENOMEM;
    for (size_t row = 0; row < suspects->company.count; row++) {
        const struct company *company = table_at(&suspects->company, row);
        if (company->run <= RUN_ABSENT)
            continue;
        struct visit visit = { query_group_identity(suspects->everyone, row), *company, NULL };
        struct presence *presence = table_upsert(
            &suspects->presences, &(struct presence){ company->place, .identity = visit.identity });
        if (!presence || table_extend(&suspects->newest, &visit, 1) < 0)
            return -ENOMEM;
        presence->halves[SEEN][0] |= 1;
        presence->halves[PRESENT][0] |= company->run >= RUN_PRESENT;
    }
    table_sort(&suspects->presences, by_place, NULL);
    return 0;
}

struct side {
    double spells;
    double mean;
    double squares; /* of the spells' distances from it */
};

static void add_spell(struct side *side, double value) {
    double distance = value - side->mean;

    side->mean += distance / ++side->spells;
    side->squares += distance * (value - side->mean);
}

static struct uncertainty uncertainty_of(const struct side *side) {
    return (struct uncertainty){ sqrt(side->squares / (side->spells - 1) / side->spells), side->spells - 1 };
}

struct contrast {
    double fall;
    struct uncertainty uncertainty;
};

/*
 * Neighbouring samples are not independent, so each unbroken spell on one side counts as one. A change that
 * coincides with a neighbour's start is then one spell against one, which proves nothing.
 */
static bool compare(const struct suspects *suspects, const struct track *track, ages with, ages without,
                    struct contrast *ret) {
    struct side sides[2] = { 0 };
    bool beside = false;
    double sum = 0;
    unsigned count = 0;

    if (count_of(with) < SAMPLES_MIN || count_of(without) < SAMPLES_MIN)
        return false;
    for (unsigned age = 0; with | without; age++, with >>= 1, without >>= 1) {
        if (!((with | without) & 1))
            continue;
        if (count > 0 && beside != (bool)(with & 1)) {
            add_spell(&sides[beside], sum / count);
            sum = count = 0;
        }
        beside = with & 1;
        sum += track->values[0][slot(suspects, age)];
        count++;
    }
    add_spell(&sides[beside], sum / count);
    if (sides[false].spells < SPELLS_MIN || sides[true].spells < SPELLS_MIN)
        return false;
    *ret =
        (struct contrast){ sides[false].mean - sides[true].mean,
                           welch_uncertainty(uncertainty_of(&sides[false]), uncertainty_of(&sides[true])) };
    return true;
}

static size_t first_at(const struct table *presences, uint64_t place) {
    size_t low = 0;

    for (size_t high = presences->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct presence *)table_at(presences, middle))->place < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_suspect(const struct suspects *suspects, struct track *track) {
    struct contrast strongest = { 0, { 1, 1 } };

    track->suspect = track->tested = track->untested = 0;
    for (size_t i = first_at(&suspects->presences, track->place); i < suspects->presences.count; i++) {
        const struct presence *other = table_at(&suspects->presences, i);
        ages with = get(track->valid) & get(other->halves[PRESENT]);
        ages without = get(track->valid) & ~get(other->halves[SEEN]);
        struct contrast contrast;

        if (other->place != track->place)
            break;
        if (other->identity == track->identity)
            continue;
        if (!compare(suspects, track, with, without, &contrast)) {
            track->untested += with & 1;
            continue;
        }
        track->tested++;
        /* The larger t, without a division by an error of 0. */
        if (contrast.fall <= 0 || contrast.fall * strongest.uncertainty.standard_error <=
                                      strongest.fall * contrast.uncertainty.standard_error)
            continue;
        strongest = contrast;
        track->suspect = other->identity;
        track->suspect_runs = with & 1;
        set(track->with, with);
        set(track->without, without);
    }
    /* Bonferroni's correction: among many neighbours, one fits by chance. */
    track->confidence =
        track->suspect ? fmax(1 - track->tested * difference_p(strongest.fall, strongest.uncertainty), 0) : 0;
}

int suspects_add(struct suspects *suspects, const struct epoch *epoch, const struct frame *frame,
                 struct query *everyone, size_t row_count, const uint64_t *identities,
                 struct suspect_values values) {
    grow_older(suspects);
    if (note_company(suspects, epoch, frame, everyone) < 0)
        return -ENOMEM;
    for (size_t row = 0; row < row_count; row++) {
        const struct visit *visit = table_find(&suspects->newest, &identities[row]);
        /* Taking turns on one CPU slows a task too, but that is the scheduler's doing. */
        if (!visit || visit->company.crowd > CROWD_MAX)
            continue;
        struct value value = values.in_row(values.context, row);
        if (!value_present(value) || value.quality == QUALITY_STALE)
            continue;
        struct track *track = table_find(&suspects->tracks, &identities[row]);
        if (!track && suspects->tracks.count == TRACKS_MAX)
            continue;
        if (!track)
            track = table_upsert(&suspects->tracks, &identities[row]);
        if (!track)
            return -ENOMEM;
        track->place = visit->company.place;
        track->sampled = suspects->taken;
        track->row = row;
        track->valid[0] |= 1;
        for (size_t column = 0; column < SUSPECT_COLUMNS_MAX; column++)
            track->values[column][slot(suspects, 0)] = column ? NAN : (float)value.number;
        find_suspect(suspects, track);
    }
    return 0;
}

void suspects_add_column(struct suspects *suspects, unsigned column, struct suspect_values values) {
    TABLE_FOREACH(struct track, track, &suspects->tracks) {
        if (track->sampled != suspects->taken)
            continue;
        struct value value = values.in_row(values.context, track->row);
        if (value_present(value))
            track->values[column][slot(suspects, 0)] = (float)value.number;
    }
}

static struct value mean_of(const struct suspects *suspects, const float *ring, ages chosen) {
    double sum = 0;
    unsigned count = 0;

    for (unsigned age = 0; chosen; age++, chosen >>= 1) {
        if (!(chosen & 1) || !isfinite(ring[slot(suspects, age)]))
            continue;
        sum += ring[slot(suspects, age)];
        count++;
    }
    return count ? (struct value){ sum / count, QUALITY_ESTIMATED } : value_missing(QUALITY_UNDEFINED);
}

struct value suspects_answer(struct suspects *suspects, uint64_t identity, enum suspect_question question,
                             unsigned column) {
    const struct track *track = table_find(&suspects->tracks, &identity);

    if (!track)
        return value_missing(suspects->tracks.count == TRACKS_MAX ? QUALITY_NOT_COUNTED : QUALITY_UNDEFINED);
    if (question == SUSPECT_UNTESTED)
        return (struct value){ .number = track->untested };
    if (question == SUSPECT_CONFIDENCE && track->tested > 0)
        return (struct value){ track->confidence, QUALITY_ESTIMATED };
    if (!track->suspect)
        return value_missing(QUALITY_UNDEFINED);
    if (question == SUSPECT_RUNNING)
        return (struct value){ .number = track->suspect_runs };
    return mean_of(suspects, track->values[column],
                   get(question == SUSPECT_WITH ? track->with : track->without));
}

static void locate_visits(struct suspects *suspects, const struct frame *frame) {
    size_t row = 0;

    TABLE_FOREACH(const struct work_row, work, &frame->work) {
        if (!query_find_work(suspects->everyone, work, &row))
            continue;
        uint64_t identity = query_group_identity(suspects->everyone, row);
        struct visit *visit = table_find(&suspects->newest, &identity);
        if (visit && (!visit->work || work->run_ns > visit->work->run_ns))
            visit->work = work;
    }
}

const struct work_row *suspects_find(struct suspects *suspects, const struct frame *frame,
                                     uint64_t identity) {
    const struct track *track = table_find(&suspects->tracks, &identity);
    const struct visit *visit =
        track && track->suspect ? table_find(&suspects->newest, &track->suspect) : NULL;

    if (visit && !visit->work)
        locate_visits(suspects, frame);
    return visit ? visit->work : NULL;
}
