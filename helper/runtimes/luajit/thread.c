#include "runtimes/luajit/thread.h"

enum {
    CONTINUATION_OF_CALLBACK = 1
};

uint64_t lua_link_at(struct lua_heap heap, uint64_t base)
{
    return lua_reference(heap, base - heap.vm->layout->reference_bytes);
}

static uint64_t function_slot(struct lua_heap heap, uint64_t base, enum lua_type type)
{
    uint64_t slot = base - heap.vm->layout->frame_bytes;
    return lua_has_gc64(heap.vm) ? lua_value(heap, slot, type) : lua_reference(heap, slot);
}

uint64_t lua_closure_at(struct lua_heap heap, uint64_t base)
{
    return function_slot(heap, base, LUA_FUNCTION);
}

bool lua_placeholder_at(struct lua_heap heap, const struct lua_thread *thread, uint64_t base)
{
    return function_slot(heap, base, LUA_THREAD) == thread->address;
}

/* The call instruction says how far up the caller's frame it put the callee's. */
static struct lua_position follow_pc(struct lua_heap heap, uint64_t base, uint64_t pc)
{
    uint32_t call = remote_u32(heap.memory, pc - LUA_INSTRUCTION_BYTES);
    if (lua_opcode(call) < heap.vm->series->callm || lua_opcode(call) > heap.vm->series->itern)
        return (struct lua_position){ 0 };
    uint64_t distance =
        heap.vm->layout->frame_bytes + (uint64_t)lua_operand_a(call) * LUA_VALUE_BYTES;
    return (struct lua_position){ .base = base - distance, .pc = pc };
}

struct lua_position lua_follow_link(struct lua_heap heap, uint64_t base, uint64_t link)
{
    if (link % LUA_INSTRUCTION_BYTES == 0)
        return follow_pc(heap, base, link);
    if (!lua_link_distance(link) || lua_link_distance(link) >= base)
        return (struct lua_position){ 0 };
    struct lua_position caller = { .base = base - lua_link_distance(link),
                                   .in_c = link % LUA_INSTRUCTION_BYTES == LINK_C };
    if ((link & LINK_TYPE_BITS) == LINK_CONTINUATION) {
        uint64_t continuation = base - heap.vm->layout->frame_bytes;
        caller.pc = lua_link_at(heap, continuation);
        caller.in_c = lua_reference(heap, continuation - heap.vm->layout->frame_bytes) ==
                      CONTINUATION_OF_CALLBACK;
    }
    return caller;
}

static bool function_at(struct lua_heap heap, const struct lua_thread *thread, uint64_t base,
                        struct lua_function *out)
{
    return lua_thread_holds(thread, base) &&
           lua_function_of_closure(heap, lua_closure_at(heap, base), out);
}

static bool runs_at(struct lua_heap heap, const struct lua_thread *thread, struct lua_position at)
{
    struct lua_function function;
    return function_at(heap, thread, at.base, &function) && lua_function_runs(&function, at.pc);
}

struct lua_position lua_position_by_pc(struct lua_heap heap, const struct lua_thread *thread,
                                       struct lua_position at)
{
    if (!lua_thread_holds(thread, at.base) || at.pc % LUA_INSTRUCTION_BYTES)
        return (struct lua_position){ 0 };
    struct lua_position caller = follow_pc(heap, at.base, at.pc);
    return runs_at(heap, thread, caller) ? caller
           : runs_at(heap, thread, at)   ? at
                                         : (struct lua_position){ 0 };
}

struct lua_position lua_position_of_builtin(struct lua_heap heap, const struct lua_thread *thread,
                                            uint64_t base)
{
    struct lua_function function;
    if (base == thread->base + LUA_VALUE_BYTES)
        base = thread->base;
    bool found = function_at(heap, thread, base, &function) && function.builtin;
    return (struct lua_position){ .base = found ? base : 0 };
}
