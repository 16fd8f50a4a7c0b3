#include "render/svg.h"

#include "base/spell.h"
#include "base/spill.h"
#include "render/payload.h"
#include "render/picture.h"

/* Made from web/ by mk/web.mk. */
static const char viewer[] =
#include "viewer.inc"
    ;

static void add_prologue(struct graph *graph, struct buffer *out)
{
    buffer_printf(out, "<?xml version=\"1.0\" encoding=\"%s\"?>\n",
                  graph->charset.xml_name ? graph->charset.xml_name : "UTF-8");
    buffer_add_text(out, "<!-- A flame graph by pmflamegraph " FLAMEGRAPH_VERSION
                         ". Open it in a browser to zoom and search. -->\n");
    if (!graph->options.notes)
        return;
    size_t length = strlen(graph->options.notes);
    const char *notes = charset_decode(&graph->charset, graph->options.notes, &length);
    buffer_add_text(out, "<!-- NOTES: ");
    /* A comment may not hold two hyphens in a row. */
    for (const char *pair; (pair = memmem(notes, length, "--", 2)); notes = pair + 1) {
        spell_xml(out, notes, pair - notes);
        buffer_add_text(out, "&#x2d;");
        length -= pair + 1 - notes;
    }
    spell_xml(out, notes, length);
    buffer_add_text(out, " -->\n");
}

struct error *svg_write(const struct profile *profile, const struct render_options *options,
                        FILE *file)
{
    AUTO(graph_release) struct graph graph = { 0 };
    TRY(graph_init(&graph, profile, options));
    AUTO(buffer_release) struct buffer out = { 0 };
    add_prologue(&graph, &out);

    AUTO(shape_release) struct shape shape;
    shape_init(&shape, profile, options, options->reverse);
    picture_draw(&graph, &shape, &out, file);
    /* The viewer turns stacks round by itself, and can then turn them back. */
    if (options->reverse && !options->chart) {
        shape_release(&shape);
        shape_init(&shape, profile, options, false);
    }

    /* XML parsers limit the length of a text, so comments break it up. */
    buffer_add_text(&out, "<metadata id=\"graph\">");
    payload_write(&graph, &shape, "<!---->", &out, file);
    buffer_add_text(&out, "</metadata>\n");
    buffer_add(&out, viewer, sizeof(viewer) - 1);
    buffer_add_text(&out, "</svg>\n");
    spill(&out, file);
    return NULL;
}
