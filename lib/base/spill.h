/* Writing long output through a short buffer. Failures show in the stream's error flag. */
#pragma once

#include "base/buffer.h"

static inline void spill(struct buffer *text, FILE *file)
{
    if (text->size)
        fwrite(text->data, 1, text->size, file);
    text->size = 0;
}

static inline void spill_if_full(struct buffer *text, FILE *file)
{
    if (text->size >= 60000)
        spill(text, file);
}
