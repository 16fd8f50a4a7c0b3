/* Reading the columns of a block. */
#pragma once

#include "blocks/layout.h"

struct columns {
    struct cursor all[COLUMN_COUNT];
    bool invalid;
};

static inline uint64_t next_number(struct columns *in, enum block_column column)
{
    uint64_t number = cursor_varint(&in->all[column]);
    in->invalid |= in->all[column].overrun;
    return number;
}

static inline const char *next_text(struct columns *in, enum block_column column)
{
    const char *text = cursor_string(&in->all[column]);
    in->invalid |= in->all[column].overrun;
    return text;
}

/* Returns false for a new item, whose index is `known`. So is one that is out of range. */
static inline bool follow_reference(struct columns *in, uint64_t reference, size_t known,
                                    uint32_t *index)
{
    in->invalid |= reference > known;
    *index = reference == REFERENCE_NEW || reference > known ? known : reference - 1;
    return *index < known;
}

static inline bool next_reference(struct columns *in, enum block_column column, size_t known,
                                  uint32_t *index)
{
    return follow_reference(in, next_number(in, column), known, index);
}
