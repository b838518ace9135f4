#include <errno.h>
#include <string.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "tests/unit/sample.h"

static void durations_read_as_systemd_reads_them(void **state) {
    static const struct {
        const char *text;
        uint64_t ns;
    } good[] = {
        { "2", 2 * NS_PER_S },       { "500ms", 500 * NS_PER_MS },    { " 1.5 S\r", 1500 * NS_PER_MS },
        { "10min", 600 * NS_PER_S }, { "1h 30min", 5400 * NS_PER_S }, { "1m30s", 90 * NS_PER_S },
        { ".25s", 250 * NS_PER_MS }, { "7us", 7 * NS_PER_US },        { "1M", 2629800 * NS_PER_S }
    };
    static const char *const bad[] = {
        "", " ", "s", "-1s", "1x", "1e3", "0x10", "inf", "1,5s", "1..2", "5s x"
    };
    uint64_t ns = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
        assert_int_equal(duration_parse(good[i].text, &ns), 0);
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(duration_parse(bad[i], &ns), -EINVAL);
    assert_int_equal(duration_parse("1000y", &ns), -ERANGE);
}

static void cpu_lists_take_spaces_and_refuse_nonsense(void **state) {
    struct cpulist list = { 0 };
    unsigned sum = 0;

    (void)state;
    assert_int_equal(cpulist_parse(&list, " 0 - 2, 64,8191\r\n"), 0);
    CPULIST_FOREACH(cpu, &list)
        sum += cpu + 1;
    assert_int_equal(sum, 1 + 2 + 3 + 65 + 8192);
    assert_int_equal(cpulist_parse(&list, "3-1"), -EINVAL);
    assert_int_equal(cpulist_parse(&list, "1-"), -EINVAL);
    assert_int_equal(cpulist_parse(&list, "-1"), -EINVAL);
    assert_int_equal(cpulist_parse(&list, "0-99999999999"), -ERANGE);
}

static void untrusted_bytes_stay_text(void **state) {
    char out[64];

    (void)state;
    assert_string_equal(text_escape("a\033[2J\n", TEXT_TERMINAL, out, sizeof(out)), "a\\x1b[2J\\x0a");
    assert_string_equal(text_escape("é\xc2\x9b", TEXT_TERMINAL, out, sizeof(out)), "é\\xc2\\x9b");
    assert_string_equal(text_escape("漢\xe6\xbc", TEXT_UNICODE, out, sizeof(out)), "漢\\xe6\\xbc");
    assert_string_equal(text_escape("\xed\xa0\x80\n", TEXT_UNICODE, out, sizeof(out)), "\\xed\\xa0\\x80\n");
    assert_string_equal(text_escape("é", TEXT_ASCII, out, sizeof(out)), "\\xc3\\xa9");
    assert_string_equal(text_escape("ab漢", TEXT_UNICODE, out, 5), "ab");
}

static void the_nearest_names_come_first(void **state) {
    static const char *const names[] = { "switches", "wait_s", "run_s", "migrations", "waits" };
    struct suggestions nearest = { .typed = "WAIT_Z" };

    (void)state;
    assert_string_equal(suggestions_text(&nearest), "none");
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        suggestions_offer(&nearest, names[i]);
    assert_string_equal(suggestions_text(&nearest), "wait_s, waits");
}

static void a_table_agrees_with_a_plain_array(void **state) {
    enum {
        KEYS = 3000
    };
    struct pair {
        uint64_t key;
        uint64_t count;
    };
    static uint64_t expected[KEYS];
    CLEANUP(table_release) struct table table = TABLE_OF(struct pair, count);
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 4 * KEYS; i++) {
        uint64_t key = sample_below(&seed, KEYS);
        expected[key]++;
        ((struct pair *)table_upsert(&table, &(uint64_t){ key << 40 }))->count++;
    }
    for (uint64_t key = 0; key < KEYS; key++) {
        const struct pair *found = table_find(&table, &(uint64_t){ key << 40 });
        assert_int_equal(found ? found->count : 0, expected[key]);
    }
}

static void names_with_one_checksum_stay_apart(void **state) {
    CLEANUP(names_release) struct names names = names_empty();
    uint64_t first = 0;
    uint64_t second = 0;

    (void)state;
    assert_int_equal(names_add(&names, "plumless", &first), 0);
    assert_int_equal(names_add(&names, "buckeroo", &second), 0);
    assert_string_equal(names_get(&names, first), "plumless");
    assert_string_equal(names_get(&names, second), "buckeroo");
    assert_true(names_find(&names, "buckeroo", &first));
    assert_int_equal(first, second);
}

static void every_wait_lies_in_its_bucket(void **state) {
    uint64_t seed = 2;

    (void)state;
    for (int i = 0; i < 100000; i++) {
        uint64_t ns = sample_below(&seed, UINT64_C(1) << (1 + i % 39));
        unsigned bucket = histogram_bucket(ns);
        assert_in_range(ns, histogram_bucket_start(bucket), histogram_bucket_start(bucket + 1) - 1);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_read_as_systemd_reads_them),
        cmocka_unit_test(cpu_lists_take_spaces_and_refuse_nonsense),
        cmocka_unit_test(untrusted_bytes_stay_text),
        cmocka_unit_test(the_nearest_names_come_first),
        cmocka_unit_test(a_table_agrees_with_a_plain_array),
        cmocka_unit_test(names_with_one_checksum_stay_apart),
        cmocka_unit_test(every_wait_lies_in_its_bucket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
