/* The wire format of protocol buffers, as far as pprof uses it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum protobuf_wire {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_BYTES = 2,
    PROTOBUF_FIXED32 = 5,
};

struct protobuf_field {
    uint64_t tag;
    enum protobuf_wire wire;
    uint64_t number;     /* a varint's value, else 0 */
    struct cursor bytes; /* as on the wire, so a repeated number reads alike, packed or not */
};

/* False at the end. A field that is cut short or of no known type also sets `overrun`. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_varint(message);
    *field = (struct protobuf_field){ .tag = key >> 3, .wire = key & 7 };
    size_t start = message->offset;
    if (field->wire == PROTOBUF_VARINT) {
        field->number = cursor_varint(message);
        field->bytes = cursor_over(message->data + start, message->offset - start);
    } else if (field->wire == PROTOBUF_BYTES) {
        field->bytes = cursor_slice(message, cursor_varint(message), 1);
    } else if (field->wire == PROTOBUF_FIXED64 || field->wire == PROTOBUF_FIXED32) {
        cursor_bytes(message, field->wire == PROTOBUF_FIXED64 ? 8 : 4);
    } else {
        message->overrun = true;
    }
    return !message->overrun;
}

static inline void protobuf_add_number(struct buffer *out, unsigned tag, uint64_t value)
{
    buffer_add_varint(out, tag << 3 | PROTOBUF_VARINT);
    buffer_add_varint(out, value);
}

static inline void protobuf_add_bytes(struct buffer *out, unsigned tag, const char *bytes,
                                      size_t size)
{
    buffer_add_varint(out, tag << 3 | PROTOBUF_BYTES);
    buffer_add_varint(out, size);
    buffer_add(out, bytes, size);
}

/* Empties `message`. */
static inline void protobuf_add_message(struct buffer *out, unsigned tag, struct buffer *message)
{
    protobuf_add_bytes(out, tag, message->data, message->size);
    message->size = 0;
}
