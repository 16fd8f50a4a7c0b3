/* Turning addresses into frames as profiles spell them. Each address is named once. */
#pragma once

#include "model/frame.h"
#include "process/walk.h"
#include "symbols/kernel.h"

typedef ARRAY(name_id) name_list;

struct naming {
    struct names *names;
    struct name_options options;
    int calls;
    struct kernel_symbols *kernel; /* NULL until needed */
    struct map kernel_frames;      /* by address */
    struct map origins_told;
    struct pending_symbols *pending_symbols;
};

/* "name (file:line)" and the mark, made safe for folded text and cut to a sane length. */
name_id naming_spell(struct names *names, struct source_frame frame, const char *mark);

/* Sets the names of a site, from what its module has now. */
void naming_name_site(struct naming *naming, const struct module *module, struct site *site);

/* Appends a native frame, and those inlined into it. False if it has no name. */
bool naming_add_native(struct naming *naming, const struct walk *walk,
                       const struct walked_frame *frame, name_list *out);

struct kernel_frame {
    name_id name;
    bool named;
    bool drops_user_stack; /* in exit or exec, which take the address space away */
};

struct kernel_frame naming_kernel_frame(struct naming *naming, uint64_t address);
