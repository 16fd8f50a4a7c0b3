#include "render/svg.h"

#include "base/spell.h"
#include "base/spill.h"
#include "profile/describe.h"
#include "profile/tree.h"

#include <sys/param.h>

struct error *svg_write(const struct profile *profile, const struct render_options *options,
                        FILE *file)
{
    AUTO(tree_release) struct tree tree = tree_of(profile, TREE_BY_NAME);
    AUTO(free) double *totals = tree_totals(profile, NULL);
    unsigned depth = 0, rows = 1;
    for (node_id id = PROFILE_ROOT; (id = tree_next(&tree, id, &depth));)
        rows = MAX(rows, depth + 1);

    AUTO(buffer_release) struct buffer out = { 0 }, heading = { 0 };
    buffer_printf(&heading, "%s ", options->title ? options->title : "Flame Graph");
    describe_source(profile, &heading);
    buffer_add_char(&heading, ' ');
    describe_quality(profile, &heading);
    ARRAY_EACH (note, &profile->notes)
        buffer_printf(&heading, " %s", *note);
    buffer_printf(&out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%u\" "
                  "font-size=\"12\">\n<text y=\"16\">",
                  rows * 16 + 32);
    spell_xml(&out, heading.data, heading.size);
    buffer_add_text(&out, "</text>\n");

    AUTO(free) double *next_x = xcalloc(rows + 1, sizeof(double));
    for (node_id id = PROFILE_ROOT; (id = tree_next(&tree, id, &depth));) {
        double x = next_x[depth + 1] = next_x[depth], width = 1200 * totals[id] / totals[0];
        next_x[depth] += width;
        if (!(width >= 0.1))
            continue;
        const char *name = names_text(profile->names, tree.nodes[id].name);
        unsigned y = (rows - depth + 1) * 16;
        buffer_add_text(&out, "<g><title>");
        spell_xml(&out, name, strlen(name));
        buffer_printf(&out,
                      "</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"15\" "
                      "fill=\"orange\"/><text x=\"%.1f\" y=\"%u\">",
                      x, y, width, x + 3, y + 12);
        spell_xml(&out, name, strnlen(name, width / 7));
        buffer_add_text(&out, "</text></g>\n");
    }
    buffer_add_text(&out, "</svg>\n");
    spill(&out, file);
    return NULL;
}
