/* The names of Ruby's classes and modules. */
#pragma once

#include "runtimes/ruby/layout.h"
#include "runtimes/ruby/objects.h"

struct ruby_classes {
    const struct ruby_layout *layout;
    bool readable;
    /* Before 3.3: the ids of two hidden variables, and in 3.2 the array of shapes. */
    uint64_t name_key, attached_key, shapes;
};

/* Learns from the class Object, at `object`, how names are kept. Returns `readable`. */
bool ruby_classes_learn(struct ruby_classes *classes, struct remote *memory, uint64_t vm,
                        uint64_t object);

/* Appends what Ruby puts before the name of a method of that owner: "Cart#", or "Cart." for a
 * class method. An owner without a name adds nothing. */
void ruby_classes_add_prefix(const struct ruby_classes *classes, struct remote *memory,
                             uint64_t owner, struct buffer *out);
