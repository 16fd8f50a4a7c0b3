#include "render/frames.h"

#include "base/spell.h"
#include "base/spill.h"
#include "base/text.h"

#include <math.h>
#include <sys/param.h>

enum {
    /* Browsers take long over more elements than this, and the viewer has the rest. */
    FRAME_BUDGET = 4000,
    LABEL_INSET = 3,
};

#define DEFAULT_MIN_WIDTH 0.1

static size_t count_wider(const struct shape *shape, double least)
{
    size_t count = 0;
    unsigned depth = 0;
    for (node_id id = tree_next(&shape->tree, PROFILE_ROOT, &depth); id && count <= FRAME_BUDGET;) {
        bool wide = shape->widths[id] >= least;
        count += wide;
        id = (wide ? tree_next : tree_skip)(&shape->tree, id, &depth);
    }
    return count;
}

static double least_weight(const struct frames *frames, const struct render_options *options)
{
    double pixel = frames->span / frames->width;
    if (options->has_min_width)
        return options->min_width * (options->min_width_is_percent ? frames->span / 100 : pixel);
    double pixels = DEFAULT_MIN_WIDTH;
    while (pixels < 4 && count_wider(frames->shape, pixels * pixel) > FRAME_BUDGET)
        pixels *= 1.5;
    return pixels * pixel;
}

static double largest_change(const struct shape *shape)
{
    double largest = 0;
    for (node_id id = 1; shape->before_totals && id < shape->profile->nodes.count; id++)
        if (!shape_is_noise(shape, id))
            largest = fmax(largest, fabs(shape_change(shape, id)));
    return largest;
}

struct frames frames_place(const struct graph *graph, const struct shape *shape, double width)
{
    struct frames frames = {
        .shape = shape,
        .whole = fmax(shape->totals[PROFILE_ROOT], graph->least_whole),
        .span = fmax(shape->widths[PROFILE_ROOT], graph->least_whole),
        .width = width,
        .largest_change = largest_change(shape),
    };
    if (graph->emptiness || frames.span == 0)
        return frames;
    if (frames.whole == 0)
        frames.whole = frames.span;
    double least = least_weight(&frames, &graph->options);
    ARRAY(double) next_start = { 0 }; /* by depth */
    *ARRAY_PUSH(&next_start) = 0;
    node_id id = PROFILE_ROOT;
    unsigned depth = 0;
    do {
        double start = next_start.items[depth], weight = shape->widths[id];
        next_start.items[depth] += weight;
        if (id && (weight < least || weight == 0 || shape->tree.nodes[id].name == shape->gap)) {
            id = tree_skip(&shape->tree, id, &depth);
            continue;
        }
        *ARRAY_PUSH(&frames.placed) = (struct placed){ id, depth, start };
        frames.rows = MAX(frames.rows, depth + 1);
        next_start.count = depth + 1;
        *ARRAY_PUSH(&next_start) = start + shape_own_width(shape, id);
        id = tree_next(&shape->tree, id, &depth);
    } while (id != PROFILE_ROOT);
    free(next_start.items);
    return frames;
}

void frames_release(struct frames *frames)
{
    free(frames->placed.items);
}

/* printf() would take most of the time of drawing. */
static void add_fixed(struct buffer *out, const char *prefix, double value, unsigned decimals)
{
    unsigned scale = decimals == 1 ? 10 : 100;
    uint64_t scaled = llrint(fmin(fabs(value), 1e15) * scale);
    buffer_add_text(out, prefix);
    spell_u64(out, scaled / scale);
    buffer_add_char(out, '.');
    while (scale /= 10)
        buffer_add_char(out, '0' + scaled / scale % 10);
}

static void add_fill(struct buffer *out, color fill)
{
    for (int shift = 16; shift >= 0; shift -= 8) {
        buffer_add_text(out, shift == 16 ? "\" fill=\"rgb(" : ",");
        spell_u64(out, fill >> shift & 0xff);
    }
    buffer_add_char(out, ')');
}

static double shown_change(const struct frames *frames, const struct graph *graph, node_id id)
{
    return shape_change(frames->shape, id) * (graph->options.negate ? -1 : 1);
}

static color fill_of(const struct frames *frames, const struct graph *graph, node_id id)
{
    if (!frames->shape->before_totals)
        return graph->colors[frames->shape->tree.nodes[id].name];
    double change = shown_change(frames, graph, id);
    if (fabs(change) <= frames->whole * 1e-12 || id == PROFILE_ROOT)
        return graph_same.from;
    if (shape_is_noise(frames->shape, id))
        return graph_noise.from;
    const struct family *family = change > 0 ? &graph_more : &graph_less;
    return color_between(family->from, family->to, sqrt(fabs(change) / frames->largest_change));
}

/* In flamegraph.pl's form, which people's scripts look for. */
static void add_figures(const struct frames *frames, struct graph *graph, node_id id,
                        const struct buffer *count_name, struct buffer *out)
{
    double total = frames->shape->totals[id];
    buffer_add_text(out, " (");
    spell_grouped(out, (id ? total : fmax(total, graph->least_whole)) * graph->count_per_weight);
    buffer_add_char(out, ' ');
    buffer_add(out, count_name->data, count_name->size);
    if (id == PROFILE_ROOT) {
        buffer_add_text(out, ", 100%)");
        return;
    }
    add_fixed(out, ", ", 100 * total / frames->whole, 2);
    if (frames->shape->before_totals) {
        double points = 100 * shown_change(frames, graph, id) / frames->whole;
        add_fixed(out, fabs(points) < 0.005 ? "%; " : points > 0 ? "%; +" : "%; -", points, 2);
    }
    buffer_add_text(out, "%)");
}

static void add_label(struct buffer *out, const char *label, size_t length, size_t columns)
{
    if (text_fit(label, length, columns) == length) {
        spell_xml(out, label, length);
        return;
    }
    spell_xml(out, label, text_fit(label, length, columns - 2));
    buffer_add_text(out, "..");
}

struct box {
    double x, y, width, height;
};

static void open_rect(struct buffer *out, struct box box)
{
    add_fixed(out, "<rect x=\"", box.x, 1);
    add_fixed(out, "\" y=\"", box.y, 1);
    add_fixed(out, "\" width=\"", box.width, box.width < 1 ? 2 : 1);
    add_fixed(out, "\" height=\"", box.height, 1);
    if (box.width > 4)
        buffer_add_text(out, "\" rx=\"2");
}

static void draw_frame(const struct frames *frames, struct graph *graph, node_id id, struct box box,
                       const struct buffer *count_name, struct buffer *out)
{
    const struct render_options *options = &graph->options;
    size_t length = strlen("all");
    const char *label =
        id ? graph_label(graph, frames->shape->tree.nodes[id].name, &length) : "all";
    const struct frame_attributes *extra = attributes_find(&graph->attributes, label, length);
    bool is_link = extra && extra->href;

    buffer_add_text(out, is_link ? "<a" : "<g");
    if (extra)
        buffer_add(out, extra->xml.data, extra->xml.size);
    buffer_add_text(out, "><title>");
    if (extra && extra->title) {
        spell_xml(out, extra->title, strlen(extra->title));
    } else {
        spell_xml(out, label, length);
        add_figures(frames, graph, id, count_name, out);
    }
    buffer_add_text(out, "</title>");
    open_rect(out, box);
    add_fill(out, fill_of(frames, graph, id));
    buffer_add_text(out, "\"/>");
    if (frames->shape->totals[id] == 0) {
        open_rect(out, box);
        buffer_add_text(out, "\" fill=\"url(#hatch)\"/>");
    }
    double columns = (box.width - LABEL_INSET) / (options->font_size * options->font_width);
    if (columns >= 3) {
        add_fixed(out, "<text x=\"", box.x + LABEL_INSET, 1);
        add_fixed(out, "\" y=\"", box.y + box.height / 2 + options->font_size * 0.35, 1);
        buffer_add_text(out, "\">");
        add_label(out, label, length, columns);
        buffer_add_text(out, "</text>");
    }
    buffer_add_text(out, is_link ? "</a>\n" : "</g>\n");
}

void frames_draw(const struct frames *frames, struct graph *graph, double left, double top,
                 struct buffer *out, FILE *file)
{
    const struct render_options *options = &graph->options;
    AUTO(buffer_release) struct buffer count_name = { 0 };
    size_t length = strlen(options->count_name);
    const char *decoded = charset_decode(&graph->charset, options->count_name, &length);
    spell_xml(&count_name, decoded, length);

    ARRAY_EACH (frame, &frames->placed) {
        double weight = frame->id ? frames->shape->widths[frame->id] : frames->span;
        unsigned row = options->inverted ? frame->depth : frames->rows - 1 - frame->depth;
        struct box box = {
            .x = left + frame->start / frames->span * frames->width,
            .y = top + row * options->frame_height,
            .width = weight / frames->span * frames->width,
            .height = options->frame_height - (options->frame_height > 2),
        };
        draw_frame(frames, graph, frame->id, box, &count_name, out);
        spill_if_full(out, file);
    }
}
