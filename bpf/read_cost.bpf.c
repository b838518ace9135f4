/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* For `topotop doctor --calibrate`: times the helper that the scheduler hooks read counters with. */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#define ERRNO_MAX 4095

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile bool timed = false;
const volatile __u32 reads = 0;

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} counter SEC(".maps");

/* Returns the nanoseconds that all reads took, or 0 if one failed. */
SEC("raw_tp")
int time_reads(void) {
    struct bpf_perf_event_value value;
    __u64 start_ns = bpf_ktime_get_ns();

    for (__u32 i = 0; i < reads; i++)
        if (timed ? bpf_perf_event_read_value(&counter, 0, &value, sizeof(value)) != 0
                  : bpf_perf_event_read(&counter, 0) >= (__u64)-ERRNO_MAX)
            return 0;
    return (int)(bpf_ktime_get_ns() - start_ns);
}
