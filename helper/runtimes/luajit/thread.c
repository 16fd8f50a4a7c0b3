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

static uint64_t distance_in(uint64_t link)
{
    return link & ~(uint64_t)LINK_TYPE_BITS;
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
    if (!distance_in(link) || distance_in(link) >= base)
        return (struct lua_position){ 0 };
    struct lua_position caller = { .base = base - distance_in(link),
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

/* In a call or a return the pc is the caller's while the base is the callee's, whose frame is then
 * not whole. */
static struct lua_position position_by_pc(struct lua_heap heap, const struct lua_thread *thread,
                                          struct lua_position at)
{
    if (!lua_thread_holds(thread, at.base) || at.pc % LUA_INSTRUCTION_BYTES)
        return (struct lua_position){ 0 };
    struct lua_position caller = follow_pc(heap, at.base, at.pc);
    return runs_at(heap, thread, caller) ? caller
           : runs_at(heap, thread, at)   ? at
                                         : (struct lua_position){ 0 };
}

/* Likewise with any other link, whose type bits may have been changed. A call has the callee's base
 * in rcx first. */
static struct lua_position position_by_link(struct lua_heap heap, const uint64_t *registers)
{
    uint64_t base = registers[X86_RDX], link = registers[X86_RBX];
    if (base + distance_in(link) == registers[X86_RCX])
        return (struct lua_position){ .base = base,
                                      .in_c = link % LUA_INSTRUCTION_BYTES == LINK_C };
    if (base == registers[X86_RCX] && link % LUA_INSTRUCTION_BYTES)
        return lua_follow_link(heap, base, link);
    if (distance_in(lua_link_at(heap, base)) == distance_in(link))
        return lua_follow_link(heap, base, lua_link_at(heap, base));
    return (struct lua_position){ .base = link % LUA_INSTRUCTION_BYTES == LINK_C ? 0 : base };
}

/* Some builtins have other uses for rbx, and coroutine.resume moves rdx up by a slot. */
static struct lua_position position_of_builtin(struct lua_heap heap,
                                               const struct lua_thread *thread, uint64_t base)
{
    struct lua_function function;
    if (base == thread->base + LUA_VALUE_BYTES)
        base = thread->base;
    bool found = function_at(heap, thread, base, &function) && function.builtin;
    return (struct lua_position){ .base = found ? base : 0 };
}

/* While it runs bytecode, the interpreter has the frame's base in rdx and the pc in rbx. Just
 * before and after a call to C, rbp has the base, or else the thread, which then does. */
struct lua_position lua_interpreted_position(struct lua_heap heap, const struct lua_thread *thread,
                                             const struct registers *registers)
{
    uint64_t rdx = registers->value[X86_RDX], rbx = registers->value[X86_RBX];
    uint64_t rbp = registers->value[X86_RBP];
    /* A return to C works out the base that it leaves in rbx. */
    if (rbx == thread->bottom || lua_thread_holds(thread, rbx))
        return (struct lua_position){ .base = rbx, .in_c = true };
    /* A call from C starts with only the link's type there. */
    if ((rbx == LINK_C || rbx == LINK_PROTECTED_C) &&
        lua_thread_holds(thread, registers->value[X86_RCX]))
        return (struct lua_position){ .base = thread->base, .in_c = true };
    if (rbx < thread->top - thread->bottom &&
        (rdx == thread->bottom || lua_thread_holds(thread, rdx)))
        return position_by_link(heap, registers->value);

    struct lua_position at =
        position_by_pc(heap, thread, (struct lua_position){ .base = rdx, .pc = rbx });
    if (!at.base)
        at = position_by_pc(heap, thread,
                            (struct lua_position){
                                .base = rbp == thread->address ? thread->base : rbp, .pc = rbx });
    return at.base ? at : position_of_builtin(heap, thread, rdx);
}
