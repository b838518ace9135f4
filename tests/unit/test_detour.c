/* From where the shared events of an undisturbed CPU are read. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "daemon/events/detour.h"

#include <cmocka.h>

static void assert_destination(const char *home_list, unsigned cpu, const char *expected_list) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    struct cpulist home = { 0 };
    struct cpulist expected = { 0 };
    struct cpulist found;

    assert_int_equal(topology_load_description("pack:2 l3:2 core:2 pu:2", &topology), 0);
    assert_int_equal(cpulist_parse(&home, home_list), 0);
    assert_int_equal(cpulist_parse(&expected, expected_list), 0);
    assert_int_equal(detour_destination(topology, &home, cpu, &found), *expected_list != '\0');
    assert_memory_equal(&found, &expected, sizeof(found));
}

static void test_the_nearest_housekeeping_cpus_of_the_package_are_chosen(void **state) {
    (void)state;
    assert_destination("0,9,10,15", 8, "9");
    assert_destination("0,10-11,15", 8, "10-11");
    assert_destination("0,15", 8, "15");
    assert_destination("0-7", 8, "");
    assert_destination("0,8", 8, "");
}

static void test_the_thread_goes_there_and_comes_home(void **state) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    struct detour detour = detour_begin();

    (void)state;
    if (!cpulist_has(&detour.home, 0) || !cpulist_has(&detour.home, 1))
        skip();
    assert_int_equal(topology_load_description("pack:2 pu:2(indexes=0,2,1,4095)", &topology), 0);
    detour_approach(&detour, topology, 4095);
    assert_int_equal(sched_getcpu(), 1);
    detour_end(&detour);
    struct detour after = detour_begin();
    assert_memory_equal(&after.home, &detour.home, sizeof(detour.home));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_nearest_housekeeping_cpus_of_the_package_are_chosen),
        cmocka_unit_test(test_the_thread_goes_there_and_comes_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
