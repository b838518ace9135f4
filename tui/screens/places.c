#include "tui/screens/places.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The most telling first: a short title drops levels from the end. */
static const struct {
    hwloc_obj_type_t type;
    const char *prefix;
} level_titles[] = {
    { HWLOC_OBJ_PU, "CPU " },          { HWLOC_OBJ_MACHINE, "Machine" }, { HWLOC_OBJ_CORE, "Core " },
    { HWLOC_OBJ_PACKAGE, "Package " }, { HWLOC_OBJ_NUMANODE, "Node " },  { HWLOC_OBJ_L5CACHE, "L5 #" },
    { HWLOC_OBJ_L4CACHE, "L4 #" },     { HWLOC_OBJ_L3CACHE, "L3 #" },    { HWLOC_OBJ_DIE, "Die " },
    { HWLOC_OBJ_L2CACHE, "L2 #" },     { HWLOC_OBJ_GROUP, "Group " },    { HWLOC_OBJ_L1CACHE, "L1 #" },
};

struct builder {
    struct places *places;
    const struct topology *topology;
};

struct places places_empty(void) {
    return (struct places){ .all = ARRAY_OF(struct place), .leaves = ARRAY_OF(size_t) };
}

void places_release(struct places *places) {
    table_release(&places->all);
    table_release(&places->leaves);
}

static unsigned level_rank(hwloc_obj_type_t type) {
    unsigned rank = 0;
    while (rank < ARRAY_SIZE(level_titles) && level_titles[rank].type != type)
        rank++;
    return rank;
}

static bool has_cpus(const struct hwloc_obj *object) {
    return !hwloc_bitmap_iszero(object->cpuset);
}

/* Takes the object of that type that holds exactly these CPUs, if queries can tell it from others. */
static void adopt(const struct builder *builder, struct place *place, hwloc_obj_type_t type,
                  hwloc_const_cpuset_t cpus) {
    if (level_rank(type) == ARRAY_SIZE(level_titles))
        return;
    hwloc_obj_t object = topology_object_of(builder->topology, type, (uint64_t)hwloc_bitmap_first(cpus));
    if (!object || !hwloc_bitmap_isequal(object->cpuset, cpus))
        return;
    for (unsigned i = 0; i < place->object_count; i++)
        if (place->objects[i] == object)
            return;
    place->objects[place->object_count++] = object;
    place->is_core |= type == HWLOC_OBJ_CORE || type == HWLOC_OBJ_PU;
    place->ends_row |= place->is_core || hwloc_obj_type_is_cache(type);
}

/* The child that holds all of the object's CPUs, or NULL. */
static hwloc_obj_t only_child(const struct hwloc_obj *object) {
    for (hwloc_obj_t child = object->first_child; child; child = child->next_sibling)
        if (hwloc_bitmap_isequal(child->cpuset, object->cpuset))
            return child;
    return NULL;
}

static int open_place(struct places *places, struct place place, size_t *ret_position) {
    *ret_position = places->all.count;
    struct place *stored = table_append(&places->all, 1);
    if (!stored)
        return -ENOMEM;
    place.first_leaf = (unsigned)places->leaves.count;
    *stored = place;
    if (place.cpu < 0)
        return 0;

    size_t *leaf = table_append(&places->leaves, 1);
    if (!leaf)
        return -ENOMEM;
    *leaf = *ret_position;
    int digits = snprintf(NULL, 0, "%d", place.cpu);
    if (digits > places->cpu_digits)
        places->cpu_digits = digits;
    return 0;
}

/* Sums up a place once its descendants have been added. */
static void close_place(struct places *places, size_t position) {
    struct place *place = table_at(&places->all, position);
    bool only_bare_cores = true;
    char title[PLACE_TITLE_SIZE];

    place->size = places->all.count - position;
    place->leaf_count = (unsigned)places->leaves.count - place->first_leaf;
    PLACE_FOREACH_CHILD(child, place) {
        place->kind = place->child_count == 0 || place->kind == child->kind ? child->kind : -1;
        place->child_count++;
        only_bare_cores &= child->is_core;
    }
    place->ends_row |= only_bare_cores;
    /* A row's label is the only room there is for the kind of its cores. */
    if (places->kind_count > 1 && place->kind < 0 && !place->is_core && !place->offline)
        place->ends_row = false;
    place->title_width = place_title(places, place, 0, title);
}

static int add_offline(struct places *places, hwloc_const_cpuset_t cpus) {
    struct place place = { .depth = 1, .cpu = -1, .kind = -1, .offline = true };
    size_t parent = 0;

    int r = open_place(places, place, &parent);
    place.depth++;
    place.is_core = true;
    for (place.cpu = hwloc_bitmap_first(cpus); r >= 0 && place.cpu >= 0;
         place.cpu = hwloc_bitmap_next(cpus, place.cpu)) {
        size_t position = 0;
        r = open_place(places, place, &position);
        if (r >= 0)
            close_place(places, position);
    }
    if (r >= 0)
        close_place(places, parent);
    return r;
}

static int add_object(const struct builder *builder, hwloc_obj_t object, unsigned depth);

static int add_children(const struct builder *builder, const struct hwloc_obj *object, unsigned depth) {
    int r = 0;
    for (hwloc_obj_t child = object->first_child; child && r >= 0; child = child->next_sibling)
        if (has_cpus(child))
            r = add_object(builder, child, depth);
    return r;
}

/* Adopts the objects from `object` down that hold the same CPUs, and returns the innermost. */
static hwloc_obj_t fold(const struct builder *builder, hwloc_obj_t object, struct place *place) {
    for (hwloc_obj_t next = object; next; next = only_child(object)) {
        object = next;
        if (object->type != HWLOC_OBJ_MACHINE || place->depth == 0)
            adopt(builder, place, object->type, object->cpuset);
        if (object->memory_arity > 0)
            adopt(builder, place, HWLOC_OBJ_NUMANODE, object->cpuset);
    }
    if (object->type == HWLOC_OBJ_PU) {
        place->cpu = (int)object->os_index;
        if (builder->places->kind_count > 1)
            place->kind = topology_kind_of(builder->topology, object->os_index);
    }
    return object;
}

static int add_object(const struct builder *builder, hwloc_obj_t object, unsigned depth) {
    struct place place = { .depth = depth, .cpu = -1, .kind = -1 };
    size_t position = 0;

    object = fold(builder, object, &place);
    /* A group inside a group has no value of its own to show. */
    if (place.object_count == 0)
        return add_children(builder, object, depth);

    int r = open_place(builder->places, place, &position);
    if (r >= 0)
        r = add_children(builder, object, depth + 1);
    if (r >= 0)
        close_place(builder->places, position);
    return r;
}

/* The machine stays unfolded here, so that offline CPUs do not seem to lie in its only package. */
static int add_machine_with_offline(const struct builder *builder, hwloc_obj_t root,
                                    hwloc_const_cpuset_t offline) {
    struct place place = { .cpu = -1, .kind = -1, .object_count = 1, .objects = { root } };
    size_t position = 0;

    if (root->memory_arity > 0)
        adopt(builder, &place, HWLOC_OBJ_NUMANODE, root->cpuset);
    int r = open_place(builder->places, place, &position);
    if (r >= 0)
        r = add_children(builder, root, 1);
    if (r >= 0)
        r = add_offline(builder->places, offline);
    if (r >= 0)
        close_place(builder->places, position);
    return r;
}

DEFINE_CLEANUP(hwloc_bitmap_t, hwloc_bitmap_free)

int places_build(struct places *places, const struct topology *topology) {
    const struct builder builder = { places, topology };
    hwloc_obj_t root = hwloc_get_root_obj(topology_hwloc(topology));
    CLEANUP(hwloc_bitmap_freep) hwloc_bitmap_t offline = hwloc_bitmap_dup(root->complete_cpuset);

    if (!offline || hwloc_bitmap_andnot(offline, offline, root->cpuset) < 0 ||
        hwloc_bitmap_clr_range(offline, topology_cpu_limit(topology), -1) < 0)
        return -ENOMEM;
    table_truncate(&places->all, 0);
    table_truncate(&places->leaves, 0);
    places->kind_count = topology_kind_count(topology);
    places->offline_count = (unsigned)hwloc_bitmap_weight(offline);
    places->cpu_digits = 1;
    return places->offline_count ? add_machine_with_offline(&builder, root, offline)
                                 : add_object(&builder, root, 0);
}

const struct place *place_parent(const struct place *place) {
    const struct place *parent = place;
    while (parent->depth > 0 && parent->depth >= place->depth)
        parent--;
    return parent;
}

void place_cpus(const struct places *places, const struct place *place, struct cpulist *ret) {
    *ret = (struct cpulist){ 0 };
    for (unsigned i = 0; i < place->leaf_count; i++)
        cpulist_add(ret, (unsigned)places_leaf(places, place->first_leaf + i)->cpu);
}

const struct place *places_around(const struct places *places, const struct cpulist *cpus) {
    const struct place *around = NULL;

    for (unsigned i = 0; i < places->leaves.count; i++) {
        const struct place *leaf = places_leaf(places, i);
        if (!cpulist_has(cpus, (uint64_t)leaf->cpu))
            continue;
        around = around ? around : leaf;
        while (!place_holds(around, leaf))
            around = place_parent(around);
    }
    return around ? around : places_root(places);
}

/* Titles are far shorter than their buffer: a dozen levels with a number each. */
static int write_title(const struct places *places, const struct place *place, unsigned last_rank,
                       const char *separator, char out[PLACE_TITLE_SIZE]) {
    size_t length = 0;

    out[0] = '\0';
    for (unsigned i = 0; i < place->object_count; i++) {
        const struct hwloc_obj *object = place->objects[i];
        unsigned rank = level_rank(object->type);
        if (rank > last_rank)
            continue;
        length += (size_t)snprintf(out + length, PLACE_TITLE_SIZE - length, "%s%s", length ? separator : "",
                                   level_titles[rank].prefix);
        if (object->type != HWLOC_OBJ_MACHINE)
            length +=
                (size_t)snprintf(out + length, PLACE_TITLE_SIZE - length, "%u", topology_number(object));
    }
    if (length > 0 && place->kind >= 0) {
        /* Intel's letters, for performance and efficiency, have become the common ones. */
        if (places->kind_count == 2)
            snprintf(out + length, PLACE_TITLE_SIZE - length, " (%c)", place->kind ? 'P' : 'E');
        else
            snprintf(out + length, PLACE_TITLE_SIZE - length, " (k%d)", place->kind);
    }
    return (int)strlen(out);
}

int place_title(const struct places *places, const struct place *place, int width,
                char out[PLACE_TITLE_SIZE]) {
    if (place->offline)
        return place->cpu < 0 ? snprintf(out, PLACE_TITLE_SIZE, "Offline")
                              : snprintf(out, PLACE_TITLE_SIZE, "CPU %d", place->cpu);

    /* Every core has an L1, so that is named only where nothing else is. */
    unsigned rank = level_rank(HWLOC_OBJ_L1CACHE) - 1;
    while (rank > 0 && write_title(places, place, rank, " + ", out) > width)
        rank--;
    int length = write_title(places, place, rank, " + ", out);
    while (length == 0)
        length = write_title(places, place, ++rank, " + ", out);
    return length;
}

int place_address(const struct places *places, const struct place *place, int width,
                  char out[PLACE_TITLE_SIZE]) {
    struct place outer = { .kind = -1 };

    for (const struct place *above = places_root(places) + 1; above < place;) {
        bool holds_it = place < above + above->size;
        for (unsigned i = 0; holds_it && i < above->object_count; i++)
            if (above->objects[i]->type == HWLOC_OBJ_PACKAGE || above->objects[i]->type == HWLOC_OBJ_NUMANODE)
                outer.objects[outer.object_count++] = above->objects[i];
        above += holds_it ? 1 : above->size;
    }

    char title[PLACE_TITLE_SIZE];
    int length = write_title(places, &outer, ARRAY_SIZE(level_titles), " ", out);
    if (length == 0 || length + 1 + place_title(places, place, width - length - 1, title) > width)
        return place_title(places, place, width, out);
    return length + snprintf(out + length, PLACE_TITLE_SIZE - (size_t)length, " %s", title);
}
