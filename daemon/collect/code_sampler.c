#include "daemon/collect/code_sampler.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "bpf/sampled.h"
#include "daemon/events/event.h"
#include "lib/base/time.h"

enum {
    ROWS_MIN = 64,
    ROWS_MAX = 8192
};

static const uint64_t file_life_ns = 10 * NS_PER_S;

/* A file, in the names of the frame that is being filled. */
struct named_file {
    uint64_t number;
    struct sample_row row;
};

struct code_sampler {
    const struct flusher *flusher;
    const struct programs *programs;
    struct perf_event_attr clock;
    struct table named;
    uint64_t swept_ns;
    int fds[]; /* by CPU */
};

DEFINE_CLEANUP(struct code_sampler *, code_sampler_free)

uint32_t code_sampler_rows(uint32_t hz, uint64_t interval_ns) {
    return (uint32_t)MIN(ROWS_MIN + interval_ns * hz * 2 / NS_PER_S, (uint64_t)ROWS_MAX);
}

static int open_clock(const struct code_sampler *sampler, unsigned cpu) {
    AUTO_CLOSE int fd = event_open(&sampler->clock, -1, (int)cpu, -1);
    if (fd < 0)
        return fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->programs->sample_program_fd) < 0)
        return -errno;
    return take_fd(&fd);
}

static int try_clock(struct code_sampler *sampler, uint32_t type, uint64_t config, uint32_t hz) {
    sampler->clock = (struct perf_event_attr){
        .size = sizeof(sampler->clock), .type = type, .config = config, .freq = true, .sample_freq = hz
    };
    AUTO_CLOSE int fd = open_clock(sampler, (unsigned)sched_getcpu());
    return MIN(fd, 0);
}

int code_sampler_new(const struct flusher *flusher, uint32_t hz, struct epoch *epoch,
                     struct code_sampler **ret, struct reason *why) {
    unsigned cpu_limit = flusher->programs->sizes.cpu_limit;
    CLEANUP(code_sampler_freep)
    struct code_sampler *sampler = malloc(sizeof(*sampler) + cpu_limit * sizeof(int));

    if (!sampler)
        return reason_set(why, -ENOMEM, "out of memory");
    *sampler = (struct code_sampler){ flusher, flusher->programs, .named = TABLE_OF(struct named_file, row) };
    for (unsigned cpu = 0; cpu < cpu_limit; cpu++)
        sampler->fds[cpu] = -1;

    bool has_cycles = try_clock(sampler, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, hz) >= 0;
    int r = has_cycles ? 0 : try_clock(sampler, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, hz);
    if (r == -EACCES || r == -EPERM)
        return reason_set(why, -EPERM, "perf events are denied; grant CAP_PERFMON, on Debian CAP_SYS_ADMIN");
    if (r < 0)
        return reason_set(
            why, -EIO, "the kernel refuses %u samples a second (%s); see kernel.perf_event_max_sample_rate",
            hz, strerror(-r));
    if (samples_declare(epoch, has_cycles ? "cycles" : "cpu-clock", hz) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    *ret = TAKE(sampler);
    return 0;
}

void code_sampler_free(struct code_sampler *sampler) {
    if (!sampler)
        return;
    for (unsigned cpu = 0; cpu < sampler->programs->sizes.cpu_limit; cpu++)
        closep(&sampler->fds[cpu]);
    table_release(&sampler->named);
    free(sampler);
}

static struct sched_tally *row_at(const struct code_sampler *sampler, size_t side, size_t position) {
    return mapped_at(&sampler->programs->samples, side * sampler->programs->sizes.sample_rows + position);
}

const struct sched_tally *code_sampler_row(const struct code_sampler *sampler, size_t side, size_t position) {
    return row_at(sampler, side, position);
}

void code_sampler_clear(struct code_sampler *sampler, size_t side, size_t used) {
    for (size_t i = 0; i < used; i++) {
        struct sched_tally *row = row_at(sampler, side, i);
        row_at(sampler, side, sched_hash(&row->link.key, sampler->programs->sizes.sample_rows))->link.head =
            0;
        *row = (struct sched_tally){ 0 };
    }
}

/* A path whose start is missing begins with "...". */
static const char *path_of(const struct sampled_file *file, char out[PATH_MAX]) {
    char *start = out + PATH_MAX - 1;

    *start = '\0';
    for (size_t at = 0; at < MIN(file->path_size, sizeof(file->path));) {
        size_t length = strnlen(file->path + at, sizeof(file->path) - at);
        start = memcpy(start - length, file->path + at, length);
        *--start = '/';
        at += length + 1;
    }
    return file->reaches_root ? start : memset(start - 3, '.', 3);
}

static int name_file(const struct code_sampler *sampler, struct named_file *named, struct frame *frame) {
    static const char *const stand_ins[SAMPLED_FIRST_FILE] = { [SAMPLED_KERNEL_THREAD] = "",
                                                               [SAMPLED_UNKNOWN] = BINARY_UNKNOWN,
                                                               [SAMPLED_ANONYMOUS] = BINARY_ANONYMOUS,
                                                               [SAMPLED_VDSO] = BINARY_VDSO };
    char build_id[2 * SAMPLED_BUILD_ID_SIZE + 1] = "";
    struct address address = { BINARY_UNKNOWN, build_id, .offset = OFFSET_UNKNOWN };
    struct sampled_file file;
    char path[PATH_MAX];

    if (named->number < SAMPLED_FIRST_FILE) {
        address.binary = stand_ins[named->number];
    } else if (bpf_map_lookup_elem(sampler->programs->sampled_files_fd, &named->number, &file) == 0) {
        for (size_t i = 0; file.has_build_id && i < sizeof(file.build_id); i++)
            snprintf(build_id + 2 * i, 3, "%02x", file.build_id[i]);
        address = (struct address){ path_of(&file, path), build_id,
                                    .modified_ns = file.has_build_id ? 0 : file.modified_ns };
    } else {
        frame->health[HEALTH_MERGED_DETAILS]++;
    }
    return sample_set_address(frame, &named->row, &address);
}

int code_sampler_add(struct code_sampler *sampler, const struct sched_tally *tally, struct sample_row *row,
                     struct frame *frame) {
    const struct sched_key *key = &tally->link.key;
    size_t known = sampler->named.count;

    struct named_file *file = table_upsert(&sampler->named, &key->cgroup);
    if (!file || (sampler->named.count > known && name_file(sampler, file, frame) < 0))
        return -ENOMEM;
    row->binary = file->row.binary;
    row->build_id = file->row.build_id;
    row->modified_ns = file->row.modified_ns;
    row->offset = file->row.offset == OFFSET_UNKNOWN ? OFFSET_UNKNOWN : key->who;
    row->in_kernel = key->uid;
    struct sample_row *sum = table_upsert(&frame->samples, row);
    if (sum)
        sum->count += tally->amount;
    return sum ? 0 : -ENOMEM;
}

static void forget_files_unseen_since(const struct code_sampler *sampler, uint64_t since_ns) {
    int fd = sampler->programs->sampled_files_fd;
    uint64_t next = 0;

    bool more = bpf_map_get_next_key(fd, NULL, &next) == 0;
    for (size_t i = 0; more && i < SAMPLED_FILES_MAX; i++) {
        uint64_t number = next;
        struct sampled_file file;
        more = bpf_map_get_next_key(fd, &number, &next) == 0;
        if (bpf_map_lookup_elem(fd, &number, &file) == 0 && file.seen_ns < since_ns)
            bpf_map_delete_elem(fd, &number);
    }
}

/* A CPU whose clock does not open is tried again each interval. Until then its time shows as not sampled. */
static void follow_cpus(struct code_sampler *sampler, const struct cpulist *online,
                        const struct cpulist *undisturbed) {
    for (unsigned cpu = 0; cpu < sampler->programs->sizes.cpu_limit; cpu++) {
        bool wanted = cpulist_has(online, cpu) && !cpulist_has(undisturbed, cpu);
        if (!wanted || sampler->flusher->cpus[cpu].hotplugged)
            closep(&sampler->fds[cpu]);
        if (wanted && sampler->fds[cpu] < 0)
            sampler->fds[cpu] = open_clock(sampler, cpu);
    }
}

int code_sampler_end_interval(struct code_sampler *sampler, const struct cpulist *online,
                              const struct cpulist *undisturbed, struct frame *frame) {
    table_truncate(&sampler->named, 0);
    follow_cpus(sampler, online, undisturbed);
    if (frame->end_ns - sampler->swept_ns > file_life_ns) {
        forget_files_unseen_since(sampler, sampler->swept_ns);
        sampler->swept_ns = frame->end_ns;
    }
    return samples_finish(frame);
}
