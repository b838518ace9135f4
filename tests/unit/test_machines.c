/* Queries on the topologies of real machines, which lie outside the repository, and on made-up odd ones. */
#include <limits.h>

#include "tests/unit/sample.h"

#define AUTO_QUERY CLEANUP(query_freep) struct query

static double total(const struct epoch *epoch, const struct query *query, const char *metric) {
    double sum = 0;
    for (size_t group = 0; group < query_group_count(query); group++) {
        struct value value = sample_value(epoch, query, group, metric);
        sum += value_present(value) ? value.number : 0;
    }
    return sum;
}

static void assert_every_cpu_counts_once(const struct epoch *epoch, const struct frame *frame) {
    static const char *const levels[] = {
        "pu", "core", "l2", "l3", "group", "numa", "die", "package", "kind"
    };
    AUTO_QUERY *machine = sample_query(epoch, frame, "machine", NULL);

    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        AUTO_QUERY *query = sample_query(epoch, frame, levels[i], NULL);
        assert_near(total(epoch, query, "available_s"), topology_count(epoch->topology, HWLOC_OBJ_PU));
        assert_near(total(epoch, query, "run_s"), total(epoch, machine, "run_s"));
    }
}

static void assert_every_node_shows(const struct epoch *epoch, const struct frame *frame) {
    AUTO_QUERY *query = sample_query(epoch, frame, "numa", NULL);
    unsigned count = topology_count(epoch->topology, HWLOC_OBJ_NUMANODE);

    assert_int_equal(query_group_count(query), count);
    for (unsigned i = 0; i < count; i++) {
        hwloc_obj_t node = topology_object(epoch->topology, HWLOC_OBJ_NUMANODE, i);
        size_t group = 0;
        assert_true(query_find_object(query, node, &group));
        assert_int_equal(query_key(query, group, 0).number, node->os_index);
        struct value cpus = sample_value(epoch, query, group, "available_s");
        if (value_present(cpus))
            assert_near(cpus.number, hwloc_bitmap_weight(node->cpuset));
        else
            assert_int_equal(cpus.quality, QUALITY_UNDEFINED);
    }
}

static void assert_offline_cpus_show(const struct epoch *epoch, const struct frame *frame) {
    hwloc_const_cpuset_t present = hwloc_topology_get_complete_cpuset(topology_hwloc(epoch->topology));
    AUTO_QUERY *query = sample_query(epoch, frame, "pu", NULL);

    assert_int_equal(query_group_count(query), hwloc_bitmap_weight(present));
    for (size_t group = 0; group < query_group_count(query); group++) {
        bool online = topology_has_cpu(epoch->topology, query_key(query, group, 0).number);
        assert_int_equal(sample_value(epoch, query, group, "busy").quality,
                         online ? QUALITY_EXACT : QUALITY_OFFLINE);
    }
}

static void check_machine(const char *topology) {
    uint64_t seed = 11;
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(topology);
    CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, 0, &seed);

    print_message("%s\n", topology);
    assert_every_cpu_counts_once(epoch, frame);
    assert_every_node_shows(epoch, frame);
    assert_offline_cpus_show(epoch, frame);
}

static void odd_nodes_all_show_and_none_counts_twice(void **state) {
    (void)state;
    check_machine("pack:2 [numa] [numa] core:2 pu:2");
    check_machine("[numa] pack:2 [numa] l3:2 pu:2");
    check_machine("pack:3 numa:1(indexes=0,8,252) pu:2(indexes=0,3,1,4,2,5)");
}

static void real_machines_add_up(void **state) {
    CLEANUP(globfree) glob_t files = { 0 };

    (void)state;
    sample_real_machines(&files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_machine(files.gl_pathv[i]);
}

static void xml_that_lacks_an_attribute_is_refused_or_loaded_but_never_crashes(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pack:2 [numa] pu:1");
    CLEANUP(freep) char *xml = strdup(topology_xml(epoch->topology));
    unsigned refused = 0;

    (void)state;
    assert_non_null(xml);
    for (char *set = strstr(xml, "set="); set; set = strstr(set + 1, "set=")) {
        CLEANUP(topology_freep) struct topology *topology = NULL;
        *set = 'x';
        refused += topology_load_xml(xml, NULL, 0, &topology) < 0;
        *set = 's';
    }
    assert_true(refused > 0);
}

static void a_node_with_an_absurd_number_is_refused(void **state) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    (void)state;

    assert_int_equal(topology_load_description("numa:2(indexes=0,100000) pu:1", &topology), -ERANGE);
    assert_int_equal(topology_load_description("numa:2(indexes=0,1023) pu:1", &topology), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_nodes_all_show_and_none_counts_twice),
        cmocka_unit_test(real_machines_add_up),
        cmocka_unit_test(a_node_with_an_absurd_number_is_refused),
        cmocka_unit_test(xml_that_lacks_an_attribute_is_refused_or_loaded_but_never_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
