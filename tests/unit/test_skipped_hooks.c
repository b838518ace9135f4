/*
 * The real hooks, made to miss switches: they do nothing on a CPU whose tables are marked as being written.
 * Needs root and two CPUs.
 */
#include <bpf/libbpf.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "daemon/collect/drain.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

#define BURN_NS (30 * NS_PER_MS)
#define NAP_US 100000

static struct {
    struct programs *programs;
    struct flusher flusher;
    struct cgroups *cgroups;
    struct frame *frame;
    struct cpulist online;
    cpu_set_t allowed;
    unsigned cpu; /* of the subject; the test itself runs on another */
    pthread_t subject;
    bool joinable;
    uint64_t tid;
    uint64_t cpu_time_ns;
    sem_t to_subject;
    sem_t to_test;
} rig;

static void skip_hooks(bool skipping) {
    struct sched_cpu *shared = mapped_at(&rig.programs->cpus, rig.cpu);
    __atomic_store_n(&shared->busy, skipping, __ATOMIC_SEQ_CST);
}

static void pin(unsigned cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    (void)sched_setaffinity(0, sizeof(set), &set);
}

static void collect(void) {
    frame_reset(rig.frame, 0);
    assert_int_equal(flusher_end_interval(&rig.flusher, &rig.online, &(struct cpulist){ 0 }), 0);
    assert_int_equal(drain_tables(&rig.flusher, rig.cgroups, NULL, rig.frame), 0);
}

/* Real-time, so that the machine's other work neither interrupts the subject nor makes it wait. */
static void await_test(void) {
    rig.tid = (uint64_t)gettid();
    pin(rig.cpu);
    (void)sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
    sem_post(&rig.to_test);
    sem_wait(&rig.to_subject);
}

static void start_subject(void *(*body)(void *)) {
    struct reason why;

    if (geteuid() != 0 || CPU_COUNT(&rig.allowed) < 2) {
        print_message("needs root and two CPUs\n");
        skip();
    }
    if (programs_new(&(struct program_sizes){ .cpu_limit = (unsigned)libbpf_num_possible_cpus() },
                     &rig.programs, &why) < 0 ||
        programs_attach(rig.programs, &why) < 0) {
        print_message("%s\n", why.text);
        skip();
    }
    assert_int_equal(flusher_init(&rig.flusher, rig.programs), 0);
    collect();
    assert_int_equal(pthread_create(&rig.subject, NULL, body, NULL), 0);
    rig.joinable = true;
    sem_wait(&rig.to_test);
    usleep(NAP_US / 10);
    collect();
}

static void join_subject(void) {
    pthread_join(rig.subject, NULL);
    rig.joinable = false;
}

static struct work_row subject_total(void) {
    struct work_row sum = { 0 };

    TABLE_FOREACH(const struct work_row, row, &rig.frame->work)
        if (frame_thread(rig.frame, row->thread)->tid == rig.tid) {
            sum.run_ns += row->run_ns;
            sum.wait_ns += row->wait_ns;
        }
    return sum;
}

static void *burn_and_leave_unseen(void *unused) {
    await_test();
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (rig.cpu_time_ns < BURN_NS)
        rig.cpu_time_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    skip_hooks(true);
    sem_post(&rig.to_test);
    usleep(NAP_US / 100);
    sem_wait(&rig.to_subject);
    return unused;
}

static void a_task_that_left_among_several_skipped_switches_keeps_its_time(void **state) {
    (void)state;
    start_subject(burn_and_leave_unseen);

    sem_post(&rig.to_subject);
    sem_wait(&rig.to_test);
    usleep(NAP_US);
    skip_hooks(false);
    collect();

    assert_true(rig.frame->health[HEALTH_MISSED_SWITCHES] >= 2);
    /* None of its sleep, and none of the time of those who ran meanwhile. */
    assert_in_range(subject_total().run_ns, rig.cpu_time_ns - NS_PER_MS, rig.cpu_time_ns + BURN_NS);
}

static void *sleep_twice(void *unused) {
    await_test();
    sem_post(&rig.to_test);
    sem_wait(&rig.to_subject);
    return unused;
}

static void *exit_at_once(void *unused) {
    await_test();
    sem_post(&rig.to_test);
    return unused;
}

/* Only the wakeup is seen. */
static void give_subject_an_unseen_turn(void) {
    skip_hooks(true);
    sem_post(&rig.to_subject);
    sem_wait(&rig.to_test);
    usleep(NAP_US);
    skip_hooks(false);
}

static void a_waiter_that_ran_unseen_and_exited_waits_no_more(void **state) {
    (void)state;
    start_subject(exit_at_once);

    give_subject_an_unseen_turn();
    join_subject();
    collect();
    usleep(NAP_US);
    collect();

    assert_int_equal(subject_total().wait_ns, 0);
}

static void a_sleep_after_an_unseen_turn_is_no_wait(void **state) {
    (void)state;
    start_subject(sleep_twice);

    give_subject_an_unseen_turn();
    uint64_t woken_ns = clock_ns(CLOCK_MONOTONIC);
    sem_post(&rig.to_subject);
    join_subject();
    collect();

    assert_in_range(subject_total().wait_ns, 0, clock_ns(CLOCK_MONOTONIC) - woken_ns + NS_PER_MS);
}

static void a_flush_leaves_the_scheduling_policy_as_it_was(void **state) {
    (void)state;
    start_subject(exit_at_once);
    int policy = sched_getscheduler(0);
    assert_int_equal(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }), 0);

    collect();

    assert_int_equal(sched_getscheduler(0), SCHED_BATCH);
    (void)sched_setscheduler(0, policy, &(struct sched_param){ 0 });
}

static int set_up(void **state) {
    (void)state;
    rig = (__typeof__(rig)){ 0 };
    if (sched_getaffinity(0, sizeof(rig.allowed), &rig.allowed) < 0 ||
        cpulist_read(&rig.online, "/sys/devices/system/cpu/online") < 0 || cgroups_new(&rig.cgroups) < 0 ||
        frame_new(&rig.frame) < 0 || sem_init(&rig.to_subject, 0, 0) < 0 || sem_init(&rig.to_test, 0, 0) < 0)
        return -1;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &rig.allowed)) {
            pin(rig.cpu);
            rig.cpu = cpu;
        }
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    if (rig.joinable) {
        sem_post(&rig.to_subject);
        join_subject();
    }
    flusher_release(&rig.flusher);
    programs_free(rig.programs);
    cgroups_free(rig.cgroups);
    frame_free(rig.frame);
    return sched_setaffinity(0, sizeof(rig.allowed), &rig.allowed);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_task_that_left_among_several_skipped_switches_keeps_its_time),
        TEST(a_waiter_that_ran_unseen_and_exited_waits_no_more),
        TEST(a_sleep_after_an_unseen_turn_is_no_wait),
        TEST(a_flush_leaves_the_scheduling_policy_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
