/* Turning addresses into frames. Each address is named once. */
#pragma once

#include "process/walk.h"
#include "symbols/kernel.h"

struct naming {
    struct frame_table table;
    struct name_options options;
    bool shows_lines;
    int calls;
    struct kernel_symbols *kernel; /* NULL until needed */
    struct map kernel_frames;      /* by address */
    uint64_t kernel_modules, modules_checked_ns;
    struct map covered_frames;
    frame_id other_side; /* the frame that the other side of a wait follows, or 0 */
    struct map other_side_frames;
    /* Unless NULL, it may give a site its frames in place of naming_name_site(), and says so. */
    bool (*postpone)(void *context, struct module *module, struct site *site);
    void *context;
};

struct frame naming_frame_of(struct source_frame source, enum function_kind kind);

/* Adds the frame with its strings cut to a sane length. No name is FRAME_UNKNOWN. */
frame_id naming_add(struct frame_table *table, struct frame frame);

static inline frame_id naming_add_word(struct naming *naming, enum function_kind kind,
                                       const char *name)
{
    return naming_add(&naming->table, frame_of_kind(kind, name));
}

/* The same frame, as one that language frames stand for. */
frame_id naming_cover(struct naming *naming, frame_id frame);

/* Marks the frames that follow `other_side`. */
void naming_mark_other_side(struct naming *naming, frame_list *frames);

/* Sets the frames of a site, from what its module has now. */
void naming_name_site(struct naming *naming, const struct module *module, struct site *site);

/* Appends a native frame, and those inlined into it. */
void naming_add_native(struct naming *naming, const struct walk *walk,
                       const struct walked_frame *frame, frame_list *out);

struct kernel_frame {
    frame_id frame;
    bool drops_user_stack; /* in exit or exec, which take the address space away */
};

struct kernel_frame naming_kernel_frame(struct naming *naming, uint64_t address);

/* Forgets the kernel's names if its modules have changed. Call it every second. */
void naming_follow_modules(struct naming *naming, uint64_t time_ns);
