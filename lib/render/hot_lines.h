/* The hottest lines of a profile's heaviest functions, for the viewer. */
#pragma once

#include "render/graph.h"

/* Fills an empty buffer with web/graph.js's `FunctionLines`, and commas between. Returns false if
 * lighter functions were left out. */
bool hot_lines_add_json(struct graph *graph, struct buffer *out);
