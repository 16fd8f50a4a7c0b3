/* The messages of querier.proto, in the wire format and in protobuf's JSON mapping. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

static inline void message_free(ProtobufCMessage *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}
DEFINE_AUTO(message_free, ProtobufCMessage *)

/* A member of JSON that is not known counts among the message's unknown fields. */
struct error *message_parse(const ProtobufCMessageDescriptor *type, struct cursor bytes,
                            bool is_json, ProtobufCMessage **out);

void message_add_json(struct buffer *out, const ProtobufCMessage *message);

void message_add_double(struct buffer *wire, unsigned tag, double value);
