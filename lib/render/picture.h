/* What an SVG shows without its viewer: headings, frames and a legend. */
#pragma once

#include "render/graph.h"
#include "render/shape.h"

/* Opens the <svg> element, whose size is the picture's, and leaves it open. */
void picture_draw(struct graph *graph, const struct shape *shape, struct buffer *out, FILE *file);
