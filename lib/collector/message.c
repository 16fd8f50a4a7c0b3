#include "collector/message.h"

#include "model/latency.h"

void message_encode(const struct message *message, struct buffer *out)
{
    size_t size_at = out->size;
    buffer_add_u32(out, 0);
    buffer_add_u32(out, message->type);
    buffer_add_u64(out, message->time_ns);
    switch (message->type) {
    case MESSAGE_STARTED:
        buffer_add_string(out, message->started.target);
        buffer_add_u64(out, message->started.weight_per_count);
        break;
    case MESSAGE_PROGRESS:
    case MESSAGE_FINISHED:
        buffer_add(out, &message->quality, sizeof(message->quality));
        break;
    case MESSAGE_NOTE:
    case MESSAGE_PLAN:
    case MESSAGE_LATENCY:
        buffer_add_string(out, message->text);
        break;
    case MESSAGE_ORIGIN:
        buffer_add_string(out, message->origin.frame);
        buffer_add_string(out, message->origin.path);
        buffer_add_string(out, message->origin.build_id);
        buffer_add_u64(out, message->origin.address);
        break;
    case MESSAGE_FAILED:
        buffer_add_u32(out, message->failure.kind);
        buffer_add_string(out, message->failure.text);
        break;
    case MESSAGE_SLOWDOWN:
        buffer_add_u32(out, message->slowdown);
        break;
    case MESSAGE_STACKS:
    case MESSAGE_BLOCK:
        buffer_add(out, message->block.data, message->block.size);
        break;
    }
    uint32_t size = out->size - size_at - sizeof(size);
    memcpy(out->data + size_at, &size, sizeof(size));
}

static bool is_latency(const char *text)
{
    struct latency latency;
    return strlen(text) < LATENCY_MAX_TEXT_BYTES && latency_parse(text, &latency);
}

/* Returns false for values that no collector writes. */
static bool decode_body(struct cursor *body, struct message *message)
{
    message->type = cursor_u32(body);
    message->time_ns = cursor_u64(body);
    switch (message->type) {
    case MESSAGE_STARTED:
        message->started.target = cursor_string(body);
        message->started.weight_per_count = cursor_u64(body);
        return message->started.weight_per_count > 0;
    case MESSAGE_PROGRESS:
    case MESSAGE_FINISHED:
        cursor_copy(body, &message->quality, sizeof(message->quality));
        return true;
    case MESSAGE_NOTE:
    case MESSAGE_PLAN:
        message->text = cursor_string(body);
        return true;
    case MESSAGE_LATENCY:
        message->text = cursor_string(body);
        return is_latency(message->text);
    case MESSAGE_ORIGIN:
        message->origin.frame = cursor_string(body);
        message->origin.path = cursor_string(body);
        message->origin.build_id = cursor_string(body);
        message->origin.address = cursor_u64(body);
        return true;
    case MESSAGE_FAILED:
        message->failure.kind = cursor_u32(body);
        message->failure.text = cursor_string(body);
        return message->failure.kind < ERROR_KIND_COUNT && *message->failure.text;
    case MESSAGE_SLOWDOWN:
        message->slowdown = cursor_u32(body);
        return message->slowdown > 0;
    case MESSAGE_STACKS:
    case MESSAGE_BLOCK:
        message->block = cursor_slice(body, cursor_left(body), 1);
        return message->block.size > 0;
    }
    return false;
}

struct error *message_decode(struct cursor *stream, struct message *message, bool *found)
{
    struct cursor rest = *stream;
    uint32_t size = cursor_u32(&rest);
    struct cursor type = rest, body = cursor_slice(&rest, size, 1);
    uint32_t number = cursor_u32(&type);
    bool may_be_block = number == MESSAGE_STACKS || number == MESSAGE_BLOCK || type.overrun;
    *found = false;
    if (size > MESSAGE_MAX_BYTES + (may_be_block ? BLOCK_MAX_BYTES : 0U))
        return error_new(ERROR_MALFORMED, "the collector sent a message of %u bytes", size);
    if (rest.overrun)
        return NULL;
    if (!decode_body(&body, message) || body.overrun || cursor_left(&body))
        return error_new(ERROR_MALFORMED, "the collector sent a malformed message of type %u",
                         message->type);
    *stream = rest;
    *found = true;
    return NULL;
}
