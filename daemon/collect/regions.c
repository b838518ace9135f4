#include "daemon/collect/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "sched.skel.h"

#define TOPOTOP_PROTOCOL_ONLY
#include "lib/include/topotop/regions.h"

enum {
    STACKS_MIN = 2048,
    STACKS_PER_CPU = 32,
};

struct region_watch {
    int listener_fd;
    struct bpf_link *probes[2 * REGION_FUNCTIONS_MAX];
    size_t probe_count;
};

DEFINE_CLEANUP(struct region_watch *, region_watch_free)

void regions_configure(const struct programs *programs, bool can_disable_preemption) {
    const struct program_sizes *sizes = &programs->sizes;
    struct sched_bpf *skeleton = programs->skeleton;
    uint32_t rows = 2 * sizes->cpu_limit * programs->region_limit;
    bool on = sizes->marking;

    skeleton->rodata->marking = on;
    skeleton->rodata->region_limit = programs->region_limit;
    bpf_map__set_max_entries(skeleton->maps.region_threads, on ? sizes->cpu_limit + sizes->threads : 1);
    bpf_map__set_max_entries(skeleton->maps.region_rows, on ? rows : 1);
    bpf_map__set_max_entries(skeleton->maps.region_instances, on ? rows * REGION_INSTANCES_PER_ROW : 1);
    bpf_map__set_max_entries(skeleton->maps.region_stacks,
                             on ? MAX(STACKS_PER_CPU * sizes->cpu_limit, (uint32_t)STACKS_MIN) : 1);
    bpf_program__set_autoload(skeleton->progs.on_marker, on && !can_disable_preemption);
    bpf_program__set_autoload(skeleton->progs.on_marker_unpreempted, on && can_disable_preemption);
    bpf_program__set_autoload(skeleton->progs.on_call, sizes->probing && !can_disable_preemption);
    bpf_program__set_autoload(skeleton->progs.on_call_unpreempted, sizes->probing && can_disable_preemption);
}

void regions_choose_counters(const struct programs *programs, uint32_t instructions, uint32_t cycles) {
    programs->skeleton->data->instructions_counter = instructions;
    programs->skeleton->data->cycles_counter = cycles;
}

static int probe(struct region_watch *watch, const struct sched_bpf *skeleton,
                 const struct probed_function *function, uint64_t cookie) {
    LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie, .retprobe = cookie & REGION_COOKIE_RETURN);
    const struct bpf_program *program = bpf_program__autoload(skeleton->progs.on_call)
                                            ? skeleton->progs.on_call
                                            : skeleton->progs.on_call_unpreempted;

    struct bpf_link *link =
        bpf_program__attach_uprobe_opts(program, -1, function->path, function->offset, &options);
    if (!link)
        return -errno;
    watch->probes[watch->probe_count++] = link;
    return 0;
}

int region_watch_new(const struct programs *programs, const struct settings *settings,
                     struct region_watch **ret, struct reason *why) {
    struct flock lock = { .l_type = F_RDLCK, .l_start = TOPOTOP_LISTENER_BYTE, .l_len = 1 };
    CLEANUP(region_watch_freep) struct region_watch *watch = calloc(1, sizeof(*watch));

    if (!watch)
        return reason_set(why, -ENOMEM, "out of memory");
    watch->listener_fd = open(TOPOTOP_LISTENER_FILE, O_RDONLY | O_CLOEXEC);
    if (watch->listener_fd < 0 || fcntl(watch->listener_fd, F_OFD_SETLK, &lock) < 0)
        return reason_set(why, -EIO, "cannot listen for markers at " TOPOTOP_LISTENER_FILE ": %s",
                          strerror(errno));

    TABLE_FOREACH(const struct probed_function, function, &settings->functions) {
        size_t number = table_position(&settings->functions, function);
        char *name = (char *)&programs->skeleton->bss->function_names[number];
        memcpy(name, function->name, MIN(function->name_length, TOPOTOP_NAME_SIZE - 1U));
        /* The return first, so that no call is seen to begin only. */
        int r = probe(watch, programs->skeleton, function, number | REGION_COOKIE_RETURN);
        if (r >= 0)
            r = probe(watch, programs->skeleton, function, number);
        if (r < 0)
            return reason_set(why, -EINVAL,
                              "cannot probe %s in %s: %s; it takes root and CONFIG_UPROBE_EVENTS", name,
                              function->path, strerror(-r));
    }
    *ret = TAKE(watch);
    return 0;
}

void region_watch_free(struct region_watch *watch) {
    if (!watch)
        return;
    while (watch->probe_count > 0)
        bpf_link__destroy(watch->probes[--watch->probe_count]);
    if (watch->listener_fd >= 0)
        close(watch->listener_fd);
    free(watch);
}

int region_add_name(const struct region_row *row, struct names *names, name_ref *ret) {
    char path[REGION_DEPTH_MAX * TOPOTOP_NAME_SIZE + 1] = "";
    size_t length = 0;

    for (size_t i = 0; i < MIN(row->depth, (uint32_t)REGION_DEPTH_MAX); i++) {
        const char *name = (const char *)&row->names[i];
        length += (size_t)snprintf(path + length, sizeof(path) - length, "%s%.*s", i ? "/" : "",
                                   TOPOTOP_NAME_SIZE - 1, *name ? name : "(unnamed)");
    }
    return names_add(names, path, ret);
}

struct instance_row region_measure(const struct region_instance *instance) {
    const struct region_totals *totals = &instance->totals;
    struct instance_row row = { .start_ns = instance->start_ns,
                                .length_ns = instance->length_ns,
                                .number = instance->number,
                                .wait_ns = MIN(totals->wait_ns, instance->length_ns) };

    row.sleep_ns = MIN(totals->sleep_ns, row.length_ns - row.wait_ns);
    row.idle_wait_ns = MIN(totals->idle_wait_ns, row.wait_ns);
    uint64_t run_ns = row.length_ns - row.wait_ns - row.sleep_ns;
    if (totals->uncounted_ns < run_ns) {
        double scale = (double)run_ns / (double)(run_ns - totals->uncounted_ns);
        row.instructions = (uint64_t)((double)totals->instructions * scale);
        row.cycles = (uint64_t)((double)totals->cycles * scale);
    }
    return row;
}

void regions_clear(const struct programs *programs, size_t side, uint32_t used) {
    struct region_row *rows = used ? mapped_at(&programs->region_rows, side * programs->region_limit) : NULL;

    for (uint32_t i = 0; i < used; i++) {
        rows[sched_hash(&rows[i].link.key, programs->region_limit)].link.head = 0;
        rows[i] = (struct region_row){ 0 };
    }
}
