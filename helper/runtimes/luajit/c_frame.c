#include "runtimes/luajit/c_frame.h"

#include "runtimes/luajit/heap.h"

enum {
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = BY_ARCHITECTURE(47, 48),
    MAX_LUA_STACK_BYTES = 1 << 20,
    MAX_RESULTS = 1 << 14,
    MAX_C_STACK_BYTES = 1 << 30,
};

static bool points_off_stack(const struct stack *stack, uint64_t address)
{
    return address >= LOWEST_ADDRESS && !(address >> ADDRESS_BITS) &&
           address - stack->start >= stack->size;
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

bool c_frame_read(const struct lua_vm *vm, const struct stack *stack, uint64_t address,
                  struct c_frame *out)
{
    uint64_t offset = address - stack->start;
    if (offset > stack->size || stack->size - offset < C_FRAME_BYTES)
        return false;
    const uint8_t *frame = stack->bytes + offset;
    int32_t results = (int32_t)word_at(frame + vm->layout->c_frame.nres);
    uint64_t reference_mask = lua_has_gc64(vm) ? UINT64_MAX : UINT32_MAX;
    *out = (struct c_frame){
        .address = address,
        .thread = word_at(frame + vm->layout->c_frame.state) & reference_mask,
        .saved_pc = word_at(frame + vm->layout->c_frame.pc) & reference_mask,
        .previous = word_at(frame + C_FRAME_PREVIOUS) & ~(uint64_t)C_FRAME_FLAG_BITS,
        .return_address = return_address_plain(word_at(frame + C_FRAME_BYTES - sizeof(uint64_t))),
        .runs_lua = results >= 0,
    };
    return points_off_stack(stack, out->return_address) && points_off_stack(stack, out->thread) &&
           out->thread % LUA_VALUE_BYTES == 0 && results < MAX_RESULTS &&
           results > -MAX_LUA_STACK_BYTES && out->previous % C_FRAME_ALIGNMENT == 0 &&
           (!out->previous || out->previous - address - C_FRAME_BYTES < MAX_C_STACK_BYTES);
}

enum step c_frame_leave(struct walk *walk, uint64_t address, struct unwind_rule rule)
{
    bool above_trace = address != walk->registers.value[REGISTER_SP];
    struct registers caller = walk->registers;
    registers_set(&caller, REGISTER_SP, address);
    if (address < walk->registers.value[REGISTER_SP] ||
        rule_apply(&rule, &caller, &walk->stack) != STEP_MOVED)
        return STEP_STUCK;
    /* Traces use these too, and where they are saved depends on the version. */
    if (above_trace)
        caller.known &= ~BY_ARCHITECTURE(1ULL << X86_R12 | 1ULL << X86_R13, 0ULL);
    walk->registers = caller;
    return STEP_MOVED;
}
