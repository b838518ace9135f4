#include "tui/commands/record_anonymize.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/query/cgroup_scope.h"
#include "lib/query/runtimes.h"

enum {
    FIRST_UID = 1001
};

static const char anonymous_host[] = "anonymous";

/* `replacements`, of char *, has the one for name n at n - 1. */
struct pseudonyms {
    struct names names;
    struct table replacements;
};

struct anonymizer {
    struct pseudonyms commands;
    struct pseudonyms cgroups;
    struct pseudonyms regions;
    struct table uids;
    struct pseudonyms binaries;
};

int anonymizer_new(struct anonymizer **ret) {
    struct pseudonyms none = { names_empty(), ARRAY_OF(char *) };
    struct anonymizer *anonymizer = malloc(sizeof(*anonymizer));

    if (!anonymizer)
        return -ENOMEM;
    *anonymizer = (struct anonymizer){
        none, none, none, { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) }, none
    };
    *ret = anonymizer;
    return 0;
}

static void pseudonyms_release(struct pseudonyms *pseudonyms) {
    TABLE_FOREACH(char *, replacement, &pseudonyms->replacements)
        free(*replacement);
    table_release(&pseudonyms->replacements);
    names_release(&pseudonyms->names);
}

void anonymizer_free(struct anonymizer *anonymizer) {
    if (!anonymizer)
        return;
    pseudonyms_release(&anonymizer->commands);
    pseudonyms_release(&anonymizer->cgroups);
    pseudonyms_release(&anonymizer->binaries);
    pseudonyms_release(&anonymizer->regions);
    table_release(&anonymizer->uids);
    free(anonymizer);
}

static const char *find_pseudonym(struct pseudonyms *pseudonyms, const char *name) {
    uint64_t id = 0;
    return names_find(&pseudonyms->names, name, &id) ? *(char **)table_at(&pseudonyms->replacements, id - 1)
                                                     : NULL;
}

/* The name's number goes between the two parts. NULL when out of memory. */
static const char *add_pseudonym(struct pseudonyms *pseudonyms, const char *name, const char *parent,
                                 const char *stem, const char *suffix) {
    char *replacement = NULL;
    uint64_t id = 0;

    if (asprintf(&replacement, "%s%s-%zu%s", parent, stem, names_count(&pseudonyms->names), suffix) < 0)
        return NULL;
    if (table_extend(&pseudonyms->replacements, &replacement, 1) < 0) {
        free(replacement);
        return NULL;
    }
    return names_add(&pseudonyms->names, name, &id) < 0 ? NULL : replacement;
}

static const char *command_pseudonym(struct pseudonyms *commands, const char *name) {
    if (!*name || strcmp(name, NOT_RECORDED) == 0)
        return name;
    const char *known = find_pseudonym(commands, name);
    return known ? known : add_pseudonym(commands, name, "", "command", "");
}

static const char *unit_suffix(const char *path) {
    static const char *const suffixes[] = { ".service", ".scope", ".slice" };

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (text_ends_with(path, suffixes[i]))
            return suffixes[i];
    return "";
}

/* Keeps the shape of the tree, and the kind of each unit. `stem` starts with a slash. */
static const char *path_pseudonym(struct pseudonyms *paths, const char *path, const char *stem) {
    const char *pseudonym = find_pseudonym(paths, path);
    if (pseudonym)
        return pseudonym;

    pseudonym = "";
    for (const char *end = path; pseudonym && *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *ancestor = strndup(path, (size_t)(end - path));
        if (!ancestor)
            return NULL;
        const char *known = find_pseudonym(paths, ancestor);
        pseudonym = known ? known : add_pseudonym(paths, ancestor, pseudonym, stem, unit_suffix(ancestor));
    }
    return pseudonym;
}

static const char *cgroup_pseudonym(struct pseudonyms *cgroups, const char *path) {
    if (!*path || strcmp(path, "/") == 0 || strcmp(path, CGROUP_UNKNOWN) == 0 ||
        strcmp(path, CGROUP_EXCLUDED) == 0 || strcmp(path, NOT_RECORDED) == 0)
        return path;
    return path_pseudonym(cgroups, path, "/cgroup");
}

int anonymize_owner(struct anonymizer *anonymizer, struct owner *owner) {
    uint64_t *uid = &owner->thread.uid;

    if (*uid != 0 && *uid != UID_UNKNOWN) {
        const uint64_t *known = table_upsert(&anonymizer->uids, uid);
        if (!known)
            return -ENOMEM;
        *uid = FIRST_UID + table_position(&anonymizer->uids, known);
    }
    owner->command = command_pseudonym(&anonymizer->commands, owner->command);
    owner->name = command_pseudonym(&anonymizer->commands, owner->name);
    owner->cgroup = cgroup_pseudonym(&anonymizer->cgroups, owner->cgroup);
    if (owner->thread.region) {
        const char *region = path_pseudonym(&anonymizer->regions, owner->region, "/region");
        if (!region)
            return -ENOMEM;
        owner->region = region + 1;
    }
    return owner->command && owner->name && owner->cgroup ? 0 : -ENOMEM;
}

/* A build id would tell which program it is. */
int anonymize_address(struct anonymizer *anonymizer, struct address *address) {
    address->build_id = "";
    address->modified_ns = 0;
    if (!strchr(address->binary, '/'))
        return 0;
    /* Spinning could not be told from work without these. */
    if (runtime_of_binary(address->binary) != RUNTIME_NONE) {
        address->binary = runtime_of_binary(address->binary) == RUNTIME_MPI ? "libmpi.so" : "libomp.so";
        return 0;
    }
    const char *known = find_pseudonym(&anonymizer->binaries, address->binary);
    address->binary = known ? known : add_pseudonym(&anonymizer->binaries, address->binary, "", "binary", "");
    return address->binary ? 0 : -ENOMEM;
}

int anonymize_name_user(struct table *users, uint64_t uid) {
    char number[24];

    snprintf(number, sizeof(number), "%" PRIu64, uid);
    if (uid < FIRST_UID || uid == UID_UNKNOWN || users->count == PAIRS_MAX)
        return 0;
    return pairs_setf(users, number, "user-%" PRIu64, uid - FIRST_UID + 1);
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

int anonymize_entries(struct table *entries) {
    static const char *const kept[] = {
        "kernel",
        "cpu",
        "cpus",
        "collector",
        "events",
        "version",
        "governor",
        "exit_status",
        "wall_s",
        "rank",
        "ranks",
        "OMP_NUM_THREADS",
        "OMP_PLACES",
        "OMP_PROC_BIND",
        "OMP_SCHEDULE",
        "OMP_DYNAMIC",
        "OMP_WAIT_POLICY",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "PMI_RANK",
        "PMI_SIZE",
        "SLURM_PROCID",
        "SLURM_NTASKS",
        "SLURM_JOB_NUM_NODES",
        "SLURM_CPUS_PER_TASK",
        NULL,
    };
    CLEANUP(pairs_release) struct table all = *entries;
    int r = 0;

    *entries = PAIRS;
    TABLE_FOREACH(const struct pair, pair, &all) {
        const char *value = is_among(pair->key, kept)          ? pair->value
                            : strcmp(pair->key, "host") == 0   ? anonymous_host
                            : strcmp(pair->key, "filter") == 0 ? "a filter"
                                                               : NULL;
        if (r >= 0 && value)
            r = pairs_set(entries, pair->key, value);
    }
    return r;
}

int anonymize_metadata(struct metadata *metadata) {
    pairs_release(&metadata->users);
    int r = anonymize_entries(&metadata->entries);
    if (r >= 0)
        r = pairs_set(&metadata->entries, "anonymized", "yes");
    return r < 0 ? r : pairs_set(&metadata->users, "0", "root");
}

int anonymize_epoch(const struct epoch *epoch, struct epoch **ret) {
    CLEANUP(epoch_freep) struct epoch *copy = NULL;

    int r = epoch_new(&copy);
    if (r < 0)
        return r;
    copy->id = epoch->id;
    copy->collector = epoch->collector;
    copy->interval_ns = epoch->interval_ns;
    copy->has_wakeups = epoch->has_wakeups;
    copy->restricted = epoch->restricted;
    copy->has_regions = epoch->has_regions;
    copy->viewer_uid = (uint32_t)UID_UNKNOWN;
    r = epoch_set_text(&copy->host, anonymous_host);
    /* Free text can quote a path. */
    TABLE_FOREACH(const struct series, original, &epoch->series) {
        struct series series = *original;
        series.description = series.source = NULL;
        series.event = *series.event ? series.name : NULL;
        series.missing = *series.missing ? "not available on the recorded machine" : NULL;
        if (r >= 0)
            r = epoch_add_series(copy, &series);
    }
    if (r >= 0)
        r = topology_copy_plain(epoch->topology, &copy->topology);
    if (r >= 0)
        *ret = TAKE(copy);
    return r;
}
