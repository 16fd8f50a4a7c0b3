#include "runtimes/signal_stack.h"

#include "runtimes/stack_copy.h"

#include <limits.h>
#include <signal.h>
#include <ucontext.h>

enum {
    COPIED_BYTES = 64 << 10,
    /* From the kernel's description of the alternate stack, to the registers that it saved. */
    REGISTERS_AFTER_DESCRIPTION =
        offsetof(ucontext_t, uc_mcontext) - offsetof(ucontext_t, uc_stack) + BY_ARCHITECTURE(0, 8),
};

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    (void)target, (void)version;
    *state = NULL;
    return NULL;
}

static bool has_address(const stack_t *stack, uint64_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

/* Nothing can be unwound in the hold, so this takes whatever looks like the context that the kernel
 * saved on entering the alternate stack. The walk uses it only if it arrives at the same place. */
static uint64_t interrupted_sp(const struct sample *sample)
{
    uint64_t sp = sample->user.value[REGISTER_SP], found = 0, saved;
    struct stack copy = { sp, sample_stack(sample), .size = sample->stack_bytes };
    size_t slot = 0;
    while (registers_in_signal_context[slot] != REGISTER_SP)
        slot++;
    for (uint64_t at = sp, end = UINT64_MAX;
         at < end && stack_read(&copy, at + REGISTERS_AFTER_DESCRIPTION + slot * 8, &saved);
         at += sizeof(saved)) {
        stack_t alternate;
        memcpy(&alternate, copy.bytes + (at - sp), sizeof(alternate));
        if (has_address(&alternate, sp) && has_address(&alternate, at) &&
            alternate.ss_size <= UINT32_MAX && !has_address(&alternate, saved) &&
            !(alternate.ss_flags & INT_MAX & ~SS_ONSTACK)) {
            /* That context is the outermost. */
            found = saved;
            end = (uintptr_t)alternate.ss_sp + alternate.ss_size;
        }
    }
    return found;
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    (void)state;
    uint64_t sp = interrupted_sp(sample);
    if (sp)
        stack_copy_write(memory, sp, COPIED_BYTES, out);
}

static void begin(void *state, struct walk *walk, struct cursor captured)
{
    (void)state;
    walk->interrupted_stack = stack_copy_read(&captured);
}

const struct runtime signal_stack_runtime = {
    .name = "Interrupted",
    .native = true,
    .attach = attach,
    .detach = free,
    .capture = capture,
    .begin = begin,
};
