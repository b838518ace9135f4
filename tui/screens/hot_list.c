#include "tui/screens/hot_list.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/query/code.h"

enum {
    SOURCE_WIDTH_MAX = 28,
    BINARY_WIDTH = 18,
    WIDTH_FOR_BINARY = 72,
};

struct entry {
    size_t group;
    struct value run; /* as a share of one CPU */
};

int hot_list_init(struct hot_list *list) {
    list->entries = ARRAY_OF(struct entry);
    return query_new(&(struct grouping){ 1, { { .kind = DIMENSION_FUNCTION } } }, &list->query);
}

void hot_list_release(struct hot_list *list) {
    query_free(list->query);
    table_release(&list->entries);
}

static int hottest_first(const void *first, const void *second, void *unused) {
    const struct entry *a = first;
    const struct entry *b = second;

    (void)unused;
    return (a->run.number < b->run.number) - (a->run.number > b->run.number);
}

int hot_list_update(struct hot_list *list, const struct moment *moment, const struct filter *filter) {
    struct value seconds = { .number = ns_to_seconds(moment->frame->covered_ns) };
    struct address address;
    struct metric run;
    struct reason why;

    table_truncate(&list->entries, 0);
    if (moment->frame->samples.count == 0)
        return 0;
    int r = metric_find(moment->epoch, "run_s", &run, &why);
    if (r >= 0)
        r = query_run(list->query, moment->epoch, moment->frame, filter);
    for (size_t group = 0; r >= 0 && group < query_group_count(list->query); group++) {
        struct entry entry = { group, value_divide(metric_value(&run, list->query, group), seconds) };
        if (query_hottest_address(list->query, group, &address))
            r = table_extend(&list->entries, &entry, 1);
    }
    table_sort(&list->entries, hottest_first, NULL);
    return r;
}

void hot_list_paint(const struct hot_list *list, struct canvas *canvas, struct rect area) {
    struct scale shares = scale_of_shares();
    int binary_width = area.width >= WIDTH_FOR_BINARY ? BINARY_WIDTH : 0;
    int source_width = MIN((area.width - VALUE_WIDTH - binary_width) / 2, SOURCE_WIDTH_MAX);
    int name_width = area.width - VALUE_WIDTH - binary_width - source_width;
    struct pen pen = pen_at(canvas, rect_take_top(&area, 1), 0);

    pen_format(&pen, STYLE_HEADING, "%*s%-*s%-*s%s", VALUE_WIDTH, "RUN ", name_width, "FUNCTION",
               source_width, "LINE", binary_width ? "BINARY" : "");
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
    for (int line = 0; line < area.height && (size_t)line < list->entries.count; line++) {
        const struct entry *entry = table_at(&list->entries, (size_t)line);
        char text[CODE_LABEL_SIZE];
        struct address address;

        query_hottest_address(list->query, entry->group, &address);
        pen = pen_at(canvas, area, line);
        struct pen field = pen_take(&pen, VALUE_WIDTH);
        pen_right(&field, STYLE_STRONG, scale_format(&shares, entry->run, text));
        field = pen_take(&pen, name_width - 1);
        pen_text(&field, STYLE_PLAIN, query_key(list->query, entry->group, 0).text);
        pen_text(&pen, STYLE_PLAIN, " ");
        field = pen_take(&pen, source_width);
        pen_name(&field, STYLE_FAINT, code_source_label(&address, text));
        pen_text(&pen, STYLE_FAINT, basename(address.binary));
    }
}
