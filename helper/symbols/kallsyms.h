/* Turns /proc/kallsyms into a table of functions, a part at a time. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

/* It ends where the next begins, or after `max_bytes`. With 0 there, it only marks an end. */
struct kernel_function {
    uint64_t start;
    uint32_t max_bytes;
    uint32_t name; /* offset in `names` */
};

struct kernel_module {
    char name[64];
    uint64_t start, size;
};

struct kallsyms {
    ARRAY(struct kernel_function) functions; /* by address */
    struct buffer names;
    ARRAY(struct kernel_module) modules;
    struct buffer unparsed;
    int fd; /* -1 once all is read */
    bool past_core;
};

/* Takes descriptors of /proc/kallsyms and /proc/modules; either may be -1. */
struct kallsyms kallsyms_open(int fd, int modules);
void kallsyms_release(struct kallsyms *kallsyms);
DEFINE_AUTO_VALUE(kallsyms_release, struct kallsyms)

/* Reads until the table can answer for `address`. For one outside the core kernel, such as 0, that
 * is to the end. */
void kallsyms_read_for(struct kallsyms *kallsyms, uint64_t address);
