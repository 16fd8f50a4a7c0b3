#include "runtimes/luajit/heap.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    GC64_POINTER_BITS = 47,
    FIRST_BUILTIN = 2,
    MAX_SEARCHED_INSTRUCTIONS = 8192,
};

uint64_t lua_value(struct lua_heap heap, uint64_t address, enum lua_type type)
{
    unsigned bits = lua_has_gc64(heap.vm) ? GC64_POINTER_BITS : 32;
    uint64_t value = remote_u64(heap.memory, address);
    return ~value >> bits == type ? value & ((1ULL << bits) - 1) : 0;
}

uint64_t lua_only_upvalue(struct lua_heap heap, uint64_t closure, enum lua_type type)
{
    const struct lua_layout *layout = heap.vm->layout;
    uint8_t count = remote_u8(heap.memory, closure + layout->reference_bytes + 3);
    return count == 1 ? lua_value(heap, closure + layout->function.f + sizeof(uint64_t), type) : 0;
}

bool lua_string(struct lua_heap heap, uint64_t string, char *out, size_t size)
{
    return lua_type_of(heap, string) == LUA_STRING &&
           remote_string(heap.memory, string + heap.vm->string_text, out, size);
}

bool lua_function_of_prototype(struct lua_heap heap, uint64_t prototype, struct lua_function *out)
{
    const struct lua_layout *layout = heap.vm->layout;
    if (lua_type_of(heap, prototype) != LUA_PROTOTYPE)
        return false;
    uint64_t lines = prototype + layout->prototype.firstline;
    *out = (struct lua_function){
        .kind = FUNCTION_LUA,
        .bytecode = prototype + layout->prototype.bytes,
        .instructions = remote_u32(heap.memory, prototype + layout->prototype.sizebc),
        .first_line = (int32_t)remote_u32(heap.memory, lines),
        .line_count = remote_u32(heap.memory, lines + sizeof(uint32_t)),
    };
    uint64_t chunk = lua_reference(heap, prototype + layout->prototype.chunkname);
    if (out->instructions > LUA_MAX_INSTRUCTIONS ||
        !lua_string(heap, chunk, out->chunk, sizeof(out->chunk)))
        return false;
    uint64_t facts[] = { prototype, out->instructions, out->first_line, out->line_count };
    out->identity = XXH64(out->chunk, strlen(out->chunk), XXH64(facts, sizeof(facts), 0));
    return true;
}

bool lua_function_of_closure(struct lua_heap heap, uint64_t closure, struct lua_function *out)
{
    const struct lua_layout *layout = heap.vm->layout;
    if (lua_type_of(heap, closure) != LUA_FUNCTION)
        return false;
    uint8_t number = remote_u8(heap.memory, closure + layout->reference_bytes + 2);
    uint64_t bytecode = lua_reference(heap, closure + layout->function.pc);
    if (!number) {
        bool found = lua_function_of_prototype(heap, bytecode - layout->prototype.bytes, out);
        out->closure = closure;
        return found;
    }
    bool wraps = number >= FIRST_BUILTIN && lua_only_upvalue(heap, closure, LUA_THREAD);
    /* Bindings share one C function between closures of different names. */
    uint64_t facts[] = { wraps ? 0 : closure, number,
                         remote_u64(heap.memory, closure + layout->function.f) };
    *out = (struct lua_function){
        .identity = XXH64(facts, sizeof(facts), 0),
        .closure = closure,
        .bytecode = bytecode,
        .instructions = 1,
        .kind = wraps                     ? FUNCTION_WRAPPED_COROUTINE
                : number >= FIRST_BUILTIN ? FUNCTION_BUILTIN
                                          : FUNCTION_C,
        .builtin = number,
    };
    return true;
}

/* Only a function's first instruction is a header. */
bool lua_function_around(struct lua_heap heap, uint64_t address, struct lua_function *out)
{
    uint64_t at = address;
    for (size_t i = 0; i < MAX_SEARCHED_INSTRUCTIONS; i++, at -= LUA_INSTRUCTION_BYTES) {
        uint32_t instruction;
        if (!remote_read(heap.memory, at, &instruction, sizeof(instruction)))
            return false;
        if (lua_opcode(instruction) >= heap.vm->series->funcf)
            return lua_function_of_prototype(heap, at - heap.vm->layout->prototype.bytes, out) &&
                   lua_function_runs(out, address + LUA_INSTRUCTION_BYTES);
    }
    return false;
}
