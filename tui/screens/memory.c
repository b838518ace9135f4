#include "tui/screens/memory.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"

/* The widths that a node needs, from the fullest form to the barest before a lone glyph. */
enum {
    BAR_WIDTH_MAX = 20,
    WITH_BAR = 33,
    WITH_SIZE = 24,
    WITH_SHARE = 8,
    WITH_NUMBER = 5,
};

/* NAN when it was not read. No filter applies to memory, so this needs no query. */
static double node_bytes(const struct frame *frame, const struct hwloc_obj *node, const char *series) {
    if (!frame)
        return NAN;
    TABLE_FOREACH(const struct reading_row, row, &frame->readings) {
        if (row->anchor == topology_anchor(node) && row->covered_ns > 0 &&
            strcmp(frame_name(frame, row->series), series) == 0)
            return row->sum / ns_to_seconds(row->covered_ns);
    }
    return NAN;
}

static void put_node(struct pen *pen, int width, const struct frame *frame, const struct hwloc_obj *node) {
    struct scale scale = scale_of_shares();
    double total = node_bytes(frame, node, "mem_total_bytes");
    double share =
        1 - (node_bytes(frame, node, "mem_free_bytes") + node_bytes(frame, node, "mem_file_bytes")) / total;
    bool known = isfinite(share);
    double gibibytes = (isnan(total) ? (double)node->attr->numanode.local_memory : total) / (1 << 30);

    share = known ? fmin(fmax(share, 0), 1) : 0;
    if (width >= WITH_NUMBER)
        pen_format(pen, STYLE_FAINT, width >= WITH_SIZE ? "  Node %u " : " %u", node->os_index);
    if (!known)
        pen_text(pen, STYLE_FAINT, width >= WITH_NUMBER && width < WITH_SIZE ? ":-" : "-");
    else if (width >= WITH_BAR)
        scale_put_meter(pen_take(pen, MIN(width - WITH_SIZE - 1, BAR_WIDTH_MAX)), share,
                        scale_level(&scale, share));
    else
        scale_put_heat(pen, scale_level(&scale, share));
    if (known && width >= WITH_SHARE)
        pen_format(pen, STYLE_PLAIN, width >= WITH_SIZE ? " %.0f%%" : "%3.0f%%", 100 * share);
    if (width >= WITH_SIZE && gibibytes > 0)
        pen_format(pen, STYLE_FAINT, " of %.*fG", gibibytes < 10, gibibytes);
}

void memory_paint(struct pen pen, const struct model *model) {
    const struct topology *topology = model->epoch->topology;
    unsigned count = topology_count(topology, HWLOC_OBJ_NUMANODE);

    pen_text(&pen, STYLE_FAINT,
             count > 1 && pen_room(&pen) < (int)(count + 1) * WITH_SIZE ? "Node memory" : "Memory");
    int width = pen_room(&pen) / (int)MAX(count, 1);
    /* A node's number of three digits leaves no room for its share. */
    for (unsigned i = 0; width == WITH_SHARE && i < count; i++)
        width -= topology_object(topology, HWLOC_OBJ_NUMANODE, i)->os_index > 99;
    pen_skip(&pen, width < WITH_NUMBER);
    unsigned shown = (int)count <= pen_room(&pen) ? count : (unsigned)MAX(0, pen_room(&pen) - 1);
    for (unsigned i = 0; i < shown; i++)
        put_node(&pen, width, model->frame, topology_object(topology, HWLOC_OBJ_NUMANODE, i));
    if (shown < count)
        pen_symbol(&pen, STYLE_FAINT, L'…', '>');
}
