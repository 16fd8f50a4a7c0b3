/* LuaJIT's objects, in a target's memory. What cannot be read is zeros, and so of no type. */
#pragma once

#include "runtimes/luajit/vm.h"

enum {
    LUA_MAX_CHUNK_NAME_BYTES = 256,
    LUA_MAX_INSTRUCTIONS = 1 << 26,
    LUA_BUILTIN_LINE = -1, /* the first line of the library functions that are written in Lua */
};

struct lua_heap {
    const struct lua_vm *vm;
    struct remote *memory;
};

enum lua_function_kind {
    FUNCTION_LUA,
    FUNCTION_C,
    FUNCTION_BUILTIN,
    FUNCTION_WRAPPED_COROUTINE,
    /* Compiled into a trace, which keeps no object for them. */
    FUNCTION_PCALL,
    FUNCTION_XPCALL,
};

struct lua_function {
    /* Equal for all closures of a prototype, and not for another that reuses its address. */
    uint64_t identity;
    uint64_t closure;  /* 0 if it is not known */
    uint64_t bytecode; /* which follows a Lua function's prototype */
    uint32_t instructions;
    int32_t first_line;
    uint32_t line_count;
    uint8_t kind;
    uint8_t builtin;                      /* its number */
    char chunk[LUA_MAX_CHUNK_NAME_BYTES]; /* the start of its name; stays last */
};

static inline bool lua_has_gc64(const struct lua_vm *vm)
{
    return vm->layout->reference_bytes == sizeof(uint64_t);
}

static inline uint64_t lua_reference(struct lua_heap heap, uint64_t address)
{
    return lua_has_gc64(heap.vm) ? remote_u64(heap.memory, address)
                                 : remote_u32(heap.memory, address);
}

static inline enum lua_type lua_type_of(struct lua_heap heap, uint64_t object)
{
    return object ? remote_u8(heap.memory, object + heap.vm->layout->reference_bytes + 1) : 0;
}

static inline uint64_t lua_prototype_of(const struct lua_vm *vm,
                                        const struct lua_function *function)
{
    return function->bytecode - vm->layout->prototype.bytes;
}

static inline unsigned lua_opcode(uint32_t instruction)
{
    return instruction & 0xff;
}

static inline unsigned lua_operand_a(uint32_t instruction)
{
    return instruction >> 8 & 0xff;
}

/* The object in the tagged value at `address`, or 0 if it holds none of that type. */
uint64_t lua_value(struct lua_heap heap, uint64_t address, enum lua_type type);

/* The text of a string object, cut to fit. */
bool lua_string(struct lua_heap heap, uint64_t string, char *out, size_t size);

/* The object in a C closure's upvalue, if it has just one and that is of the type. */
uint64_t lua_only_upvalue(struct lua_heap heap, uint64_t closure, enum lua_type type);

bool lua_function_of_closure(struct lua_heap heap, uint64_t closure, struct lua_function *out);
bool lua_function_of_prototype(struct lua_heap heap, uint64_t prototype, struct lua_function *out);

/* The Lua function that has an instruction at `address`. */
bool lua_function_around(struct lua_heap heap, uint64_t address, struct lua_function *out);

/* Whether `pc`, which follows the instruction being run, is one of the function's. */
static inline bool lua_function_runs(const struct lua_function *function, uint64_t pc)
{
    uint64_t offset = pc - function->bytecode;
    return offset % LUA_INSTRUCTION_BYTES == 0 &&
           offset / LUA_INSTRUCTION_BYTES <= function->instructions;
}
