#include "runtimes/v8/positions.h"

#include "runtimes/v8/table_search.h"

enum {
    PREFIX_BYTECODES = 4, /* the first ones: twice and four times as wide, by turns */
};

struct v8_position v8_position_unpack(uint64_t packed)
{
    return (struct v8_position){ (int32_t)(packed >> 1 & 0x3fffffff) - 1,
                                 (int32_t)(packed >> 31 & 0xffff) - 1 };
}

static uint64_t read_zigzag(struct cursor *cursor)
{
    uint64_t value = cursor_varint(cursor);
    return value >> 1 ^ -(value & 1);
}

struct v8_position v8_position_at(const struct v8_heap *heap, uint64_t table, uint64_t offset)
{
    AUTO(buffer_release) struct buffer storage = { 0 };
    struct cursor entries = v8_bytes(heap, table, &storage);
    uint64_t packed = 0;
    for (uint64_t at = 0; cursor_left(&entries);) {
        /* The sign only tells statements from expressions. */
        at += cursor_varint(&entries) >> 1;
        if (at > offset)
            break;
        packed += read_zigzag(&entries);
    }
    return v8_position_unpack(packed);
}

int32_t v8_position_in_bytecode(const struct v8_heap *heap, uint64_t bytecode, uint64_t offset)
{
    if (!v8_is(heap, bytecode, V8_BYTECODE))
        return -1;
    uint64_t table = v8_field(heap->memory, bytecode, heap->layout.bytecode.positions);
    return v8_position_at(heap, table, offset).in_script;
}

/* `sizes` has a row for each scale of operands. Returns false if the bytecode is none of those. */
static bool skip_bytecode(struct cursor *bytecodes, struct cursor sizes)
{
    size_t count = sizes.size / V8_OPERAND_SCALES, row = 0;
    uint8_t opcode = cursor_u8(bytecodes);
    if (opcode < PREFIX_BYTECODES) {
        row = 1 + opcode % 2;
        opcode = cursor_u8(bytecodes);
    }
    return opcode < count && cursor_bytes(bytecodes, sizes.data[row * count + opcode] - 1U);
}

int32_t v8_position_in_baseline(const struct v8_heap *heap, struct cursor sizes, uint64_t code,
                                uint64_t offset)
{
    AUTO(buffer_release) struct buffer span_storage = { 0 }, bytecode_storage = { 0 };
    uint64_t bytecode = v8_field(heap->memory, code, heap->layout.code.deoptimization);
    struct cursor bytecodes = v8_bytes(heap, bytecode, &bytecode_storage);
    struct cursor spans =
        v8_bytes(heap, v8_field(heap->memory, code, heap->layout.code.positions), &span_storage);
    /* The first span is the prologue's. */
    uint64_t end = cursor_varint(&spans);
    if (offset < end || !sizes.size)
        return -1;
    while (cursor_left(&spans)) {
        end += cursor_varint(&spans);
        if (offset < end)
            return v8_position_in_bytecode(heap, bytecode, bytecodes.offset);
        if (!skip_bytecode(&bytecodes, sizes))
            break;
    }
    return -1;
}
