/* What a process's files tell of how it gets its memory, and so which methods are sound for it. */
#pragma once

#include "base/buffer.h"
#include "symbols/image.h"

enum memory_trait {
    TRAIT_ALLOCATOR = 1 << 0,
    TRAIT_GO = 1 << 1,
    TRAIT_JAVA = 1 << 2,
    TRAIT_OPAQUE_HEAP = 1 << 3, /* objects are moved about in it, so its pages have no owner */
    TRAIT_INTERPRETER = 1 << 4, /* it has arenas of its own */
    TRAIT_MOVES_YOUNG = 1 << 5, /* its collector copies small objects that survive */
};

unsigned methods_traits_of(struct image *image, const char *path);

#define METHODS_GO_IS_OFF                                                                          \
    "this Go program keeps no records of its allocations, which the linker leaves out unless it "  \
    "uses them; add import _ \"net/http/pprof\" to it"

/* All that decides a process's methods. */
struct memory_facts {
    unsigned traits;
    bool has_go_records, has_java_probes;
    const char *allocator; /* the name of a file that can be probed, or NULL */
};

/* For doctor. */
void methods_describe_alloc(struct memory_facts facts, struct buffer *out);
void methods_describe_heap(struct memory_facts facts, struct buffer *out);
