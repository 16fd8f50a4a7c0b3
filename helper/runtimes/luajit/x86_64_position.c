#include "runtimes/luajit/position.h"

#include "runtimes/luajit/vm_code.h"

enum {
    SEARCHED_SAVED_REGISTERS = 32
};

/* For a link that is no pc, whose type bits may have been changed. A call has the callee's base
 * in rcx first. */
static struct lua_position position_by_link(struct lua_heap heap, const uint64_t *registers)
{
    uint64_t base = registers[X86_RDX], link = registers[X86_RBX];
    if (base + lua_link_distance(link) == registers[X86_RCX])
        return (struct lua_position){ .base = base,
                                      .in_c = link % LUA_INSTRUCTION_BYTES == LINK_C };
    if (base == registers[X86_RCX] && link % LUA_INSTRUCTION_BYTES)
        return lua_follow_link(heap, base, link);
    if (lua_link_distance(lua_link_at(heap, base)) == lua_link_distance(link))
        return lua_follow_link(heap, base, lua_link_at(heap, base));
    return (struct lua_position){ .base = link % LUA_INSTRUCTION_BYTES == LINK_C ? 0 : base };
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
        lua_position_by_pc(heap, thread, (struct lua_position){ .base = rdx, .pc = rbx });
    if (!at.base)
        at = lua_position_by_pc(
            heap, thread,
            (struct lua_position){ .base = rbp == thread->address ? thread->base : rbp,
                                   .pc = rbx });
    return at.base ? at : lua_position_of_builtin(heap, thread, rdx);
}

/* The interpreter's rbp is the first that its callees saved, if any did. Nothing can be unwound
 * here, so this is a guess, to be checked afterwards. */
static uint64_t guess_rbp(const struct sample *sample, struct stack *stack,
                          const struct lua_thread *thread, uint64_t c_frame)
{
    uint64_t saved;
    for (size_t i = 2; i < SEARCHED_SAVED_REGISTERS; i++)
        if (stack_read(stack, c_frame - i * sizeof(saved), &saved) &&
            lua_thread_holds(thread, saved))
            return saved;
    return sample->user.value[X86_RBP];
}

struct lua_position lua_calling_position(struct lua_heap heap, const struct lua_thread *thread,
                                         const struct sample *sample, struct stack stack,
                                         struct lua_entry *entry)
{
    uint64_t return_address = 0;
    stack_read(&stack, entry->c_frame - sizeof(return_address), &return_address);
    entry->pc_in_register = lua_vm_interprets_at(heap.vm, return_address);
    if (!entry->pc_in_register || !lua_code_keeps_base(heap.vm, return_address))
        return (struct lua_position){ .base = thread->base };
    uint64_t base = entry->assumed_base = guess_rbp(sample, &stack, thread, entry->c_frame);
    /* The iterators put a result in their function's place before they are done. */
    struct lua_function function;
    if (!lua_function_of_closure(heap, lua_closure_at(heap, base), &function))
        return lua_follow_link(heap, base, lua_link_at(heap, base));
    return (struct lua_position){ .base = base };
}
