/* The whole graph as JSON for the viewer, frames too narrow for the picture included. web/graph.js
 * defines the fields. */
#pragma once

#include "render/graph.h"
#include "render/shape.h"

/* The text needs no escaping in XML. `seam` is put between its pieces, each of some 60 KB. */
void payload_write(struct graph *graph, const struct shape *shape, const char *seam,
                   struct buffer *out, FILE *file);
