/* For kind=alloc and kind=heap: learns what each mapped file means for them, and tells the sampler
 * where to probe and whether to take page faults. */
#pragma once

#include "memory/methods.h"
#include "process/walk.h"

/* Set the first two, and leave the rest zero. */
struct allocator_probing {
    int calls;
    bool is_heap;
    struct map files; /* by the sampler's id */
    unsigned wishes;
    bool has_probes, was_refused;
};

/* Asks for whatever the process needs and the job lacks. Returns its traits. */
unsigned allocator_probing_cover(struct allocator_probing *probing, struct process *process);

/* Whether that is a frame of a probed function that allocates, and if so whether it is a JVM's. */
bool allocator_probing_has(const struct allocator_probing *probing,
                           const struct walked_frame *frame, bool *is_java);
