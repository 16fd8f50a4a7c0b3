#include "runtimes/stack_copy.h"

struct head {
    uint64_t start, size;
};

struct stack stack_copy_write(struct remote *memory, uint64_t start, size_t limit,
                              struct buffer *out)
{
    uint8_t *room = (uint8_t *)buffer_reserve(out, sizeof(struct head) + limit);
    struct head head = { start, remote_read_some(memory, start, room + sizeof(head), limit) };
    memcpy(room, &head, sizeof(head));
    out->size += sizeof(head) + head.size;
    return (struct stack){ .start = start, .bytes = room + sizeof(head), .size = head.size };
}

struct stack stack_copy_read(struct cursor *in)
{
    struct head head;
    cursor_copy(in, &head, sizeof(head));
    const uint8_t *bytes = cursor_bytes(in, head.size);
    return (struct stack){ .start = head.start, .bytes = bytes, .size = bytes ? head.size : 0 };
}
