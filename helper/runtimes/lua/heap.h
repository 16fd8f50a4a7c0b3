/* Reading Lua's values and objects. Any address may be stale, so each object's type is checked. */
#pragma once

#include "runtimes/lua/layout.h"
#include "runtimes/remote.h"

/* The numbers of lua.h. */
enum puc_type {
    PUC_STRING = 4,
    PUC_TABLE = 5,
    PUC_FUNCTION = 6,
    PUC_THREAD = 8,
};

enum {
    PUC_TYPE_MASK = 0xf,
    PUC_INSTRUCTION_BYTES = 4,
    PUC_MAX_NAME_BYTES = 128,
};

struct puc_heap {
    const struct puc_layout *layout;
    struct remote *memory;
};

struct puc_function {
    uint64_t closure; /* 0 for a C function */
    uint64_t address; /* of its prototype or its machine code; 0 if it is no function */
};

/* A Lua function's compiled form, which all of its closures share. */
struct puc_prototype {
    uint64_t address, code, source;
    uint32_t code_count, first_line, last_line;
    uint32_t padding; /* zeros, as the bytes are hashed */
};

static inline bool puc_is(struct puc_heap heap, uint64_t object, unsigned type)
{
    return object &&
           (remote_u8(heap.memory, object + heap.layout->object.type) & PUC_TYPE_MASK) == type;
}

/* The object that the value at that address refers to, or 0 if it has another type. */
uint64_t puc_object_at(struct puc_heap heap, uint64_t value, enum puc_type type);

struct puc_function puc_function_at(struct puc_heap heap, uint64_t value);

/* Whether that value is a function that coroutine.wrap() made. */
bool puc_wraps_coroutine(struct puc_heap heap, uint64_t value);

/* Copies the text, cut to fit. False, and "", if there is no string. */
bool puc_string(struct puc_heap heap, uint64_t string, char *out, size_t size);

bool puc_prototype_read(struct puc_heap heap, uint64_t address, struct puc_prototype *out);

/* A number for it that another one at the same address will not have. */
uint64_t puc_prototype_identity(const struct puc_prototype *prototype);

/* The address of an element of one of a prototype's arrays, or 0 past its end. */
uint64_t puc_element(struct puc_heap heap, uint64_t prototype, layout_value array,
                     layout_value count, uint64_t index, uint64_t element_size);

bool puc_upvalue_name(struct puc_heap heap, uint64_t prototype, uint32_t index,
                      char out[PUC_MAX_NAME_BYTES]);

/* The line of the instruction with that index, or 0. */
unsigned puc_line(struct puc_heap heap, const struct puc_prototype *prototype, uint32_t index);

static inline uint32_t puc_bits(uint32_t instruction, layout_value position, layout_value count)
{
    return (uint64_t)instruction >> (position & 31) & ((1ULL << (count & 63)) - 1);
}

static inline layout_value puc_operation(const struct puc_layout *layout, uint32_t instruction)
{
    return puc_bits(instruction, 0, layout->operand.operation_bits);
}
