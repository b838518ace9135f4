/* From names to encodings, on made-up machines. Nothing is opened. */
#include <errno.h>
#include <string.h>

#include "daemon/events/catalog.h"
#include "lib/events/generic.h"
#include "lib/events/known.h"
#include "lib/events/vendor.h"
#include "tests/unit/sysfs.h"

#include <perfmon/pfmlib_perf_event.h>

static void assert_encoding(const struct event *event, unsigned cpu, uint32_t type, uint64_t config) {
    const struct perf_event_attr *attr = event_attr(event, cpu);
    if (!attr || attr->type != type || attr->config != config)
        fail_msg("%s on CPU %u: type %d, config %#llx; %s", event->name, cpu, attr ? (int)attr->type : -1,
                 attr ? attr->config : 0, event->missing.text);
}

static void assert_says(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

static void generic_names_agree_with_libpfm4(void **state) {
    struct generic_event generic;
    size_t compared = 0;

    (void)state;
    assert_true(vendor_tables_load());
    for (size_t i = 0; generic_event_at(i, &generic); i++) {
        struct perf_event_attr attr = { .size = sizeof(attr) };
        pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
        char name[64];
        (void)snprintf(name, sizeof(name), "perf::%s", generic.name);
        if (pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument) != PFM_SUCCESS)
            continue;
        if (attr.type != generic.type || attr.config != generic.config)
            fail_msg("%s is %#llx to libpfm4", name, attr.config);
        compared++;
    }
    assert_true(compared >= 45);
}

static void every_form_of_name_is_encoded(void **state) {
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        { "CPU-Cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
        { "llc-store-misses", PERF_TYPE_HW_CACHE, 0x10102 },
        { "cs:k", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
        { "r01c2", PERF_TYPE_RAW, 0x1c2 },
        { "cpu/event=0x3c, umask = 1,EDGE/", 4, 0x4013c },
        { "cpu/event=0x1c2/u", 4, 0x1000000c2 },
        { "cpu/config=99/", 4, 99 },
        { "cpu/r1a8/", 4, 0x1a8 },
        { "cpu/mem-loads,umask=2/", 4, 0x2cd },
        { "cpu/by-mask,umask=7/", 4, 0x710 },
        { "mem-loads", 4, 0x1cd },
        { "msr/tsc/", 11, 0 },
        { "sched:sched_switch", PERF_TYPE_TRACEPOINT, 316 },
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_encoding(sysfs_resolve(sysfs, cases[i].name), 3, cases[i].type, cases[i].config);
    assert_int_equal(event_attr(sysfs_resolve(sysfs, "mem-loads"), 0)->config1, 3);
    assert_false(event_uses_hardware(sysfs_resolve(sysfs, "msr/tsc/")));
}

static void only_modifiers_exclude_or_pin(void **state) {
    static const char *const plain[] = { "cycles", "r00c0", "msr/tsc/", "perf::PERF_COUNT_HW_INSTRUCTIONS",
                                         "l1d_misses" };
    static const char *const in_user_mode[] = { "cycles:u",      "r00c0:u",
                                                "cpu/event=1/u", "cpu/event=1/:u",
                                                "l1d_misses:u",  "PERF_COUNT_HW_INSTRUCTIONS:u" };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
        const struct perf_event_attr *attr = event_attr(sysfs_resolve(sysfs, plain[i]), 0);
        assert_false(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest ||
                     attr->exclude_host || attr->pinned);
    }
    for (size_t i = 0; i < ARRAY_SIZE(in_user_mode); i++) {
        const struct perf_event_attr *attr = event_attr(sysfs_resolve(sysfs, in_user_mode[i]), 0);
        assert_true(!attr->exclude_user && attr->exclude_kernel && !attr->exclude_guest);
    }
    const struct perf_event_attr *attr = event_attr(sysfs_resolve(sysfs, "cycles:kH:D"), 0);
    assert_true(attr->exclude_user && !attr->exclude_kernel && attr->exclude_guest && attr->pinned);
}

static void hybrid_intel_has_one_encoding_per_pmu(void **state) {
    SYSFS(SYSFS_HYBRID);

    (void)state;
    assert_encoding(sysfs_resolve(sysfs, "instructions"), 11, PERF_TYPE_HARDWARE, 0x400000001);
    assert_encoding(sysfs_resolve(sysfs, "instructions"), 12, PERF_TYPE_HARDWARE, 0xa00000001);
    assert_encoding(sysfs_resolve(sysfs, "r00c0"), 12, 10, 0xc0);
    assert_encoding(sysfs_resolve(sysfs, "mem-stores"), 0, 4, 0x2cd);
    assert_encoding(sysfs_resolve(sysfs, "cpu/mem-stores/"), 19, 10, 0x6d0);
    assert_encoding(sysfs_resolve(sysfs, "cpu_atom/cycles/"), 12, PERF_TYPE_HARDWARE, 0xa00000000);
    assert_null(event_attr(sysfs_resolve(sysfs, "cpu_atom/cycles/"), 0));
    assert_null(event_attr(sysfs_resolve(sysfs, "slots"), 12));

    const struct event *event = sysfs_resolve(sysfs, "r00c0");
    assert_null(event_attr(event, 20));
    sysfs_write(sysfs, "cpu_atom/cpus", "12-20");
    assert_encoding(event, 20, 10, 0xc0);
}

static void big_little_has_one_encoding_per_pmu(void **state) {
    SYSFS(SYSFS_BIG_LITTLE);

    (void)state;
    assert_encoding(sysfs_resolve(sysfs, "instructions"), 4, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    assert_encoding(sysfs_resolve(sysfs, "r8"), 4, 9, 8);
    assert_encoding(sysfs_resolve(sysfs, "cpu/l2d_cache_refill/"), 3, 8, 0x17);
    assert_encoding(sysfs_resolve(sysfs, "cpu/l2d_cache_refill/"), 4, 9, 0x17);
    assert_null(event_attr(sysfs_resolve(sysfs, "armv8_cortex_a76/l3d_cache/"), 0));
    assert_false(event_is_shared(sysfs_resolve(sysfs, "l3d_cache")));
    assert_true(event_is_shared(sysfs_resolve(sysfs, "arm_dsu/l3d_cache/")));
}

static double scale_of(const struct event *event) {
    return ((const struct encoding *)table_first(&event->encodings))->scale;
}

static void uncore_names_take_all_instances_with_scale_and_unit(void **state) {
    static const char *const all[] = { "uncore_imc/cas_count_read/", "imc/cas_count_read/", "cas_count_read",
                                       "uncore_imc_*/cas_count_read/", "uncore_imc/event=4/" };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        assert_int_equal(sysfs_resolve(sysfs, all[i])->encodings.count, 2);
    assert_int_equal(sysfs_resolve(sysfs, "uncore_imc_1/cas_count_read/")->encodings.count, 1);
    assert_string_equal(sysfs_resolve(sysfs, "imc/cas_count_read/")->unit, "MiB");
    assert_near(scale_of(sysfs_resolve(sysfs, "memory_read_bytes")), 64);
    assert_string_equal(sysfs_resolve(sysfs, "memory_write_bytes")->unit, "B");
    assert_near(scale_of(sysfs_resolve(sysfs, "package_energy")) * 0x1p32, 1);
    assert_true(event_is_shared(sysfs_resolve(sysfs, "package_energy")));
    assert_int_equal(sysfs_resolve(sysfs, "imc/cas_count_read/ + imc/cas_count_write/")->encodings.count, 4);
}

static void absent_is_no_error_and_unknown_is(void **state) {
    static const char *const absent[][2] = {
        { "amd_df/event=1/", "no PMU called amd_df" },
        { "power/energy-pgk/", "nearest: energy-pkg" },
        { "cpu/offcore_rsp=1/", "no term 'offcore_rsp'" },
        { "sched:sched_swich", "nearest: sched:sched_switch" },
        { "arm_n1::INST_RETIRED", "libpfm4 knows no" },
        { "dram_energy", "no event 'energy-ram'" },
    };
    static const char *const wrong[][2] = {
        { "cylces", "nearest: cycles" },
        { "LLC-load-mises", "nearest: LLC-load-misses" },
        { "PAPI_TOT_IN", "nearest: PAPI_TOT_INS" },
        { "mem-load", "nearest: mem-loads" },
        { "cycles:x", "unknown event" },
        { "cpu/umask=256/", "8 bits" },
        { "cpu/event=-1/", "takes a number" },
        { "cpu/by-mask/", "a value for 'umask'" },
        { "cpu/event=1", "PMU/EVENT/" },
        { "*/event=1/", "unlike PMUs" },
        { "cs+faults", "in a monitor" },
        { "cs*0", "positive number" },
        { "=cs", "[ALIAS=]EVENT" },
        { "a=cs,A=faults", "both cs and faults" },
        { "{cs,faults", "lacks its '}'" },
        { "{cs,faults}:u", "modifiers on each" },
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
        assert_says(sysfs_resolve(sysfs, absent[i][0])->missing.text, absent[i][1]);
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
        assert_int_equal(sysfs_load(sysfs, "", wrong[i][0], NULL), -EINVAL);
        assert_says(sysfs->why.text, wrong[i][1]);
    }
}

static void names_are_known_without_a_machine(void **state) {
    static const char *const known[] = {
        "cycles:u",
        "dTLB-load-misses",
        "power/energy-pkg/",
        "arm_n1::X",
        "irq:irq_handler_entry",
#ifdef __x86_64__
        "mem_load_retired.l3_miss:k",
        "RETIRED_SSE_AVX_FLOPS:ANY",
        "INST_RETIRED:ANY_P:c=1",
#endif
    };
    static const char *const unknown[] = { "",  "r00c0", "cylces:u", "cycles:x", "run_s", "INST_RETIRED:ANYY",
                                           "a/" };
    struct suggestions nearest = { .typed = "Page-Fault" };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (!event_name_is_known(known[i], NULL))
            fail_msg("%s", known[i]);
    for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
        if (event_name_is_known(unknown[i], NULL))
            fail_msg("%s", unknown[i]);
    assert_false(event_name_is_known(nearest.typed, &nearest));
    assert_string_equal(suggestions_text(&nearest), "page-faults");
}

static void any_text_is_taken_or_refused(void **state) {
    static const char *const pieces[] = { "cpu",  "/",      "/",   ":",     "::",   ",", "=", "event",
                                          "0x3c", "u",      "imc", "*",     "+",    "{", "}", " ",
                                          "r1",   "cycles", "..",  "sched", "\x80", "2" };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (uint64_t round = 0, seed = 7; round < 60; round++) {
        char text[128] = "";
        for (char *end = text, *limit = text + 1 + sample_below(&seed, 20); end < limit;)
            end = stpcpy(end, pieces[sample_below(&seed, ARRAY_SIZE(pieces))]);
        int r = sysfs_load(sysfs, "", text, NULL);
        if (r < 0 && r != -EINVAL)
            fail_msg("%s: %d", text, r);
        TABLE_FOREACH(const struct event, event, &sysfs->list.events)
            assert_true(r < 0 || (event->encodings.count == 0) == (*event->missing.text != '\0'));
    }
}

static int check_entry(const struct catalog_entry *entry, void *context) {
    struct sysfs *sysfs = context;

    if (entry->origin == ORIGIN_SYSFS || entry->origin == ORIGIN_TRACEPOINT)
        (void)snprintf(sysfs->why.text + strlen(sysfs->why.text), 64, "%s ", entry->name);
    return 0;
}

static void the_catalog_names_a_family_once(void **state) {
    SYSFS(SYSFS_SERVER);

    (void)state;
    assert_int_equal(sysfs_load(sysfs, "", "", NULL), 0);
    *sysfs->why.text = '\0';
    assert_int_equal(catalog_visit(&sysfs->list.sources, check_entry, sysfs), 0);
    assert_string_equal(sysfs->why.text, "cpu/by-mask/ cpu/mem-loads/ msr/tsc/ power/energy-pkg/ "
                                         "uncore_imc/cas_count_read/ uncore_imc/cas_count_write/ "
                                         "sched:sched_switch ");
}

static void the_users_presets_are_collected_and_checked(void **state) {
    static const char *const wrong[][2] = {
        { "[event a]\nnames = cs cylces\n", "my.conf:2: unknown event 'cylces'; nearest: cycles" },
        { "[event a]\nnames = cylces\ndefault = no\n", "my.conf:2: unknown event" },
        { "[event a]\ndescription = x\n", "my.conf:1: [event a] needs names" },
        { "[event a]\nnames = b\n[event b]\nnames = a\n", "unknown event 'a'" },
        { "[event a]\nnames = cs\ndefault = maybe\n", "my.conf:3: default takes yes or no" },
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    assert_int_equal(sysfs_load(sysfs,
                                "[event mine]\r\nnames = amd_df/event=1, umask=2/, PAPI_TOT_INS:u cs\r\n"
                                "[event cache-misses]\nnames = cache-misses\ndefault = No\n",
                                "", NULL),
                     0);
    assert_encoding(sysfs_event(sysfs, "mine"), 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    assert_true(event_attr(sysfs_event(sysfs, "mine"), 0)->exclude_kernel);
    assert_non_null(sysfs_event(sysfs, "cycles"));
    assert_null(sysfs_event(sysfs, "cache-misses"));
    assert_null(sysfs_event(sysfs, "branches"));
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
        assert_int_equal(sysfs_load(sysfs, wrong[i][0], "", NULL), -EINVAL);
        assert_says(sysfs->why.text, wrong[i][1]);
    }
}

static void groups_stay_small(void **state) {
    static const char *const pairs[][2] = {
        { "cycles", "instructions" },     { "cache-references", "cache-misses" },
        { "cycles:u", "instructions:u" }, { "PAPI_TOT_CYC", "PAPI_TOT_INS" },
        { "l1d_accesses", "l1d_misses" }, { "r1", "b" },
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    assert_int_equal(sysfs_load(sysfs, "",
                                "instructions,cycles:u,instructions:u,PAPI_TOT_CYC,PAPI_TOT_INS,l1d_accesses,"
                                "l1d_misses, { r1, b = r2 },r3,more=instructions",
                                NULL),
                     0);
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        size_t members = 0;
        TABLE_FOREACH(const struct event, event, &sysfs->list.events)
            members += event->group == sysfs_event(sysfs, pairs[i][0])->group;
        assert_int_equal(members, 2);
        assert_int_equal(sysfs_event(sysfs, pairs[i][0])->group, sysfs_event(sysfs, pairs[i][1])->group);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_names_agree_with_libpfm4),
        cmocka_unit_test(every_form_of_name_is_encoded),
        cmocka_unit_test(only_modifiers_exclude_or_pin),
        cmocka_unit_test(hybrid_intel_has_one_encoding_per_pmu),
        cmocka_unit_test(big_little_has_one_encoding_per_pmu),
        cmocka_unit_test(uncore_names_take_all_instances_with_scale_and_unit),
        cmocka_unit_test(absent_is_no_error_and_unknown_is),
        cmocka_unit_test(names_are_known_without_a_machine),
        cmocka_unit_test(any_text_is_taken_or_refused),
        cmocka_unit_test(the_catalog_names_a_family_once),
        cmocka_unit_test(the_users_presets_are_collected_and_checked),
        cmocka_unit_test(groups_stay_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
