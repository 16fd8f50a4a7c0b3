#include "runtimes/ruby/yjit.h"

#include "base/text.h"
#include "runtimes/interpreter/generated_code.h"

enum {
    CONTEXT_REGISTER = BY_ARCHITECTURE(12, 20), /* r12 or x20 */
    FRAME_REGISTER = BY_ARCHITECTURE(13, 19),
    FILLING_CODE_BYTES = 48,
};

/* The YJIT of 3.1, which is only for x86-64, makes a frame the innermost before it fills it in. */
struct yjit yjit_new(const struct runtime_target *target, const struct ruby_vm *vm,
                     const char *version)
{
    return (struct yjit){ target, vm,
                          .pushes_early =
                              BY_ARCHITECTURE(true, false) && text_starts_with(version, "3.1.") };
}

static bool comes_without(struct cursor code, const char *instruction, const char *earlier)
{
    const uint8_t *found = memmem(code.data, code.size, instruction, strlen(instruction));
    return found && !memmem(code.data, found - code.data, earlier, strlen(earlier));
}

bool yjit_is_filling_frame(const struct yjit *yjit, const struct registers *registers,
                           struct remote *memory, uint64_t context, uint64_t frame)
{
    uint64_t above = registers->value[FRAME_REGISTER] - frame;
    if (!yjit->pushes_early || registers->value[CONTEXT_REGISTER] != context ||
        (above && above != (uint64_t)yjit->vm->layout.frame.size))
        return false;
    uint8_t bytes[FILLING_CODE_BYTES];
    struct cursor code = cursor_over(
        bytes, remote_read_some(memory, registers->value[REGISTER_PC], bytes, sizeof(bytes)));
    /* For a method in C: mov [rcx+environment], rax, which follows sub [r12+frame], size. */
    if (above)
        return comes_without(code, "\x48\x89\x41\x20", "\x49\x83\x6c\x24\x10");
    /* mov [r13+iseq], rax, which follows mov [r12+frame], r13. */
    return comes_without(code, "\x49\x89\x45\x10", "\x4d\x89\x6c\x24\x10");
}

/* Other libraries generate code too. YJIT's is in one region, and has the context in a register
 * except just after its entry and before its return. */
static bool is_generated_by_yjit(struct yjit *yjit, const struct walk *walk)
{
    if (!generated_code_is_here(walk))
        return false;
    if (address_range_has(yjit->code, walk_pc(walk)))
        return true;
    if (!registers_know(&walk->registers, CONTEXT_REGISTER) ||
        !ruby_vm_has_context(yjit->vm, yjit->target->memory,
                             walk->registers.value[CONTEXT_REGISTER]))
        return false;
    yjit->code = (struct address_range){ walk->mapping->start, walk->mapping->end };
    return true;
}

/* Only Ruby itself calls that code, and only saved registers lie below its return address. */
static enum step leave_frame(const struct yjit *yjit, struct walk *walk)
{
    uint64_t first = generated_code_first_slot(walk);
    for (uint64_t slot = first; slot - first < GENERATED_MAX_FRAME_BYTES;
         slot += GENERATED_SLOT_STRIDE)
        if (generated_code_caller(yjit->target, walk, slot))
            return generated_code_leave(walk, slot, false);
    return STEP_STUCK;
}

bool yjit_step(struct yjit *yjit, struct walk *walk, enum step *step)
{
    /* What calls that code is the loop, or a helper of the loop that would hide the method. */
    if (walk->frames.count && walk->frames.items[walk->frames.count - 1].role == FRAME_GENERATED &&
        walk->site && walk->mapping->module->tables.image == yjit->target->image)
        walk_cover_native(walk);
    if (!is_generated_by_yjit(yjit, walk))
        return false;
    walk_add_stand_in(walk, "[YJIT code]");
    *step = leave_frame(yjit, walk);
    return true;
}
