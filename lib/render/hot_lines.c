#include "render/hot_lines.h"

#include "analysis/function_lines.h"
#include "base/spell.h"
#include "model/spelling.h"

enum {
    MAX_FUNCTIONS = 300,
    MAX_LINES = 8, /* of each */
};

static int by_weight(const void *left, const void *right)
{
    const struct line_weight *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static void add_text(struct graph *graph, const char *text, struct buffer *out)
{
    size_t length = strlen(text);
    text = charset_decode(&graph->charset, text, &length);
    spell_json(out, text, length);
}

/* As counts, which are shorter than nanoseconds. */
static void add_count(const struct graph *graph, double weight, struct buffer *out)
{
    buffer_printf(out, ",%.6g", weight * graph->count_per_weight);
}

static void add_function(struct graph *graph, struct function_lines *function, struct buffer *out)
{
    AUTO(buffer_release) struct buffer label = { 0 };
    spelling_add(&label, &(struct frame){ function->function, .flags = FRAME_IS_UNMARKED });
    buffer_add_text(out, out->size ? ",[" : "[");
    add_text(graph, buffer_text(&label), out);
    buffer_add_char(out, ',');
    add_text(graph, function->function.file, out);
    qsort(function->lines.items, function->lines.count, sizeof(struct line_weight), by_weight);
    for (size_t i = 0; i < function->lines.count && i < MAX_LINES; i++) {
        buffer_printf(out, ",%u", function->lines.items[i].line);
        add_count(graph, function->lines.items[i].self, out);
        add_count(graph, function->lines.items[i].total, out);
    }
    buffer_add_char(out, ']');
}

static bool has_lines(const struct recording *recording)
{
    ARRAY_EACH (frame, &recording->frames.all)
        if (frame->line && !(frame->flags & FRAME_SHOWS_LINE))
            return true;
    return false;
}

bool hot_lines_add_json(struct graph *graph, struct buffer *out)
{
    const struct recording *recording = graph->profile->recording;
    if (!recording || !has_lines(recording))
        return true;
    AUTO(function_list_release) struct function_list list = function_lines_find(recording, NULL);
    size_t count = 0;
    ARRAY_EACH (function, &list.all)
        if (function->lines.items[function->lines.count - 1].line && count++ < MAX_FUNCTIONS)
            add_function(graph, function, out);
    return count <= MAX_FUNCTIONS;
}
