/* The frames of the picture, which is what shows where scripts do not run. */
#pragma once

#include "render/graph.h"
#include "render/shape.h"

struct placed {
    node_id id;
    unsigned depth;
    double start; /* the weight to its left */
};

struct frames {
    const struct shape *shape;
    ARRAY(struct placed) placed;
    unsigned rows;
    double whole;          /* the weight that is 100% */
    double span;           /* the weight that fills the width */
    double width;          /* pixels */
    double largest_change; /* that noise does not explain */
};

/* Chooses the frames that are wide enough, and places them. */
struct frames frames_place(const struct graph *graph, const struct shape *shape, double width);
void frames_release(struct frames *frames);
DEFINE_AUTO_VALUE(frames_release, struct frames)

/* Draws them with their top left corner there. Hatching needs a pattern called "hatch". */
void frames_draw(const struct frames *frames, struct graph *graph, double left, double top,
                 struct buffer *out, FILE *file);
