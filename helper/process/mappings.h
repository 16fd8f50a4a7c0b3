/* The executable parts of one address space. All zeros is an empty one. */
#pragma once

#include "base/memory.h"
#include "process/modules.h"

struct mapping {
    uint64_t start, end, offset;
    struct module *module; /* NULL for anonymous memory */
    bool bias_known;
    uint64_t bias; /* what loading added to the addresses of the module, or of the original */
    /* See moved_code.h. */
    bool may_be_copy;
    struct module *original; /* that it is thought to be a copy of, or NULL */
};

struct mappings {
    ARRAY(struct mapping) sorted;
    size_t last_found;
};

void mappings_release(struct mappings *mappings);
void mappings_copy(struct mappings *to, const struct mappings *from);

/* Hides whatever was mapped at those addresses. Earlier pointers to mappings become stale. */
void mappings_add(struct mappings *mappings, struct mapping added);

struct mapping *mappings_find(struct mappings *mappings, uint64_t address);

void mapping_set_original(struct mapping *mapping, struct module *original, uint64_t bias);

/* The mapping's image, with `bias` set; NULL if it has none that can be read. */
struct image *mapping_image(struct mapping *mapping);
