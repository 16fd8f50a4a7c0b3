#include "runtimes/lua/heap.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* The two bits after a type. */
    VARIANT_MASK = 0x30,
    VARIANT_BARE_C_FUNCTION = 0x10,
    VARIANT_C_CLOSURE = 0x20,
    VARIANT_LONG_STRING = 0x10,

    LINE_MARK_BYTES = 8, /* an instruction's index, and its line */
    MAX_LINE_STEPS = 4096,
};

uint64_t puc_object_at(struct puc_heap heap, uint64_t value, enum puc_type type)
{
    return (remote_u8(heap.memory, value + heap.layout->value.type) & PUC_TYPE_MASK) == type
               ? remote_u64(heap.memory, value)
               : 0;
}

struct puc_function puc_function_at(struct puc_heap heap, uint64_t value)
{
    const struct puc_layout *layout = heap.layout;
    uint64_t object = puc_object_at(heap, value, PUC_FUNCTION);
    unsigned variant = remote_u8(heap.memory, value + layout->value.type) & VARIANT_MASK;
    if (!object || variant == VARIANT_BARE_C_FUNCTION)
        return (struct puc_function){ .address = object };
    if (!puc_is(heap, object, PUC_FUNCTION))
        return (struct puc_function){ 0 };
    if (layout_has(layout->closure.is_c) ? remote_u8(heap.memory, object + layout->closure.is_c)
                                         : variant == VARIANT_C_CLOSURE)
        return (
            struct puc_function){ 0, remote_u64(heap.memory, object + layout->closure.c_function) };
    return (struct puc_function){ object,
                                  remote_u64(heap.memory, object + layout->closure.prototype) };
}

bool puc_wraps_coroutine(struct puc_heap heap, uint64_t value)
{
    const struct puc_layout *layout = heap.layout;
    struct puc_function function = puc_function_at(heap, value);
    uint64_t closure = remote_u64(heap.memory, value);
    return function.address && !function.closure && closure != function.address &&
           remote_u8(heap.memory, closure + layout->closure.c_upvalue_count) == 1 &&
           puc_object_at(heap, closure + layout->closure.c_upvalues, PUC_THREAD);
}

bool puc_string(struct puc_heap heap, uint64_t string, char *out, size_t size)
{
    const struct puc_layout *layout = heap.layout;
    *out = '\0';
    if (!puc_is(heap, string, PUC_STRING))
        return false;
    uint64_t text = string + layout->string.text;
    if (layout_has(layout->string.deallocator) &&
        (remote_u8(heap.memory, string + layout->object.type) & VARIANT_MASK) ==
            VARIANT_LONG_STRING)
        text = remote_u64(heap.memory, text);
    return remote_string(heap.memory, text, out, size);
}

bool puc_prototype_read(struct puc_heap heap, uint64_t address, struct puc_prototype *out)
{
    const struct puc_layout *layout = heap.layout;
    if (!puc_is(heap, address, layout->object.is_prototype))
        return false;
    *out = (struct puc_prototype){
        .address = address,
        .code = remote_u64(heap.memory, address + layout->prototype.code),
        .source = remote_u64(heap.memory, address + layout->prototype.source),
        .code_count = remote_u32(heap.memory, address + layout->prototype.code_count),
        .first_line = remote_u32(heap.memory, address + layout->prototype.first_line),
        .last_line = remote_u32(heap.memory, address + layout->prototype.last_line),
    };
    return out->code && out->first_line <= out->last_line;
}

uint64_t puc_prototype_identity(const struct puc_prototype *prototype)
{
    return XXH3_64bits(prototype, sizeof(*prototype));
}

uint64_t puc_element(struct puc_heap heap, uint64_t prototype, layout_value array,
                     layout_value count, uint64_t index, uint64_t element_size)
{
    return index < remote_u32(heap.memory, prototype + count)
               ? remote_u64(heap.memory, prototype + array) + index * element_size
               : 0;
}

bool puc_upvalue_name(struct puc_heap heap, uint64_t prototype, uint32_t index,
                      char out[PUC_MAX_NAME_BYTES])
{
    const struct puc_layout *layout = heap.layout;
    uint64_t at =
        puc_element(heap, prototype, layout->prototype.upvalues, layout->prototype.upvalue_count,
                    index, layout->upvalue.description_size);
    return puc_string(heap, at ? remote_u64(heap.memory, at) : 0, out, PUC_MAX_NAME_BYTES);
}

/* Each instruction has a byte that moves the line. Marks give the line itself now and then. */
static unsigned line_by_steps(struct puc_heap heap, const struct puc_prototype *prototype,
                              uint32_t index, uint64_t step_at)
{
    const struct puc_layout *layout = heap.layout;
    uint64_t marks = remote_u64(heap.memory, prototype->address + layout->prototype.line_marks);
    uint32_t line = prototype->first_line, steps = index + 1, low = 0;
    for (uint32_t high =
             remote_u32(heap.memory, prototype->address + layout->prototype.line_mark_count);
         low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t mark = marks + (uint64_t)middle * LINE_MARK_BYTES;
        uint32_t marked = remote_u32(heap.memory, mark);
        if (marked > index) {
            high = middle;
        } else {
            low = middle + 1;
            line = remote_u32(heap.memory, mark + sizeof(marked));
            steps = index - marked;
        }
    }
    if (steps > MAX_LINE_STEPS)
        return 0;
    while (steps--)
        line += (int8_t)remote_u8(heap.memory, step_at - steps);
    return line;
}

unsigned puc_line(struct puc_heap heap, const struct puc_prototype *prototype, uint32_t index)
{
    const struct puc_layout *layout = heap.layout;
    bool has_steps = layout_has(layout->prototype.line_marks);
    heap.memory->failed = false;
    uint64_t at = puc_element(heap, prototype->address, layout->prototype.lines,
                              layout->prototype.line_count, index, has_steps ? 1 : sizeof(int32_t));
    unsigned line = !at         ? 0
                    : has_steps ? line_by_steps(heap, prototype, index, at)
                                : remote_u32(heap.memory, at);
    return heap.memory->failed ? 0 : line;
}
