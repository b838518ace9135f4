#include "tui/source/launch.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/frame/launcher.h"
#include "tui/options.h"

static struct rank_scan scan_environment(void) {
    struct rank_scan scan = { 0 };

    for (char **variable = environ; *variable; variable++) {
        char text[RANK_TEXT_SIZE] = "";
        memcpy(text, *variable, strnlen(*variable, sizeof(text)));
        rank_scan_take(&scan, text);
    }
    return scan;
}

/* One more than this process's rank, or 0. */
static uint64_t own_rank(void) {
    struct rank_scan scan = scan_environment();
    return rank_scan_result(&scan);
}

static const char *either_variable(const char *name, const char *other) {
    const char *value = getenv(name);
    return value ? value : getenv(other);
}

int launch_describe(struct table *entries) {
    const char *size = either_variable("OMPI_COMM_WORLD_SIZE", "PMI_SIZE");
    const char *launch = either_variable("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid");
    const char *slurm_job = getenv("SLURM_JOB_ID");
    const char *slurm_step = getenv("SLURM_STEP_ID");

    if (!own_rank())
        return 0;
    if (!size)
        size = either_variable("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS");
    int r = pairs_setf(entries, RANK_KEY, "%" PRIu64, own_rank() - 1);
    if (r >= 0 && size)
        r = pairs_set(entries, RANKS_KEY, size);
    if (r >= 0 && launch)
        return pairs_set(entries, LAUNCH_KEY, launch);
    /* Under mpirun, only the ranks on other hosts are in a step. */
    if (r >= 0 && slurm_job && slurm_step && !scan_environment().of_mpi)
        return pairs_setf(entries, LAUNCH_KEY, "%s.%s", slurm_job, slurm_step);
    return r >= 0 && slurm_job ? pairs_set(entries, LAUNCH_KEY, slurm_job) : r;
}

static bool read_number(const struct table *entries, const char *key, uint64_t *ret) {
    const char *text = pairs_get(entries, key);
    return text && text_to_u64(text, INT32_MAX, ret) >= 0;
}

uint64_t launch_rank(const struct table *entries) {
    uint64_t rank = 0;
    return read_number(entries, RANK_KEY, &rank) ? rank + 1 : 0;
}

uint64_t launch_size(const struct table *entries) {
    uint64_t size = 0;
    return read_number(entries, RANKS_KEY, &size) ? size : 0;
}

int launch_expand_path(const char *pattern, char **ret) {
    char host[HOST_NAME_SIZE] = "";
    AUTO_FREE char *path = NULL;
    bool lacks_rank = false;
    size_t size = 0;

    (void)gethostname(host, sizeof(host) - 1);
    FILE *out = open_memstream(&path, &size);
    if (!out)
        return log_errno(-ENOMEM, "cannot name the file");
    for (const char *c = pattern; *c; c++) {
        if (*c != '%' || !c[1] || !strchr("hr%", c[1]) || *++c == '%')
            fputc(*c, out);
        else if (*c == 'h')
            fputs(host, out);
        else if (own_rank())
            fprintf(out, "%" PRIu64, own_rank() - 1);
        else
            lacks_rank = true;
    }
    if (fclose(out) != 0)
        return log_errno(-ENOMEM, "cannot name the file");
    if (lacks_rank)
        return log_error(ERROR_USAGE,
                         "%%r stands for the rank, and no launcher has set one; put mpirun, mpiexec "
                         "or srun before topotop, or write %%%%r for the letters");
    *ret = TAKE(path);
    return 0;
}
