/* The tree that a graph shows, with what each frame weighs. */
#pragma once

#include "model/tree.h"
#include "render/options.h"

/* In a flame chart, a child of this name is time that its parent spent in itself between calls. No
 * frame can be called so. */
#define SHAPE_GAP ";"

/* The arrays are indexed by node. Nodes without weight are not linked into the tree. */
struct shape {
    const struct profile *profile; /* its names have the same ids as in the one given */
    struct tree tree;
    name_id gap;    /* UINT32_MAX unless it is a chart */
    double *totals; /* with callees */
    double *widths; /* the same, unless frames that vanished are shown */

    struct render_difference difference; /* all zeros unless there is one */
    double *before_totals;

    struct profile *own_profile;
    ARRAY(double) own_before;
};

/* Borrows the profile and the difference. */
void shape_init(struct shape *shape, const struct profile *profile,
                const struct render_options *options, bool reverse);
void shape_release(struct shape *shape);
DEFINE_AUTO_VALUE(shape_release, struct shape)

/* The part of a frame's width that none of its children covers. */
double shape_own_width(const struct shape *shape, node_id id);

/* Of a differential graph: after less before, and whether noise explains that. */
double shape_change(const struct shape *shape, node_id id);
bool shape_is_noise(const struct shape *shape, node_id id);
