/* Finds the rule for an address of an image: in .eh_frame, Go's pclntab or .debug_frame, or else
 * in the code itself. */
#pragma once

#include "symbols/image.h"
#include "unwind/rule.h"

/* Set `image` and leave the rest zero. */
struct unwind_tables {
    struct image *image;
    Dwarf_CFI *eh_frame, *debug_frame;
    bool eh_frame_tried, debug_frame_tried;
};

void unwind_tables_release(struct unwind_tables *tables);

/* How a thread came to be at an address. */
enum arrival {
    ARRIVAL_INTERRUPTED, /* it is about to execute it */
    ARRIVAL_IN_KERNEL,   /* likewise, but it may be just past a system call */
    ARRIVAL_RETURN,      /* it is a return address, perhaps just past the end of its function */
};

/* The caller frees rule->frame. */
void unwind_tables_find(struct unwind_tables *tables, uint64_t address, enum arrival arrival,
                        struct unwind_rule *rule);
