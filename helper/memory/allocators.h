/* Finds an allocator's functions in a file, and where to probe them. */
#pragma once

#include "ipc/allocation.h"
#include "probes/sites.h"

/* All zeros is empty. */
struct allocator {
    ARRAY(struct site_of_probe) sites;     /* whose flags have roles */
    ARRAY(struct address_range) functions; /* that allocate */
    bool lacks_returns;                    /* of malloc(), which cannot be probed safely */
};

/* Whether the file has a malloc() of its own, under any usual name. */
bool allocator_is_in(struct image *image);

/* Both leave it empty if the file has no such functions, or is for another machine. */
void allocator_find_native(struct allocator *allocator, struct image *image);
void allocator_find_java(struct allocator *allocator, struct image *image);

void allocator_release(struct allocator *allocator);
DEFINE_AUTO_VALUE(allocator_release, struct allocator)
