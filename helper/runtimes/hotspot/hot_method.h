/* Tells when it matters that a JVM does not record all that it has inlined: when one compiled
 * method has so many samples of its own that its reader would want them divided. */
#pragma once

#include "base/map.h"
#include "process/walk.h"

struct hot_method {
    struct map samples_of_function;
    uint64_t samples; /* all of the JVM's */
    bool is_noted;
};

/* For a sample that ends in `frame`, as far as can be told. */
void hot_method_count(struct hot_method *hot, const struct walk *walk, frame_id frame);
