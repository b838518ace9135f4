/* The map on any topology at any size: every CPU once, nothing over anything else, nothing cut. */
#include <glob.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/sample.h"
#include "tui/screens/cursor.h"
#include "tui/screens/map.h"

static const struct rect common_sizes[] = { { 0, 0, 80, 24 }, { 0, 0, 132, 43 }, { 0, 0, 240, 67 } };

/* What the rest of the screen leaves the map at 80x24. */
enum {
    SMALL_MAP_HEIGHT = 8
};

struct machine {
    struct epoch *epoch;
    struct model model;
    struct layout layout;
};

static unsigned short seed[3] = { 2, 7, 1828 };

static int random_between(int low, int high) {
    return low + (int)(nrand48(seed) % (high - low + 1));
}

static void machine_release(struct machine *machine) {
    layout_release(&machine->layout);
    model_release(&machine->model);
    epoch_free(machine->epoch);
}

static struct machine machine_of(struct topology *topology) {
    static struct filter everything;
    struct machine machine = { .model = model_empty(sample_shipped_monitors(), &everything),
                               .layout = layout_empty() };

    everything = filter_empty();
    assert_int_equal(epoch_new(&machine.epoch), 0);
    machine.epoch->topology = topology;
    assert_int_equal(model_set_epoch(&machine.model, machine.epoch, SAMPLE_INTERVAL_NS), 0);
    return machine;
}

static struct machine described(const char *description) {
    struct topology *topology = NULL;
    assert_int_equal(topology_load_description(description, &topology), 0);
    return machine_of(topology);
}

/* Takes the CPUs of `offline` out of a synthetic machine, and makes those of `fast` a second kind. */
static struct machine damaged(const char *description, hwloc_const_bitmap_t offline,
                              hwloc_const_bitmap_t fast) {
    hwloc_topology_t tree = NULL;
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct topology *topology = NULL;
    char *xml = NULL;
    int size = 0;

    assert_int_equal(hwloc_topology_init(&tree), 0);
    assert_int_equal(hwloc_topology_set_synthetic(tree, description), 0);
    assert_int_equal(hwloc_topology_load(tree), 0);
    hwloc_bitmap_t all = hwloc_bitmap_dup(hwloc_get_root_obj(tree)->cpuset);
    if (fast) {
        hwloc_bitmap_andnot(cpus, all, fast);
        assert_int_equal(hwloc_cpukinds_register(tree, cpus, 0, 0, NULL, 0), 0);
        assert_int_equal(hwloc_cpukinds_register(tree, (hwloc_bitmap_t)fast, 1, 0, NULL, 0), 0);
    }
    hwloc_bitmap_andnot(cpus, all, offline);
    assert_int_equal(hwloc_topology_restrict(tree, cpus, 0), 0);
    hwloc_bitmap_copy(hwloc_get_root_obj(tree)->complete_cpuset, all);
    assert_int_equal(hwloc_topology_export_xmlbuffer(tree, &xml, &size, 0), 0);

    char path[] = "/tmp/topotop-layout-XXXXXX.xml";
    AUTO_CLOSE int fd = mkstemps(path, (int)strlen(".xml"));
    assert_int_equal(write(fd, xml, strlen(xml)), strlen(xml));
    int r = topology_load_description(path, &topology);
    unlink(path);
    assert_int_equal(r, 0);
    hwloc_free_xmlbuffer(tree, xml);
    hwloc_topology_destroy(tree);
    hwloc_bitmap_free(all);
    hwloc_bitmap_free(cpus);
    return machine_of(topology);
}

static struct machine random_machine(void) {
    static const char *const levels[] = { "pack", "group", "numa", "l3", "l2", "core" };
    hwloc_bitmap_t offline = hwloc_bitmap_alloc();
    char description[128];
    int length = 0;
    int cpus = random_between(1, 4);
    int threads = cpus;

    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        int arity = random_between(0, 2) ? random_between(1, 3) : random_between(4, 12);
        if (random_between(0, 2) == 0 || cpus * arity > 600)
            continue;
        cpus *= arity;
        length += sprintf(description + length, "%s:%d ", levels[i], arity);
    }
    sprintf(description + length, "pu:%d", threads);
    int percent = random_between(0, 1) * random_between(1, 70);
    for (int cpu = 1; cpu < cpus; cpu++)
        if (random_between(1, 100) <= percent)
            hwloc_bitmap_set(offline, (unsigned)cpu);
    struct machine machine = damaged(description, offline, NULL);
    assert_int_equal(machine.model.places.leaves.count, cpus);
    hwloc_bitmap_free(offline);
    return machine;
}

static void assert_each_cpu_once(const struct machine *machine, int width, int height) {
    const struct places *places = &machine->model.places;
    unsigned next_leaf = 0;

    TABLE_FOREACH(const struct tile, tile, &machine->layout.tiles) {
        assert_true(tile->rect.x >= 0 && tile->rect.width > 0 && tile->rect.x + tile->rect.width <= width);
        assert_true(tile->rect.y >= 0 && tile->rect.height > 0 && tile->rect.y + tile->rect.height <= height);
        if (tile->leaf_count > 0)
            assert_int_equal(tile->place->first_leaf, next_leaf);
        next_leaf += tile->leaf_count;
    }
    assert_int_equal(next_leaf, places->leaves.count);
    assert_int_equal(next_leaf - places->offline_count,
                     topology_count(machine->epoch->topology, HWLOC_OBJ_PU));
    assert_int_equal(machine->layout.cpus_per_cell == 1, (int)next_leaf <= width * height);
}

/* Arrows alone lead from the machine to every tile that is a CPU. */
static void assert_arrows_reach_each_cpu(const struct machine *machine) {
    static const enum action arrows[] = { ACTION_UP, ACTION_DOWN, ACTION_LEFT, ACTION_RIGHT };
    const struct places *places = &machine->model.places;
    AUTO_FREE bool *reached = calloc(places->all.count, sizeof *reached);
    AUTO_FREE size_t *queue = calloc(places->all.count, sizeof *queue);

    reached[0] = true;
    for (size_t next = 0, count = 1; next < count; next++) {
        for (size_t i = 0; i < ARRAY_SIZE(arrows); i++) {
            struct cursor cursor = { .selected = queue[next] };
            cursor_act(&cursor, places, &machine->layout, arrows[i]);
            if (!reached[cursor.selected])
                queue[count++] = cursor.selected;
            reached[cursor.selected] = true;
        }
    }
    TABLE_FOREACH(const struct tile, tile, &machine->layout.tiles) {
        if (tile->leaf_count > 0 && !reached[table_position(&places->all, tile->place)])
            fail_msg("no arrow reaches the tile of kind %d at %d, %d", tile->kind, tile->rect.x,
                     tile->rect.y);
    }
}

static enum density check_map(struct machine *machine, int width, int height) {
    static const double numbers[] = { 0, 1e-7, 0.5, 0.999, 12, 8192 };
    CLEANUP(canvas_release) struct canvas canvas = canvas_empty(random_between(0, 1));

    TABLE_FOREACH(struct gauge, gauge, &machine->model.gauges) {
        gauge->intensity = numbers[random_between(0, ARRAY_SIZE(numbers) - 1)];
        gauge->value =
            (struct value){ gauge->intensity, (enum quality)random_between(0, QUALITY_UNSUPPORTED) };
    }
    assert_int_equal(layout_fit(&machine->layout, &machine->model.places, places_root(&machine->model.places),
                                width, height),
                     0);
    assert_each_cpu_once(machine, width, height);
    if (machine->layout.tiles.count <= 300)
        assert_arrows_reach_each_cpu(machine);
    assert_int_equal(canvas_reset(&canvas, width, height), 0);
    map_paint(&canvas, (struct rect){ 0, 0, width, height }, &machine->layout, &machine->model,
              (struct map_marks){ 0 });
    if (canvas.misplaced || canvas.shortened)
        fail_msg("%ux%u: %u misplaced, %u shortened", width, height, canvas.misplaced, canvas.shortened);
    return machine->layout.density;
}

static void random_machines_fit_any_room(void **state) {
    unsigned seen[DENSITY_AGGREGATES + 1] = { 0 };
    (void)state;

    for (int i = 0; i < 80; i++) {
        CLEANUP(machine_release) struct machine machine = random_machine();
        check_map(&machine, 1, 1);
        for (int size = 0; size < 12; size++) {
            int limit = size % 2 ? 30 : 280;
            seen[check_map(&machine, random_between(1, limit), random_between(1, limit / 4))]++;
        }
    }
    for (size_t density = 0; density < ARRAY_SIZE(seen); density++)
        assert_true(seen[density] > 10);
}

static void real_machines_fit_common_terminals(void **state) {
    CLEANUP(globfree) glob_t files = { 0 };
    (void)state;

    sample_real_machines(&files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        CLEANUP(machine_release) struct machine machine = described(files.gl_pathv[i]);
        assert_true(check_map(&machine, 80, SMALL_MAP_HEIGHT) <= DENSITY_ROWS);
        for (size_t size = 0; size < ARRAY_SIZE(common_sizes); size++)
            check_map(&machine, common_sizes[size].width, common_sizes[size].height);
    }
}

static unsigned count_tiles(const struct machine *machine, enum tile_kind kind, hwloc_obj_type_t type) {
    unsigned count = 0;

    TABLE_FOREACH(const struct tile, tile, &machine->layout.tiles) {
        count += tile->kind == kind && tile->place->objects[0]->type == type;
    }
    return count;
}

static void detail_gives_way_in_order(void **state) {
    CLEANUP(machine_release) struct machine machine = described("pack:2 l3:8 core:8 pu:2");
    (void)state;

    assert_int_equal(check_map(&machine, 400, 90), DENSITY_BOXES);
    assert_int_equal(count_tiles(&machine, TILE_BOX, HWLOC_OBJ_CORE), 128);
    assert_int_equal(check_map(&machine, 240, 40), DENSITY_BOXES);
    assert_int_equal(count_tiles(&machine, TILE_BOX, HWLOC_OBJ_CORE), 0);
    assert_int_equal(count_tiles(&machine, TILE_BOX, HWLOC_OBJ_L3CACHE), 16);
    assert_int_equal(check_map(&machine, 80, SMALL_MAP_HEIGHT), DENSITY_ROWS);
    assert_int_equal(count_tiles(&machine, TILE_LABEL, HWLOC_OBJ_L3CACHE), 16);
    assert_int_equal(check_map(&machine, 80, 2), DENSITY_AGGREGATES);
    assert_int_equal(count_tiles(&machine, TILE_NAME, HWLOC_OBJ_PACKAGE), 2);
    assert_int_equal(check_map(&machine, 32, 8), DENSITY_CELLS);
    assert_int_equal(check_map(&machine, 16, 4), DENSITY_AGGREGATES);
    assert_int_equal(machine.layout.cpus_per_cell, 4);
}

static void largest_machines_fit(void **state) {
    CLEANUP(machine_release) struct machine machine = described("pack:8 numa:2 l3:4 l2:8 core:1 pu:2");
    (void)state;

    for (size_t size = 0; size < ARRAY_SIZE(common_sizes); size++)
        assert_true(check_map(&machine, common_sizes[size].width, common_sizes[size].height) <=
                    DENSITY_CELLS);
}

static void assert_title(const struct machine *machine, const struct place *place, int width,
                         const char *title) {
    char text[PLACE_TITLE_SIZE];
    place_title(&machine->model.places, place, width, text);
    assert_string_equal(text, title);
}

static void levels_without_structure_share_a_title(void **state) {
    CLEANUP(machine_release) struct machine machine = described("pack:2 [numa] l3:1 l2:2 core:1 pu:2");
    const struct place *package = places_root(&machine.model.places) + 1;
    (void)state;

    assert_title(&machine, package, 80, "Package 0 + Node 0 + L3 #0");
    assert_title(&machine, package, 20, "Package 0 + Node 0");
    assert_title(&machine, package, 0, "Package 0");
    assert_title(&machine, package + 1, 80, "L2 #0 + Core 0");
    assert_title(&machine, package + 1, 0, "Core 0");
}

static void kinds_and_offline_cpus_are_named(void **state) {
    hwloc_bitmap_t offline = hwloc_bitmap_alloc();
    hwloc_bitmap_t fast = hwloc_bitmap_alloc();
    (void)state;

    hwloc_bitmap_set(offline, 3);
    hwloc_bitmap_set_range(fast, 0, 1);
    CLEANUP(machine_release) struct machine machine = damaged("core:4 pu:1", offline, fast);
    hwloc_bitmap_free(offline);
    hwloc_bitmap_free(fast);

    const struct places *places = &machine.model.places;
    assert_title(&machine, places_leaf(places, 0), 0, "CPU 0 (P)");
    assert_title(&machine, places_leaf(places, 2), 0, "CPU 2 (E)");
    assert_title(&machine, places_leaf(places, 3) - 1, 0, "Offline");
    assert_title(&machine, places_leaf(places, 3), 0, "CPU 3");
    assert_int_equal(model_gauge(&machine.model, places_leaf(places, 3))->value.quality, QUALITY_OFFLINE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_machines_fit_any_room),
        cmocka_unit_test(real_machines_fit_common_terminals),
        cmocka_unit_test(detail_gives_way_in_order),
        cmocka_unit_test(largest_machines_fit),
        cmocka_unit_test(levels_without_structure_share_a_title),
        cmocka_unit_test(kinds_and_offline_cpus_are_named),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
