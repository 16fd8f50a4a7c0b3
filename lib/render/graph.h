/* All that is settled before a graph is written: options with their defaults, words and colours.
 * The picture and the viewer's data are both made from it. */
#pragma once

#include "analysis/latency_report.h"
#include "model/profile.h"
#include "render/attributes.h"
#include "render/charset.h"
#include "render/options.h"
#include "render/palette.h"

/* The shades of a differential graph, from the least change to the greatest. */
extern const struct family graph_more, graph_less, graph_same, graph_noise;

struct graph {
    const struct profile *profile;
    struct render_options options; /* no number is 0 and no word NULL that has a default */
    double count_per_weight;
    double least_whole; /* the weight that --total asks for */

    char *source, *quality; /* describe.h's words; may be "" */
    const char *emptiness;  /* said in place of frames, or NULL */
    struct latency_report latency;

    color *colors; /* by name */
    ARRAY(struct family) legend;
    bool has_background;
    struct background background;

    struct charset charset;
    struct attributes attributes;
};

/* Borrows the profile and the options' strings. Release the graph after a failure too. */
struct error *graph_init(struct graph *graph, const struct profile *profile,
                         const struct render_options *options);
void graph_release(struct graph *graph);
DEFINE_AUTO_VALUE(graph_release, struct graph)

/* A frame's text without its mark, in UTF-8 where that can be had. It is not NUL-terminated, and
 * lasts until the charset is next used. */
const char *graph_label(struct graph *graph, name_id name, size_t *length);

/* Whether --bgcolors asks for light text. */
bool graph_is_dark(const struct graph *graph);
