/* The shipped presets against libpfm4's x86 tables. Each model gets a process, since libpfm4 never forgets
 * one. */
#include <string.h>
#include <sys/wait.h>

#include "lib/events/known.h"
#include "lib/events/vendor.h"
#include "tests/unit/sysfs.h"

/* The kernel sets the bits of the privilege levels, the interrupt and the enabling itself. */
#define KERNELS_BITS UINT64_C(0x530000)

static const char *const models[] = {
    "bdw_ep", "skx", "icx", "spr", "amd64_fam17h_zen2", "amd64_fam19h_zen3", "amd64_fam19h_zen4"
};
static size_t model;

static void every_name_in_the_shipped_presets_is_known(void **state) {
    CLEANUP(config_freep) struct config *config = NULL;
    struct reason why;

    (void)state;
    assert_int_equal(config_new(&config, &why), 0);
    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (section->kind != SECTION_EVENT)
            continue;
        AUTO_FREE char *names = strdup(config_value(section, "names"));
        assert_non_null(config_value(section, "description"));
        for (char *rest = names, *name; (name = spelling_next(&rest));) {
            name[strcspn(name, "+*")] = '\0';
            if (!event_name_is_known(strstr(name, "::") ? strstr(name, "::") + 2 : name, NULL))
                fail_msg("%s: %s", section->name, name);
        }
    }
}

/* A code is the counter mask, the unit mask, then the event. */
static void presets_have_their_codes(void **state) {
    static const struct {
        const char *preset;
        uint64_t codes[ARRAY_SIZE(models)]; /* 0 where the model has nothing that means this */
    } cases[] = {
        { "l2_accesses", { 0xe724, 0xe724, 0xe724, 0xe724, 0xff64, 0xff64, 0xff64 } },
        { "PAPI_L2_TCM", { 0x2724, 0x2724, 0x2724, 0x2724, 0x0964, 0x0964, 0x0964 } },
        { "llc_accesses", { 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0, 0x5e43, 0xde43 } },
        { "l3_misses", { 0x412e, 0x412e, 0x412e, 0x412e, 0, 0x5c43, 0xdc43 } },
        { "stalls", { 0x40004a3, 0x40004a3, 0x40004a3, 0x40004a3, 0, 0, 0 } },
        { "local_transfers", { 0x04d2, 0x04d2, 0x04d2, 0x04d2, 0, 0x0443, 0x0443 } },
        { "remote_transfers", { 0x10d3, 0x04d3, 0x04d3, 0x04d3, 0x1043, 0x1043, 0x1043 } },
        { "local_memory_loads", { 0x01d3, 0x01d3, 0x01d3, 0x01d3, 0x0843, 0x0843, 0x0843 } },
        { "remote_memory_loads", { 0x04d3, 0x02d3, 0x02d3, 0x02d3, 0x4043, 0x4043, 0x4043 } },
        { "flops", { 0, 0, 0, 0, 0x0f03, 0x0f03, 0x1f03 } },
        { "flops_1", { 0x03c7, 0x03c7, 0x03c7, 0x03c7, 0, 0, 0 } },
        { "flops_2", { 0x04c7, 0x04c7, 0x04c7, 0x04c7, 0, 0, 0 } },
        { "flops_4", { 0x18c7, 0x18c7, 0x18c7, 0x18c7, 0, 0, 0 } },
        { "flops_8", { 0x20c7, 0x60c7, 0x60c7, 0x60c7, 0, 0, 0 } },
        { "flops_16", { 0, 0x80c7, 0x80c7, 0x80c7, 0, 0, 0 } },
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct perf_event_attr *attr = event_attr(sysfs_resolve(sysfs, cases[i].preset), 0);
        uint64_t code = attr ? attr->config & ~KERNELS_BITS : 0;
        if (code != cases[i].codes[model])
            fail_msg("%s on %s is %#lx", cases[i].preset, models[model], code);
        assert_false(attr && (attr->exclude_guest || attr->exclude_kernel));
    }
}

static void a_models_own_code_stays_on_its_kind_of_core(void **state) {
    SYSFS(SYSFS_HYBRID);
    const struct event *event = sysfs_resolve(sysfs, "l2_misses:u");

    (void)state;
    assert_true(event_attr(event, 0)->exclude_kernel);
    assert_null(event_attr(event, 12));
}

static int test_model(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(presets_have_their_codes),
        cmocka_unit_test(a_models_own_code_stays_on_its_kind_of_core),
    };

    if (setenv("LIBPFM_FORCE_PMU", models[model], 1) < 0 || !vendor_tables_load() ||
        unsetenv("LIBPFM_FORCE_PMU") < 0)
        return EXIT_FAILURE;
    return cmocka_run_group_tests_name(models[model], tests, NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_name_in_the_shipped_presets_is_known) };
    int status = 0;

#ifndef __x86_64__
    return puts("skipped: this build of libpfm4 has no x86 tables") < 0;
#endif
    for (model = 0; status == 0 && model < ARRAY_SIZE(models); model++) {
        pid_t child = fork();
        if (child == 0)
            return test_model();
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return EXIT_FAILURE;
    }
    return status != 0 ? EXIT_FAILURE : cmocka_run_group_tests(tests, NULL, NULL);
}
