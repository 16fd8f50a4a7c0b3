/* Everything is set by attributes, as a Content-Security-Policy may forbid styles too. The style
 * sheet only adds the dark colours. */
#include "render/picture.h"

#include "base/spell.h"
#include "base/text.h"
#include "render/frames.h"

#include <math.h>

enum {
    DEFAULT_WIDTH = 1200,
    MARGIN = 10,
};

/* Spares a browser the drawing of a picture that the viewer is about to replace. Should the viewer
 * fail to start, the picture comes back. */
static const char hide_while_loading[] =
    "<script>(function (picture, svg) { svg = picture.parentNode; svg.removeChild(picture);\n"
    "addEventListener('load', function () {\n"
    "if (!svg.querySelector('foreignObject')) svg.appendChild(picture); });\n"
    "})(document.currentScript.parentNode);</script>\n";

struct page {
    struct graph *graph;
    struct buffer text;
    double width, y; /* y is where the next thing starts */
};

struct style {
    const char *class;
    color light, dark;
    double scale; /* of the font size */
    bool bold;
};

static const struct style title_style = { "ink", 0x1f2328, 0xe8e6e3, 1.35, true };
static const struct style faint_style = { "faint", 0x5c636b, 0xa3a8b0, 0.92, false };
static const struct style note_style = { "note", 0x9a5200, 0xf0b45a, 0.92, false };
static const struct style figure_style = { "ink", 0x1f2328, 0xe8e6e3, 1, false };

static void open_text(struct page *page, const struct style *style, const char *id, double x)
{
    double size = page->graph->options.font_size * style->scale;
    buffer_printf(&page->text, id ? "<text id=\"%s\"" : "<text", id);
    buffer_printf(&page->text,
                  " class=\"%s\" x=\"%.0f\" y=\"%.0f\" font-size=\"%.1f\" fill=\"#%06x\"%s>",
                  style->class, x, page->y + size, size,
                  graph_is_dark(page->graph) ? style->dark : style->light,
                  style->bold ? " font-weight=\"bold\"" : "");
}

/* Wraps at blanks. Only the first line gets the id. */
static void add_paragraph(struct page *page, const struct style *style, const char *id,
                          const char *text)
{
    const struct render_options *options = &page->graph->options;
    double size = options->font_size * style->scale;
    size_t columns = fmax(8, page->width / (size * options->font_width * (style->bold ? 1.12 : 1)));
    size_t left = strlen(text);
    for (text = charset_decode(&page->graph->charset, text, &left); left; id = NULL) {
        size_t length = text_fit(text, left, columns);
        const char *blank = length < left ? memrchr(text, ' ', length + 1) : NULL;
        length = blank ? (size_t)(blank - text) : length;
        open_text(page, style, id, MARGIN);
        spell_xml(&page->text, text, length);
        buffer_add_text(&page->text, "</text>\n");
        page->y += size * 1.5;
        text += length + !!blank;
        left -= length + !!blank;
    }
}

static void add_latency_row(struct page *page, const struct latency_row *row, uint64_t most)
{
    double size = page->graph->options.font_size * faint_style.scale;
    double x = MARGIN + size * 11, room = fmax(size, fmin(size * 45, page->width - size * 20));
    double width = ceil(room * (double)row->count / (double)most);
    AUTO(free)
    char *range =
        xasprintf("%s to %s", duration_spell(row->from_ns).text, duration_spell(row->to_ns).text);
    open_text(page, &faint_style, NULL, MARGIN);
    spell_xml(&page->text, range, strlen(range));
    buffer_printf(&page->text, "</text><path d=\"M%.0f %.0fh%.0fv%.0fh-%.0fz\" fill=\"#e08a3c\"/>",
                  x, page->y + size * 0.15, width, size, width);
    open_text(page, &faint_style, NULL, x + width + size / 2);
    spell_grouped(&page->text, (double)row->count);
    buffer_add_text(&page->text, "</text>\n");
    page->y += size * 1.25;
}

static void add_latency(struct page *page, const struct latency_report *latency)
{
    if (!latency->line_count)
        return;
    buffer_add_text(&page->text, "<g id=\"latency\">\n");
    for (size_t i = 0; i < latency->line_count; i++)
        add_paragraph(page, i ? &faint_style : &figure_style, NULL, latency->lines[i]);
    for (size_t i = 0; i < latency->row_count; i++)
        add_latency_row(page, &latency->rows[i], latency->most);
    buffer_add_text(&page->text, "</g>\n");
    page->y += MARGIN;
}

static void add_headings(struct page *page)
{
    struct graph *graph = page->graph;
    add_paragraph(page, &title_style, "title", graph->options.title);
    if (graph->options.subtitle)
        add_paragraph(page, &faint_style, "subtitle", graph->options.subtitle);
    AUTO(free)
    char *facts = xasprintf("%s%s%s", graph->source,
                            *graph->source && *graph->quality ? " \u00b7 " : "", graph->quality);
    add_paragraph(page, &faint_style, graph->options.subtitle ? "facts" : "subtitle", facts);
    add_latency(page, &graph->latency);
    if (graph->emptiness) {
        page->y += MARGIN;
        add_paragraph(page, &note_style, NULL, graph->emptiness);
    }
    ARRAY_EACH (note, &graph->profile->notes)
        add_paragraph(page, &note_style, NULL, *note);
    page->y += MARGIN;
}

static void add_key(struct page *page, const struct family *family, bool hatched, double *x)
{
    const struct render_options *options = &page->graph->options;
    double size = options->font_size * faint_style.scale;
    double width = size * (4 + strlen(family->meaning) * options->font_width);
    if (*x > MARGIN && *x + width > page->width) {
        *x = MARGIN;
        page->y += size * 1.5;
    }
    for (int i = 0; i < 3; i++)
        buffer_printf(&page->text, "<path d=\"M%.0f %.0fh%.0fv%.0fh-%.0fz\" fill=\"#%06x\"/>",
                      *x + i * floor(size * 0.6), page->y + size * 0.2, ceil(size * 0.6), size,
                      ceil(size * 0.6), color_between(family->from, family->to, i / 2.0));
    if (hatched)
        buffer_printf(&page->text, "<path d=\"M%.0f %.0fh%.0fv%.0fh-%.0fz\" fill=\"url(#hatch)\"/>",
                      *x, page->y + size * 0.2, size * 1.8, size, size * 1.8);
    open_text(page, &faint_style, NULL, *x + size * 2.3);
    buffer_printf(&page->text, "%s</text>\n", family->meaning);
    *x += width;
}

static void add_difference_keys(struct page *page, const struct shape *shape, double *x)
{
    const struct render_difference *difference = &shape->difference;
    struct family more = graph_more, less = graph_less;
    more.meaning = difference->by_self ? "more in itself" : "more, with callees";
    less.meaning = difference->by_self ? "less in itself" : "less, with callees";
    add_key(page, &more, false, x);
    add_key(page, &less, false, x);
    add_key(page, &graph_same, false, x);
    if (difference->by_self ? difference->self_is_noise : difference->total_is_noise)
        add_key(page, &graph_noise, false, x);
    if (shape->widths[PROFILE_ROOT] > shape->totals[PROFILE_ROOT]) {
        struct family gone = page->graph->options.negate ? graph_more : graph_less;
        gone.meaning = "vanished, at its earlier width";
        add_key(page, &gone, true, x);
    }
}

static void add_legend(struct page *page, const struct shape *shape)
{
    double x = MARGIN;
    page->y += MARGIN;
    if (shape->before_totals)
        add_difference_keys(page, shape, &x);
    ARRAY_EACH (family, &page->graph->legend)
        add_key(page, family, false, &x);
    page->y += page->graph->options.font_size * 1.2 + MARGIN;
}

static void add_background(const struct graph *graph, struct buffer *out)
{
    struct background colors =
        graph->has_background ? graph->background : (struct background){ 0xfdfcfa, 0xfdfcfa };
    buffer_printf(out,
                  "<defs><linearGradient id=\"background\" x2=\"0\" y2=\"1\">"
                  "<stop stop-color=\"#%06x\" offset=\"5%%\"/>"
                  "<stop stop-color=\"#%06x\" offset=\"95%%\"/></linearGradient>\n"
                  "<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
                  "patternTransform=\"rotate(45)\"><path d=\"M1 0v6\" stroke=\"#fff\" "
                  "stroke-width=\"2\" stroke-opacity=\".6\"/></pattern></defs>\n"
                  "<rect class=\"paper\" width=\"100%%\" height=\"100%%\" "
                  "fill=\"url(#background)\"/>\n",
                  colors.top, colors.bottom);
    if (graph->options.background)
        return;
    buffer_add_text(out, "<style>@media (prefers-color-scheme:dark){#picture .paper{fill:#17191d}");
    const struct style *styles[] = { &title_style, &faint_style, &note_style };
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        buffer_printf(out, "#picture .%s{fill:#%06x}", styles[i]->class, styles[i]->dark);
    buffer_add_text(out, "}</style>\n");
}

void picture_draw(struct graph *graph, const struct shape *shape, struct buffer *out, FILE *file)
{
    const struct render_options *options = &graph->options;
    double width = options->width ? options->width : DEFAULT_WIDTH;
    struct page page = { .graph = graph, .width = width - 2 * MARGIN, .y = MARGIN };
    AUTO(frames_release) struct frames frames = frames_place(graph, shape, page.width);
    add_headings(&page);
    double top = ceil(page.y);
    page.y = top + frames.rows * options->frame_height;
    if (frames.rows)
        add_legend(&page, shape);

    buffer_printf(
        out,
        "<svg version=\"1.1\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
        "xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\">\n"
        "<g id=\"picture\" font-size=\"%g\" font-family=\"",
        width, page.y, width, page.y, options->font_size);
    const char *font = options->font ? options->font : "Verdana, 'DejaVu Sans', sans-serif";
    spell_xml(out, font, strlen(font));
    buffer_add_text(out, "\">\n");
    buffer_add_text(out, hide_while_loading);
    add_background(graph, out);
    buffer_add(out, page.text.data, page.text.size);
    buffer_release(&page.text);
    buffer_add_text(out, "<g id=\"frames\" fill=\"#1a1410\">\n");
    frames_draw(&frames, graph, MARGIN, top, out, file);
    buffer_add_text(out, "</g>\n</g>\n");
}
