#include "runtimes/luajit/position.h"

enum {
    BASE = LUA_REGISTER_KEPT_BASE,
    CALLERS_BASE = 17, /* while a call moves the base */
    RESULTS = 2,       /* while a return does: the slot of the function */
    SEARCHED_SAVED_REGISTERS = 64,
};

/* In a call or a return that is not of bytecode, the pc's register has the frame's link. */
static struct lua_position position_by_link(struct lua_heap heap, const struct lua_thread *thread,
                                            uint64_t base, uint64_t link)
{
    bool is_linked = lua_thread_holds(thread, base) && lua_link_at(heap, base) == link;
    if (link % LUA_INSTRUCTION_BYTES == LINK_C && !is_linked)
        return (struct lua_position){ .base = thread->base, .in_c = true };
    return lua_follow_link(heap, base, link);
}

struct lua_position lua_interpreted_position(struct lua_heap heap, const struct lua_thread *thread,
                                             const struct registers *registers)
{
    uint64_t base = registers->value[BASE], pc = registers->value[LUA_REGISTER_PC];
    if (pc < thread->top - thread->bottom)
        return position_by_link(heap, thread, base, pc);
    uint64_t bases[] = { base, registers->value[CALLERS_BASE],
                         registers->value[RESULTS] + heap.vm->layout->frame_bytes, thread->base };
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        struct lua_position at =
            lua_position_by_pc(heap, thread, (struct lua_position){ .base = bases[i], .pc = pc });
        if (at.base)
            return at;
    }
    return lua_position_of_builtin(heap, thread, base);
}

static bool is_frame(struct lua_heap heap, const struct lua_thread *thread, uint64_t base)
{
    return lua_thread_holds(thread, base) && lua_closure_at(heap, base);
}

/* The base is still in its register, or a callee has saved that. Nothing can be unwound here, so
 * this is a guess, to be checked afterwards. */
static uint64_t guess_base(struct lua_heap heap, const struct lua_thread *thread,
                           const struct sample *sample, struct stack stack, uint64_t c_frame)
{
    uint64_t saved, first = 0;
    if (is_frame(heap, thread, sample->user.value[BASE]))
        return sample->user.value[BASE];
    for (size_t i = 1;
         i < SEARCHED_SAVED_REGISTERS && stack_read(&stack, c_frame - i * sizeof(saved), &saved);
         i++) {
        if (saved == thread->base)
            return saved;
        if (!first && is_frame(heap, thread, saved))
            first = saved;
    }
    return first ? first : thread->base;
}

/* The interpreter calls some helpers without storing the base, but no Lua function of C. */
struct lua_position lua_calling_position(struct lua_heap heap, const struct lua_thread *thread,
                                         const struct sample *sample, struct stack stack,
                                         struct lua_entry *entry)
{
    const uint32_t interpreting = ~0U;
    entry->pc_in_register = entry->chore != CHORE_COLLECTING;
    if (entry->chore || !entry->is_innermost ||
        (heap.vm->vmstate &&
         remote_u32(heap.memory, thread->global_state + heap.vm->vmstate) == interpreting - 1))
        return (struct lua_position){ .base = thread->base };
    entry->assumed_base = guess_base(heap, thread, sample, stack, entry->c_frame);
    return (struct lua_position){ .base = entry->assumed_base };
}
