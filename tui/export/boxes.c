#include "tui/export/boxes.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    GAP = 4,
    PADDING = 6,
    BAR_HEIGHT = 20, /* of a cache, a node, or a box's heading */
    CPU_HEIGHT = 34,
};

struct box {
    struct site site;
    const struct readout_value *given; /* or NULL */
    double width;
    double height;
    unsigned columns; /* its children stand in rows of so many */
};

struct boxes {
    struct drawing *drawing;
    struct table all;
    double cpu_width;
};

struct caption {
    char name[2 * LABEL_SIZE];
    char value[LABEL_SIZE];
};

/* Every object has one. */
static struct box *box_of(struct boxes *boxes, hwloc_obj_t object) {
    struct site site = site_of(object);
    return table_find(&boxes->all, &site);
}

static void caption_object(const struct boxes *boxes, hwloc_obj_t object, const struct box *box,
                           struct caption *ret) {
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
    bool is_cache = hwloc_obj_type_is_cache(object->type);
    bool has_memory = object->type == HWLOC_OBJ_NUMANODE || !object->parent;
    double size = (double)(is_cache     ? object->attr->cache.size
                           : has_memory ? object->total_memory
                                        : 0) /
                  1024;
    char label[LABEL_SIZE];
    size_t unit = 0;

    for (; size >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
        size /= 1024;
    /* A cache's number matters only where there is a value to look up by it. */
    if (is_cache && !box->given)
        snprintf(label, sizeof(label), "L%u", object->attr->cache.depth);
    else
        site_label(object, label);
    snprintf(ret->name, sizeof(ret->name),
             size > 0 ? (is_cache && !box->given ? "%s %.3g%s" : "%s (%.3g%s)") : "%s", label, size,
             units[unit]);
    ret->value[0] = '\0';
    if (box->given)
        readout_format(boxes->drawing->metric, box->given->value, ret->value);
}

static double caption_width(struct boxes *boxes, hwloc_obj_t object) {
    struct caption caption;

    caption_object(boxes, object, box_of(boxes, object), &caption);
    return text_width(caption.name) + (*caption.value ? 3 * GAP + 1.1 * text_width(caption.value) : 0) +
           2 * GAP;
}

/* A cache is a bar above its children. Other objects are frames around them. */
static double padding_of(hwloc_obj_t object) {
    return hwloc_obj_type_is_cache(object->type) ? 0 : object->type == HWLOC_OBJ_CORE ? GAP : PADDING;
}

static double row_height(struct boxes *boxes, hwloc_obj_t object, unsigned first) {
    unsigned end = MIN(first + box_of(boxes, object)->columns, object->arity);
    double height = 0;

    for (unsigned i = first; i < end; i++)
        height = fmax(height, box_of(boxes, object->children[i])->height);
    return height;
}

/* As many as fit, but no more than that number of rows needs. */
static unsigned choose_columns(struct boxes *boxes, hwloc_obj_t object, double room, double *ret_width) {
    unsigned columns = object->type == HWLOC_OBJ_CORE ? 1 : object->arity;

    for (;; columns--) {
        *ret_width = 0;
        for (unsigned first = 0; first < object->arity; first += columns) {
            double width = -GAP;
            for (unsigned i = first; i < MIN(first + columns, object->arity); i++)
                width += box_of(boxes, object->children[i])->width + GAP;
            *ret_width = fmax(*ret_width, width);
        }
        bool is_even = columns <= 1 || howmany(object->arity, columns - 1) > howmany(object->arity, columns);
        if (columns <= 1 || (*ret_width <= room && is_even))
            return MAX(columns, 1);
    }
}

static void measure(struct boxes *boxes, hwloc_obj_t object, double room) {
    struct box *box = box_of(boxes, object);
    double padding = padding_of(object);
    double width = 0;

    if (object->type == HWLOC_OBJ_PU) {
        box->width = boxes->cpu_width;
        box->height = CPU_HEIGHT;
        return;
    }
    for (unsigned i = 0; i < object->arity; i++)
        measure(boxes, object->children[i], room - 2 * padding);
    box->columns = choose_columns(boxes, object, room - 2 * padding, &width);
    box->height = BAR_HEIGHT + (padding > 0 ? padding - GAP : 0);
    for (hwloc_obj_t node = object->memory_first_child; node; node = node->next_sibling) {
        width = fmax(width, caption_width(boxes, node));
        box->height += BAR_HEIGHT + GAP;
    }
    for (unsigned first = 0; first < object->arity; first += box->columns)
        box->height += row_height(boxes, object, first) + GAP;
    box->width = fmax(width + 2 * padding, caption_width(boxes, object));
}

static const char *plain_fill(hwloc_obj_type_t level) {
    return level == HWLOC_OBJ_NUMANODE  ? "#f3e4e4"
           : level == HWLOC_OBJ_PACKAGE ? "#e6e6e6"
           : level == HWLOC_OBJ_CORE    ? "#d2d2d2"
                                        : "#fff";
}

static void draw_captioned(const struct boxes *boxes, struct rectangle place, const struct box *box,
                           const struct caption *caption) {
    const struct drawing *drawing = boxes->drawing;
    bool is_home = box->site.level == drawing->metric->home && box->site.depth == 0;
    const char *fill = plain_fill((hwloc_obj_type_t)box->site.level);
    char shaded[FILL_SIZE];
    char tip[sizeof(*caption) + 2];
    bool dark = false;

    if (is_home && box->given && value_present(box->given->value)) {
        unsigned shade = palette_shade(&drawing->palette, box->given->value.number);
        fill = shade_fill(shade, shaded);
        dark = shade_is_dark(shade);
    } else if (is_home && box->given) {
        fill = FILL_MISSING;
    }
    snprintf(tip, sizeof(tip), "%s: %s", caption->name, caption->value);
    draw_rectangle(drawing->stream, place, fill, is_home && !box->given ? "absent" : "box",
                   box->given ? tip : NULL);

    if (box->site.level == HWLOC_OBJ_PU) {
        double x = place.x + place.width / 2;
        draw_text(drawing->stream, x, place.y + 14, dark ? "middle light" : "middle", "%s", caption->name);
        draw_text(drawing->stream, x, place.y + 28, dark ? "middle strong light" : "middle strong", "%s",
                  caption->value);
        return;
    }
    draw_text(drawing->stream, place.x + GAP, place.y + 14, dark ? "light" : NULL, "%s", caption->name);
    if (box->given)
        draw_text(drawing->stream, place.x + 4 * GAP + text_width(caption->name), place.y + 14,
                  dark ? "strong light" : "strong", "%s", caption->value);
}

static void draw_object(struct boxes *boxes, hwloc_obj_t object, double x, double y, double width) {
    const struct box *box = box_of(boxes, object);
    bool is_bar = hwloc_obj_type_is_cache(object->type) || hwloc_obj_type_is_memory(object->type);
    double padding = padding_of(object);
    struct caption caption;

    caption_object(boxes, object, box, &caption);
    draw_captioned(boxes, (struct rectangle){ x, y, width, is_bar ? BAR_HEIGHT : box->height }, box,
                   &caption);
    y += BAR_HEIGHT + (padding > 0 ? 0 : GAP);
    for (hwloc_obj_t node = object->memory_first_child; node; node = node->next_sibling) {
        draw_object(boxes, node, x + padding, y, width - 2 * padding);
        y += BAR_HEIGHT + GAP;
    }

    for (unsigned first = 0; first < object->arity; first += box->columns) {
        double child_x = x + padding;
        for (unsigned i = first; i < MIN(first + box->columns, object->arity); i++) {
            double child_width =
                box->columns == 1 ? width - 2 * padding : box_of(boxes, object->children[i])->width;
            draw_object(boxes, object->children[i], child_x, y, child_width);
            child_x += child_width + GAP;
        }
        y += row_height(boxes, object, first) + GAP;
    }
}

/* Where they would be in the machine is not known. */
static void draw_offline_cpus(struct boxes *boxes) {
    struct drawing *drawing = boxes->drawing;
    double x = PAGE_WIDTH;

    TABLE_FOREACH(const struct box, box, &boxes->all) {
        struct caption caption;
        if (!box->given || box->given->object)
            continue;
        if (x + boxes->cpu_width > PAGE_WIDTH) {
            x = 0;
            drawing->y += CPU_HEIGHT + GAP;
        }
        cpu_label(box->site.anchor, caption.name);
        readout_format(drawing->metric, box->given->value, caption.value);
        draw_captioned(boxes, (struct rectangle){ x, drawing->y - CPU_HEIGHT, boxes->cpu_width, CPU_HEIGHT },
                       box, &caption);
        x += boxes->cpu_width + GAP;
    }
}

static int add_boxes(struct boxes *boxes, hwloc_obj_t object) {
    struct site site = site_of(object);
    int r = table_upsert(&boxes->all, &site) ? 0 : -ENOMEM;

    for (hwloc_obj_t node = object->memory_first_child; r >= 0 && node; node = node->next_sibling)
        r = add_boxes(boxes, node);
    for (unsigned i = 0; r >= 0 && i < object->arity; i++)
        r = add_boxes(boxes, object->children[i]);
    return r;
}

static void boxes_release(struct boxes *boxes) {
    table_release(&boxes->all);
}

int boxes_draw(struct drawing *drawing) {
    CLEANUP(boxes_release)
    struct boxes boxes = { drawing, TABLE_OF(struct box, given), text_width("CPU 1000") };
    const struct readout *readout = &drawing->export->readout;
    hwloc_obj_t machine = hwloc_get_root_obj(topology_hwloc(readout->epoch->topology));

    if (add_boxes(&boxes, machine) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct readout_value, given, &readout->values) {
        char text[LABEL_SIZE];
        if (given->metric != drawing->index)
            continue;
        struct box *box = table_upsert(&boxes.all, &given->site);
        if (!box)
            return -ENOMEM;
        box->given = given;
        if (given->site.level == HWLOC_OBJ_PU)
            boxes.cpu_width = fmax(boxes.cpu_width,
                                   text_width(readout_format(drawing->metric, given->value, text)) + 2 * GAP);
    }
    measure(&boxes, machine, PAGE_WIDTH);
    draw_object(&boxes, machine, 0, drawing->y, box_of(&boxes, machine)->width);
    drawing->y += box_of(&boxes, machine)->height;
    draw_offline_cpus(&boxes);
    return 0;
}
