/* How each stack's weight is shared among the values of labels, for the viewer to group by. */
#pragma once

#include "render/graph.h"
#include "render/shape.h"

/* Appends the members of web/groups.js's `Groups`, or nothing if no label tells samples apart. */
void groups_add_json(struct graph *graph, const struct shape *shape, struct buffer *out);
