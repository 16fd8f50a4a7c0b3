/* The functions that run Perl's ops. From 5.38 on their symbols are hidden, so a stripped Perl has
 * no names for where most of its time goes. But it exports tables of the functions and the ops. */
#pragma once

#include "runtimes/interpreter/interpreter.h"
#include "runtimes/layout/spec.h"

struct perl_op {
    struct address_range function;
    char name[32];
};

struct perl_ops {
    ARRAY(struct perl_op) unnamed; /* by address */
};

/* Empty if there is no such op. */
struct address_range perl_op_function(const struct runtime_target *target, layout_value type);

/* Finds none if the functions have names anyway. The caller frees the items. */
void perl_ops_find(const struct runtime_target *target, layout_value count, struct perl_ops *ops);

/* Names those of the walk's native frames that are in such a function. */
void perl_ops_name(const struct perl_ops *ops, struct walk *walk);
