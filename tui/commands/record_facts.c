#include "tui/commands/record_facts.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "tui/commands/record_program.h"
#include "tui/output/units.h"
#include "tui/screens/cpu_text.h"
#include "tui/source/launch.h"
#include "tui/source/replay.h"

enum {
    VARIABLES_MAX = 512
};

/* Settings that bear on speed. The families of MPI and Slurm also hold keys, so they are not taken whole. */
static const char *const kept_variables[] = {
    "OMP_*",
    "GOMP_*",
    "KMP_*",
    "*_NUM_THREADS",
    "MKL_DYNAMIC",
    "OPENBLAS_CORETYPE",
    "GOMAXPROCS",
    "GLIBC_TUNABLES",
    "LD_PRELOAD",
    "CUDA_VISIBLE_DEVICES",
    "OMPI_COMM_WORLD_*",
    "OMPI_MCA_btl",
    "OMPI_MCA_pml",
    "OMPI_MCA_mtl",
    "OMPI_MCA_coll*",
    "OMPI_MCA_hwloc_base_*",
    "OMPI_MCA_rmaps_base_*",
    "OMPI_MCA_mpi_yield_when_idle",
    "PMI_RANK",
    "PMI_SIZE",
    "PMIX_RANK",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
    "MPICH_*",
    "MPIR_CVAR_*",
    "MV2_COMM_WORLD_*",
    "MV2_CPU_*",
    "I_MPI_PIN*",
    "I_MPI_FABRICS",
    "UCX_TLS",
    "FI_PROVIDER",
    "SLURM_JOB_ID",
    "SLURM_JOB_NAME",
    "SLURM_JOB_PARTITION",
    "SLURM_JOB_NODELIST",
    "SLURM_JOB_NUM_NODES",
    "SLURM_JOB_CPUS_PER_NODE",
    "SLURM_STEP_ID",
    "SLURM_ARRAY_*_ID",
    "SLURM_CLUSTER_NAME",
    "SLURM_NNODES",
    "SLURM_NTASKS*",
    "SLURM_TASKS_PER_NODE",
    "SLURM_CPUS_*",
    "SLURM_CPU_BIND*",
    "SLURM_MEM_*",
    "SLURM_DISTRIBUTION",
    "SLURM_HINT",
    "SLURM_THREADS_PER_CORE",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_NODEID",
};
static const char *const secret_variables[] = {
    "*KEY*", "*TOKEN*", "*SECRET*", "*PASSW*", "*CRED*", "*AUTH*"
};

DEFINE_CLEANUP(DIR *, closedir)

static bool matches_any(const char *name, const char *const *patterns, size_t count, int flags) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, flags) == 0)
            return true;
    return false;
}

static int add_environment(struct table *entries) {
    size_t limit = entries->count + VARIABLES_MAX;
    int r = 0;

    for (char **variable = environ; r >= 0 && *variable; variable++) {
        AUTO_FREE char *name = strdup(*variable);
        char *value = name;
        if (!name)
            return -ENOMEM;
        strsep(&value, "=");
        if (!value || !matches_any(name, kept_variables, ARRAY_SIZE(kept_variables), 0) ||
            matches_any(name, secret_variables, ARRAY_SIZE(secret_variables), FNM_CASEFOLD))
            continue;
        if (entries->count == limit) {
            log_notice("only the first %d settings of the environment are recorded", VARIABLES_MAX);
            break;
        }
        r = pairs_set(entries, name, value);
    }
    return r;
}

/* As a shell would take it back. */
static void put_quoted(const char *word, FILE *stream) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    bool quoted = !*word || word[strspn(word, plain)];

    fputs(quoted ? "'" : "", stream);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    fputs(quoted ? "'" : "", stream);
}

static int add_command(struct table *entries, char **words) {
    AUTO_FREE char *line = NULL;
    size_t size = 0;

    FILE *stream = open_memstream(&line, &size);
    if (!stream)
        return -ENOMEM;
    for (char **word = words; *word; word++) {
        fputs(word == words ? "" : " ", stream);
        put_quoted(*word, stream);
    }
    return fclose(stream) != 0 ? -ENOMEM : pairs_set(entries, "command", line);
}

int facts_of_user(struct table *users, uint64_t uid) {
    char number[24];

    snprintf(number, sizeof(number), "%" PRIu64, uid);
    if (uid == UID_UNKNOWN || users->count == PAIRS_MAX || pairs_get(users, number))
        return 0;
    return pairs_set(users, number, user_name(uid));
}

/* Named now, as a recording that gets killed has no summary to name them in. */
static int add_active_users(struct table *users) {
    CLEANUP(closedirp) DIR *proc = opendir("/proc");
    struct stat status;

    int r = facts_of_user(users, getuid());
    for (const struct dirent *entry; r >= 0 && proc && (entry = readdir(proc));)
        if (fstatat(dirfd(proc), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            r = facts_of_user(users, status.st_uid);
    return r;
}

int facts_of_run(struct metadata *metadata, const struct options *options, const char *program) {
    struct table *entries = &metadata->entries;
    char governor[64];

    /* The rest describes this machine. */
    if (options->remote)
        return pairs_set(entries, "version", TOPOTOP_VERSION);
    int r = pairs_set(entries, "user", user_name(getuid()));
    if (r >= 0)
        r = pairs_set(entries, "version", TOPOTOP_VERSION);
    if (r >= 0 &&
        file_read(governor, sizeof(governor), "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") >= 0)
        r = pairs_set(entries, "governor", governor);
    if (r >= 0 && program)
        r = add_command(entries, options->span.command);
    if (r >= 0 && program)
        r = program_describe(program, entries);
    if (r >= 0)
        r = launch_describe(entries);
    if (r >= 0)
        r = add_environment(entries);
    return r < 0 ? r : add_active_users(&metadata->users);
}

int facts_of_replay(struct metadata *metadata, const struct options *options) {
    const struct metadata *original = replay_metadata(options->replay);

    int r = pairs_set_all(&metadata->entries, &original->entries);
    if (r >= 0)
        r = pairs_set_all(&metadata->tags, &original->tags);
    return r < 0 ? r : pairs_set_all(&metadata->users, &original->users);
}

static int add_option(struct table *entries, const char *option, const char *argument) {
    int r = pairs_append(entries, "filter", option);
    return r < 0 ? r : pairs_append(entries, "filter", argument);
}

static int add_options(struct table *entries, const char *option, const struct names *arguments) {
    int r = 0;
    for (uint64_t id = 1; r >= 0 && id < names_count(arguments); id++)
        r = add_option(entries, option, names_get(arguments, id));
    return r;
}

int facts_of_filter(struct metadata *metadata, const struct options *options) {
    const struct filter *filter = &options->filter;
    struct table *entries = &metadata->entries;
    char text[CPU_TEXT_SIZE];

    int r = add_options(entries, "--cgroup", &filter->cgroups);
    if (r >= 0)
        r = add_options(entries, "--unit", &filter->units);
    if (r >= 0)
        r = add_options(entries, "--user", &options->user_names);
    TABLE_FOREACH(const uint64_t, pid, &filter->pids) {
        snprintf(text, sizeof(text), "%" PRIu64, *pid);
        if (r >= 0)
            r = add_option(entries, "--pid", text);
    }
    return r >= 0 && filter->has_cpus
               ? add_option(entries, "--cpu", cpu_text(&filter->cpus, CPU_TEXT_SIZE - 1, text))
               : r;
}
