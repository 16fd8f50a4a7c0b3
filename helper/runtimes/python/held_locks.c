#include "runtimes/python/held_locks.h"

#include "base/text.h"
#include "runtimes/python/objects.h"

#include <sys/param.h>

enum {
    MAX_OPERANDS = 64,
    MAX_TABLE_BYTES = 1 << 16,
    CODE_UNIT_BYTES = 2,

    /* Before 3.11: a PyTryBlock. */
    MAX_BLOCKS = 20,
    BLOCK_BYTES = 12,
    BLOCK_LEVEL = 8,
    SETUP_WITH = 143,

    /* In 3.14 a CALL, with its caches. Anything else before a `with` body is longer. */
    MOST_ENTERING_UNITS = 4,
};

/* Six bits to a byte, the highest first. */
static uint32_t next_number(struct remote *memory, uint64_t *at, uint64_t end)
{
    uint32_t value = 0;
    for (uint8_t byte = 64; byte & 64 && *at < end; value = value << 6 | (byte & 63))
        byte = remote_u8(memory, (*at)++);
    return value;
}

/* An entry of a code's table of exception handlers. */
struct handler {
    uint32_t start, length; /* in code units */
    uint32_t depth;         /* the operands that it keeps */
    bool cleans_up;         /* as that of a `with` does, and not that of a `try` */
};

struct handler_table {
    uint64_t at, end;
};

static struct handler_table handlers_of(const struct python_layout *layout, struct remote *memory,
                                        uint64_t code)
{
    uint64_t table = remote_u64(memory, code + layout->code.handlers);
    uint64_t size = remote_u64(memory, table + layout->bytes.length);
    uint64_t at = table + layout->bytes.data;
    return (struct handler_table){ at, at + MIN(size, MAX_TABLE_BYTES) };
}

static bool next_handler(struct remote *memory, struct handler_table *table, struct handler *out)
{
    if (table->at >= table->end)
        return false;
    out->start = next_number(memory, &table->at, table->end);
    out->length = next_number(memory, &table->at, table->end);
    next_number(memory, &table->at, table->end); /* its own code */
    uint32_t last = next_number(memory, &table->at, table->end);
    out->depth = last >> 1;
    out->cleans_up = last & 1;
    return true;
}

static uint32_t depth_by_table(const struct python_layout *layout, struct remote *memory,
                               struct code_position position)
{
    struct handler_table table = handlers_of(layout, memory, position.code);
    for (struct handler handler; next_handler(memory, &table, &handler);)
        if (position.instruction / CODE_UNIT_BYTES - handler.start < handler.length)
            return handler.depth;
    return 0;
}

bool python_frame_enters_with(const struct python_layout *layout, struct remote *memory,
                              uint64_t frame)
{
    struct code_position position;
    if (!python_frame_position(layout, memory, frame, &position))
        return false;
    if (!layout_has(layout->code.handlers)) {
        /* co_code follows the int co_firstlineno. */
        uint64_t bytecode = remote_u64(memory, position.code + layout->code.first_line + 8);
        return remote_u8(memory, bytecode + layout->bytes.data + position.instruction) ==
               SETUP_WITH;
    }
    struct handler_table table = handlers_of(layout, memory, position.code);
    for (struct handler handler; next_handler(memory, &table, &handler);)
        if (handler.start - position.instruction / CODE_UNIT_BYTES - 1 < MOST_ENTERING_UNITS)
            return handler.cleans_up;
    return false;
}

static uint32_t depth_by_blocks(const struct python_layout *layout, struct remote *memory,
                                uint64_t frame)
{
    uint32_t count = remote_u32(memory, frame + layout->frame.block_count);
    uint64_t last = frame + layout->frame.blocks + (count - 1ULL) * BLOCK_BYTES;
    return count && count <= MAX_BLOCKS ? remote_u32(memory, last + BLOCK_LEVEL) : 0;
}

static bool defines_exit(struct remote *memory, uint64_t pointer)
{
    char name[sizeof("__exit__") + 1];
    return remote_string(memory, remote_u64(memory, remote_u64(memory, pointer)), name,
                         sizeof(name)) &&
           text_equal(name, "__exit__");
}

/* Operands above those of the innermost handler may be left over from earlier, and are not read. */
void python_frame_holds(const struct python_layout *layout, struct remote *memory, uint64_t frame,
                        void (*visit)(void *context, uint64_t object), void *context)
{
    struct code_position position;
    if (!python_frame_position(layout, memory, frame, &position))
        return;
    bool has_table = layout_has(layout->code.handlers);
    uint32_t depth = has_table ? depth_by_table(layout, memory, position)
                               : depth_by_blocks(layout, memory, frame);
    uint64_t operands =
        has_table ? frame + layout->frame.locals +
                        remote_u32(memory, position.code + layout->code.local_count) * sizeof(frame)
                  : remote_u64(memory, frame + layout->frame.operands);
    for (uint32_t i = 0; i < MIN(depth, MAX_OPERANDS); i++) {
        uint64_t operand = python_frame_slot(memory, operands, i);
        char type[PYTHON_TYPE_NAME_BYTES];
        if (!python_type_name(layout, memory, operand, type))
            continue;
        /* From 3.14 on the method is not bound, and its object comes next. */
        if (text_equal(type, "builtin_function_or_method") &&
            defines_exit(memory, operand + layout->method.definition))
            visit(context, remote_u64(memory, operand + layout->method.self));
        else if (text_equal(type, "method_descriptor") &&
                 defines_exit(memory, operand + layout->method.unbound_definition))
            visit(context, python_frame_slot(memory, operands, i + 1));
    }
}
