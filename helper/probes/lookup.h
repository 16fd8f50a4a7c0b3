/* Finds functions by the names that people know them by, and remembers names that came close. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "symbols/eh_frame.h"
#include "symbols/image.h"

enum {
    LOOKUP_MAX_SIMILAR = 6
};

typedef ARRAY(struct address_range) range_list;

/* Set `name`, to a symbol or a name as graphs show it, and leave the rest zero. */
struct lookup {
    const char *name;
    bool met_ifunc; /* of that name: its symbol is only the code that chooses the function */
    struct similar {
        char *name;
        unsigned distance;
    } similar[LOOKUP_MAX_SIMILAR + 1]; /* the nearest first */
    size_t similar_count;
};

/* Appends each function of that name once: overloads, static namesakes and the compiler's
 * specialised copies. */
void lookup_in(struct lookup *lookup, struct image *image, range_list *found);

/* Appends the similar names, with commas between them. */
void lookup_add_similar(const struct lookup *lookup, struct buffer *out);
