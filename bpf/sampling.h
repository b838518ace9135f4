/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A sample: the place in a file at which the open slice's thread is. The file is described on the spot, so
 * nobody has to follow mappings, and the process may be gone when the daemon looks.
 */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/sampled.h"
#include "bpf/slices.h"

enum {
    PATH_STEPS_MAX = 48
};

const volatile __u32 sample_rows = 0;
const volatile __u32 page_size = 0;

struct mapping {
    __u64 start;
    __u64 end;
    __u64 offset; /* of `start` in the file */
    __u64 file;   /* its number, or an enum sampled_code */
};

struct sample_note {
    struct mapping last;
    __u64 asker; /* the serial of the thread that ran in `last`, while that file has no build id */
    /* A path that is being walked. Kept here, the verifier need not follow each step's values. */
    __u64 mount;
    __u64 dentry;
    struct sampled_file described;
};

MAPPED_ARRAY(samples, struct sched_tally);

/* By CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct sample_note);
} sample_notes SEC(".maps");

/* By number. The daemon removes those that no longer run. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct sampled_file);
} sampled_files SEC(".maps");

static __always_inline __u64 modified_ns_of(struct inode *inode) {
    struct inode___open_time *open = (void *)inode;
    struct inode___hidden_time *hidden = (void *)inode;
    const __u64 ns_per_s = 1000000000;

    if (bpf_core_field_exists(inode->i_mtime_sec))
        return BPF_CORE_READ(inode, i_mtime_sec) * ns_per_s + BPF_CORE_READ(inode, i_mtime_nsec);
    if (bpf_core_field_exists(open->i_mtime))
        return BPF_CORE_READ(open, i_mtime.tv_sec) * ns_per_s + BPF_CORE_READ(open, i_mtime.tv_nsec);
    return BPF_CORE_READ(hidden, __i_mtime.tv_sec) * ns_per_s + BPF_CORE_READ(hidden, __i_mtime.tv_nsec);
}

/* Goes up one directory, or out of one mount. Returns whether there is further to go. */
OUT_OF_LINE int climb_path(struct sample_note *note) {
    if (!note)
        return false;
    struct sampled_file *file = &note->described;
    struct mount *mount = (struct mount *)note->mount;     /* NOLINT(performance-no-int-to-ptr) */
    struct dentry *dentry = (struct dentry *)note->dentry; /* NOLINT(performance-no-int-to-ptr) */

    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        note->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        note->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
        file->reaches_root = note->mount == (__u64)mount;
        return !file->reaches_root;
    }
    const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
    __u64 size = ONCE(file->path_size);
    if (size >= SAMPLED_PATH_SIZE)
        return false;
    long length = bpf_probe_read_kernel_str(&file->path[size], SAMPLED_NAME_SIZE, name);
    if (length <= 0)
        return false;
    file->path_size += length;
    note->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
    return note->dentry != (__u64)dentry;
}

static __always_inline __u64 mix_bits(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

static __always_inline __u64 describe_file(struct sample_note *note, struct file *file) {
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u64 modified_ns = modified_ns_of(inode);

    note->mount = (__u64)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    note->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
    __u64 number = mix_bits(mix_bits(mix_bits(mix_bits(0, note->mount), note->dentry), modified_ns),
                            BPF_CORE_READ(inode, i_ino)) |
                   SAMPLED_FIRST_FILE;
    if (bpf_map_lookup_elem(&sampled_files, &number))
        return number;

    note->described.seen_ns = bpf_ktime_get_ns();
    note->described.modified_ns = modified_ns;
    note->described.path_size = 0;
    note->described.reaches_root = false;
    for (int i = 0; i < PATH_STEPS_MAX && climb_path(note); i++)
        continue;
    bpf_map_update_elem(&sampled_files, &number, &note->described, BPF_NOEXIST);
    return number;
}

static long note_mapping(struct task_struct *task, struct vm_area_struct *area, void *unused) {
    (void)task;
    (void)unused;
    struct sample_note *note = element(&sample_notes, bpf_get_smp_processor_id());
    struct file *file = BPF_CORE_READ(area, vm_file);

    if (!note)
        return 0;
    note->last.start = area->vm_start;
    note->last.end = area->vm_end;
    note->last.offset = area->vm_pgoff * page_size;
    if (file)
        note->last.file = describe_file(note, file);
    else
        note->last.file = BPF_CORE_READ(area, vm_ops) ? SAMPLED_VDSO : SAMPLED_ANONYMOUS;
    return 0;
}

static __always_inline __u64 offset_in(const struct mapping *mapping, __u64 address) {
    return address - mapping->start + mapping->offset;
}

static __always_inline void ask_build_id(void *context, const struct mapping *mapping, __u64 address) {
    struct sampled_file *file = bpf_map_lookup_elem(&sampled_files, &mapping->file);
    struct bpf_stack_build_id found = { 0 };

    if (!file || bpf_get_stack(context, &found, sizeof(found), BPF_F_USER_STACK | BPF_F_USER_BUILD_ID) <= 0 ||
        found.status != BPF_STACK_BUILD_ID_VALID || found.offset != offset_in(mapping, address))
        return;
    __builtin_memcpy(file->build_id, found.build_id, sizeof(file->build_id));
    barrier();
    file->has_build_id = true;
}

/*
 * An interrupt may lock the address space once: for the mapping, or for the build id. So the id is asked for
 * when a thread is next found in the same mapping.
 */
static __always_inline void locate(void *context, struct sample_note *note, __u64 serial, __u64 address) {
    bool asks = serial == note->asker && address >= note->last.start && address < note->last.end;

    note->asker = 0;
    if (asks)
        ask_build_id(context, &note->last, address);
    else if (bpf_find_vma(bpf_get_current_task_btf(), address, note_mapping, NULL, 0) != 0)
        note->last.file = SAMPLED_UNKNOWN;

    struct sampled_file *file = bpf_map_lookup_elem(&sampled_files, &note->last.file);
    if (!file)
        return;
    file->seen_ns = bpf_ktime_get_ns();
    if (!asks && !file->has_build_id && !(serial & WHO_OTHER))
        note->asker = serial;
}

OUT_OF_LINE int count_sample(struct sched_cpu *cpu, const struct sched_key *key, __u32 limit) {
    if (!cpu || !key)
        return false;
    __u32 first = cpu->side * sample_rows;
    int row = find_row(&samples, first, sample_rows, &active_side(cpu)->sample_rows, limit, key);
    struct sched_tally *found = element(&samples, first + (__u32)row);
    if (row == NO_ROW || !found)
        return false;
    found->amount++;
    return true;
}

static __always_inline void sample_slice(void *context, struct sched_cpu *cpu, struct task_struct *task) {
    struct sample_note *note = element(&sample_notes, cpu->number);
    struct sched_key key = { .who = SAMPLED_NO_OFFSET, .cgroup = SAMPLED_KERNEL_THREAD, .detail = cpu->row };
    __u64 address = 0;

    /* The top of each stack is its instruction pointer, on every architecture. */
    key.uid = bpf_get_stack(context, &address, sizeof(address), 0) > 0;
    if (note && BPF_CORE_READ(task, mm) &&
        bpf_get_stack(context, &address, sizeof(address), BPF_F_USER_STACK) > 0) {
        locate(context, note, cpu->open.culprit.who, address);
        key.cgroup = note->last.file;
        if (key.cgroup >= SAMPLED_FIRST_FILE)
            key.who = offset_in(&note->last, address);
    }
    if (count_sample(cpu, &key, sample_rows - sample_rows / 4))
        return;
    active_side(cpu)->merged_details++;
    key.who = SAMPLED_NO_OFFSET;
    count_sample(cpu, &key, sample_rows);
}

/* One that interrupts a hook is left out. The row's time is then shared among its other samples. */
static __always_inline void take_sample(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct sched_cpu *cpu = task->pid != 0 ? claim_cpu() : NULL;

    if (!cpu)
        return;
    if (cpu->task == (__u64)task && cpu->row != ROW_UNKNOWN)
        sample_slice(context, cpu, task);
    release_cpu(cpu);
}
