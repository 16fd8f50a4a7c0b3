/* A part of a stored file as ASCII, which is all that pmproxy passes on unharmed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum file_part_encoding {
    FILE_PART_PLAIN,   /* the file is ASCII already */
    FILE_PART_ESCAPED, /* other bytes become \xNN */
    FILE_PART_BASE64,
};

/* Appends `length` characters of the encoded file from `offset` on, or fewer at its end. */
struct error *file_part_read(int fd, enum file_part_encoding encoding, uint64_t offset,
                             size_t length, struct buffer *out);
