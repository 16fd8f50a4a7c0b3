/* How a graph is drawn. All zeros asks for the defaults, some of which come from the profile's
 * `info`. Nothing here is owned. */
#pragma once

#include <stdbool.h>

/* Asks for a differential graph. The profile holds every stack of both runs, with the weights of
 * the later one, so a stack that vanished is a node of weight 0. The arrays are indexed by node. */
struct render_difference {
    /* The weight of the stacks that ended at the node in the earlier run. To compare shares rather
     * than counts, scale it to the later run's total. */
    const double *before;
    /* What the earlier run's counts were multiplied by, for that or for another rate; or 0. */
    double before_scale;
    /* Folded text cuts the fractions off its counts, as difffolded.pl -n does. */
    bool whole_counts;
    /* Colours by the change in a frame's own weight, and not by that with its callees. */
    bool by_self;
    /* Leaves out the frames that vanished, which are otherwise drawn at their earlier width. */
    bool hide_vanished;
    /* True where sampling noise explains the change in a frame's weight with its callees, and in
     * its own: these are left grey. Either may be NULL. The viewer switches between the two. */
    const bool *total_is_noise, *self_is_noise;
};

struct render_options {
    const char *title, *subtitle;
    const char *notes;      /* kept in the file, not drawn */
    const char *count_name; /* "samples" */
    const char *name_type;  /* "Function:" */
    const char *encoding;   /* of text that is not UTF-8 */

    const char *palette, *background;
    bool hash;                   /* names that begin alike get colours alike */
    bool random;                 /* other colours each time */
    const char *palette_path;    /* a palette.map to take colours from, and add the new ones to */
    const char *attributes_path; /* links and tooltips for functions */

    const char *font;
    double font_size, font_width; /* pixels; a letter's width as a share of the size */
    double width, frame_height;   /* pixels */
    double min_width;             /* pixels: narrower frames are left to the viewer */
    bool has_min_width, min_width_is_percent;
    double total;  /* the count that the whole width stands for */
    double factor; /* multiplies the counts that are shown */

    bool inverted; /* an icicle graph */
    bool reverse;  /* stacks are merged from their leaves */
    bool chart;    /* draws the profile's `steps`, in their order */

    const struct render_difference *difference;
    bool negate; /* blue for more and red for less */
};
