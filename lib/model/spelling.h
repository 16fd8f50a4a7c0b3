/* Frames as text, which is how folded files, graphs and event records have them.
 *
 *   name               a native function
 *   name_[k]           in the kernel
 *   name_[i]           inlined into the frame before it
 *   name_[j]           a function of a language runtime
 *   name_[w]           any of those, in the stack of a lock's holder or of a waker
 *   name (file:line)   with its place in the source; a mark, if any, comes last
 *   [module+0xSTART]   no symbol: the function that starts at that address of the file
 *   [label value]      a group
 */
#pragma once

#include "model/frame.h"

#define FRAME_KERNEL_MARK "_[k]"
#define FRAME_INLINED_MARK "_[i]"
#define FRAME_SCRIPT_MARK "_[j]"
#define FRAME_OTHER_SIDE_MARK "_[w]"

/* Appends the frame's text, which has no `;` and no line break. */
void spelling_add(struct buffer *out, const struct frame *frame);

/* Appends the name of the group for a label's value, which is NULL for samples that have none. */
void spelling_add_group(struct buffer *out, const char *label, const char *value);

/* The frame that is spelled so. Its strings are made within `text`. */
struct frame spelling_parse(char *text);

bool spelling_is_group(const char *text);
bool spelling_is_state(const char *text);

/* The parts of a frame's text, for those who need no more. The function's name is at its start. */
struct spelling {
    size_t function_length;
    size_t unmarked_length;
    const char *file; /* NULL if the frame has no place */
    size_t file_length;
    unsigned line;
    char mark; /* the letter of `_[k]` and its like, or 0 */
};

struct spelling spelling_of(const char *frame, size_t length);

/* The address in "[module+0x1f00]", or 0. */
uint64_t spelling_address(const char *text);
