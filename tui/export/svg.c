/* One page: for each metric its scale, the machine over the whole span, and the heat map. */
#include <errno.h>
#include <string.h>

#include "lib/base/time.h"
#include "tui/export/boxes.h"
#include "tui/export/heat.h"

enum {
    SHADE_WIDTH = 20,
    SWATCH_HEIGHT = 14,
};

struct svg {
    struct export *export;
    struct heat heat;
    struct frame *total;
};

static uint64_t samples_max(const struct export *export) {
    return heat_columns_max(&export->readout);
}

static int start(struct export *export, void **ret_state) {
    struct svg *svg = *ret_state = calloc(1, sizeof(*svg));

    if (!svg || frame_new(&svg->total) < 0)
        return log_errno(-ENOMEM, "cannot export");
    svg->export = export;
    svg->heat = heat_empty();
    return 0;
}

static void release(void *state) {
    struct svg *svg = state;

    heat_release(&svg->heat);
    frame_free(svg->total);
    free(svg);
}

static int take_sample(void *state, const struct frame *sample) {
    struct svg *svg = state;

    int r = export_merge(svg->export, svg->total, sample);
    if (r >= 0 && heat_add(&svg->heat, &svg->export->readout, sample) < 0)
        return log_errno(-ENOMEM, "cannot export");
    return r;
}

/* Returns the qualities that the metric's picture has, as a set of bits. */
static unsigned choose_palette(const struct svg *svg, struct drawing *drawing) {
    const struct measure *measure = &drawing->metric->by_cpu;
    struct spread spread = { 0 };
    unsigned qualities = heat_survey(&svg->heat, drawing->index, &spread);

    TABLE_FOREACH(const struct readout_value, given, &svg->export->readout.values) {
        if (given->metric != drawing->index)
            continue;
        qualities |= 1U << given->value.quality;
        if (given->site.level == drawing->metric->home && value_present(given->value))
            spread_add(&spread, given->value.number);
    }
    if (measure->monitor && measure->monitor->has_range)
        drawing->palette = (struct palette){ measure->monitor->calm, measure->monitor->hot, .ticks = 4 };
    else if (measure->metric.unit == UNIT_SHARE && spread.min >= 0 && spread.max <= 1.01)
        drawing->palette = (struct palette){ 0, 1, .ticks = 4 };
    else
        drawing->palette = palette_fit(&spread);
    return qualities;
}

static void draw_scale(struct drawing *drawing) {
    const struct palette *palette = &drawing->palette;
    struct rectangle swatch = { 30, drawing->y + 8, SHADE_WIDTH, SWATCH_HEIGHT };
    struct rectangle bar = { swatch.x, swatch.y, SHADES * SHADE_WIDTH, swatch.height };
    char text[LABEL_SIZE];

    for (unsigned shade = 0; shade < SHADES; shade++) {
        draw_rectangle(drawing->stream, swatch, shade_fill(shade, text), NULL, NULL);
        swatch.x += SHADE_WIDTH;
    }
    draw_rectangle(drawing->stream, bar, "none", "box", NULL);
    for (unsigned tick = 0; tick <= palette->ticks; tick++) {
        double x = bar.x + bar.width * tick / palette->ticks;
        readout_format(drawing->metric, (struct value){ .number = palette_tick(palette, tick) }, text);
        draw_rectangle(drawing->stream, (struct rectangle){ x, bar.y + bar.height, 1, 4 }, "#555", NULL,
                       NULL);
        draw_text(drawing->stream, x, bar.y + bar.height + 15, "middle", "%s%s",
                  palette->logarithmic && tick == 0 ? "≤" : "", text);
    }
    if (palette->logarithmic || palette->low > palette->high)
        draw_text(drawing->stream, swatch.x + 10, swatch.y + 11, NULL, "%s",
                  palette->logarithmic ? "logarithmic" : "darker is lower");
    swatch.x += 120;
    draw_rectangle(drawing->stream, swatch, FILL_MISSING, "box", NULL);
    draw_text(drawing->stream, swatch.x + 26, swatch.y + 11, NULL, "no value (not zero)");
    if (drawing->export->filter.has_cpus) {
        swatch.x += 170;
        draw_rectangle(drawing->stream, swatch, "#fff", "absent", NULL);
        draw_text(drawing->stream, swatch.x + 26, swatch.y + 11, NULL, "left out by --cpu");
    }
    drawing->y = bar.y + bar.height + LINE_HEIGHT + 2;
}

static void explain_qualities(struct drawing *drawing, unsigned qualities) {
    for (enum quality quality = QUALITY_SCALED; quality <= QUALITY_UNSUPPORTED; quality++) {
        if (!(qualities >> quality & 1))
            continue;
        if (quality_mark(quality))
            draw_paragraph(drawing, "prose faint", "Some values are %s (marked %c in the boxes): %s.",
                           quality_name(quality), quality_mark(quality), quality_help(quality));
        else
            draw_paragraph(drawing, "prose faint", "Some values are missing (%s): %s.", quality_name(quality),
                           quality_help(quality));
    }
}

static int draw_metric(struct svg *svg, struct drawing *drawing) {
    const struct export *export = svg->export;
    const struct metric *metric = &drawing->metric->by_cpu.metric;
    char title[LABEL_SIZE];
    char length[LABEL_SIZE];

    readout_title(drawing->metric, title);
    drawing->y += LINE_HEIGHT;
    draw_paragraph(drawing, "title", "%s", title);
    drawing->y += 4;
    draw_paragraph(drawing, "prose", "%s", metric->help);
    unsigned qualities = choose_palette(svg, drawing);
    draw_scale(drawing);
    explain_qualities(drawing, qualities);

    drawing->y += LINE_HEIGHT / 2.0;
    draw_paragraph(drawing, "heading", "Where: %s over the whole %s", title,
                   duration_label(ns_to_seconds(export->extent.covered_ns), length));
    if (drawing->metric->home == HWLOC_OBJ_PU)
        draw_paragraph(
            drawing, "prose faint",
            "A CPU is one hardware thread, under the kernel's number. Caches and memory stand above the CPUs "
            "that share them, with the figure for those CPUs together.");
    drawing->y += 6;
    if (boxes_draw(drawing) < 0)
        return -ENOMEM;

    drawing->y += LINE_HEIGHT;
    draw_paragraph(
        drawing, "heading", "When: %s in steps of %s, rows in the order of the boxes", title,
        duration_label(ns_to_seconds(export->extent.covered_ns) / (double)svg->heat.columns.count, length));
    drawing->y += 8;
    heat_draw(&svg->heat, drawing);
    return 0;
}

static int draw_body(struct svg *svg, struct drawing *drawing) {
    const struct export *export = svg->export;

    if (export->simulated) {
        draw_paragraph(drawing, "title warning", SIMULATED_BANNER);
        drawing->y += 6;
    }
    TABLE_FOREACH(const struct pair, pair, &export->about)
        draw_paragraph(drawing, "prose", "%s: %s", pair->key, pair->value);
    for (uint64_t id = 1; id < names_count(&export->notes); id++)
        draw_paragraph(drawing, "prose warning", "Note: %s", names_get(&export->notes, id));
    for (; drawing->index < export->readout.metric_count; drawing->index++) {
        drawing->metric = &export->readout.metrics[drawing->index];
        if (draw_metric(svg, drawing) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The page's height comes first in the file, and is known only once the body is drawn. */
static int finish(void *state) {
    struct svg *svg = state;
    struct export *export = svg->export;
    AUTO_FREE char *body = NULL;
    size_t size = 0;
    char title[LABEL_SIZE];

    int r = readout_total(&export->readout, svg->total);
    if (r < 0)
        return r;
    struct drawing drawing = { open_memstream(&body, &size), .export = export };
    r = drawing.stream ? draw_body(svg, &drawing) : -ENOMEM;
    if ((drawing.stream && fclose(drawing.stream) != 0) || r < 0)
        return log_errno(-ENOMEM, "cannot export");
    if (size > export->size_max)
        return log_error(-EOVERFLOW, "the picture would take %zu bytes, more than --max-size", size);
    snprintf(title, sizeof(title), "topotop: %s",
             export->simulated ? SIMULATED_BANNER : export->readout.epoch->host);
    draw_page(export->stream, title, body, size, drawing.y);
    return 0;
}

const struct exporter svg_exporter = {
    .name = "svg",
    .extensions = { ".svg" },
    .default_metrics = { "busy" },
    .samples_max = samples_max,
    .start = start,
    .take_sample = take_sample,
    .finish = finish,
    .release = release,
};
