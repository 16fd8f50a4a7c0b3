/* A part of a stored file as ASCII, which is all that pmproxy passes on unharmed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum excerpt_encoding {
    EXCERPT_PLAIN,   /* the file is ASCII already */
    EXCERPT_ESCAPED, /* other bytes become \xNN */
    EXCERPT_BASE64,
};

/* Appends `length` characters of the encoded file from `offset` on, or fewer at its end. */
struct error *excerpt_read(int fd, enum excerpt_encoding encoding, uint64_t offset, size_t length,
                           struct buffer *out);
