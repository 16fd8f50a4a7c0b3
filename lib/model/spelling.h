/* Takes apart a frame that is spelled as frame.h says. */
#pragma once

#include <stddef.h>

/* The pieces point into the frame's text, and the function's name is where it starts. */
struct spelling {
    size_t function_length;
    const char *file; /* NULL if the frame has no place */
    size_t file_length;
    unsigned line;
    char mark; /* the letter of `_[k]` and its like, or 0 */
};

struct spelling spelling_of(const char *frame, size_t length);
