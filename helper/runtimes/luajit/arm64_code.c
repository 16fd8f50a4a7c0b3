#include "runtimes/luajit/vm_code.h"

enum {
    WORD = sizeof(uint32_t),
    SAVING_INSTRUCTIONS = 12,
    NEARBY_INSTRUCTIONS = 4,
};

static const uint32_t MAKES_ROOM = 0xd10343ff, /* sub sp, sp, #208 */
    SAVES_RECORD = 0xa90c7bfd,                 /* stp x29, x30, [sp, #192] */
    GIVES_UP_ROOM = 0x910343ff,                /* add sp, sp, #208 */
    LOADS_TRACE_CODE = 0xf9402f9b,             /* ldr x27, [x28, #mcode] */
    FINDS_EXIT_SP = 0x910803e2,                /* add x2, sp, #512 */
    STARTS_MODULO = 0x4a010003,                /* eor w3, w0, w1 */
    SAVES_LINK = 0xf90003fe,                   /* str x30, [sp] */
    /* These address the global state, in x22. */
    LOADS_X0 = 0xf94002c0, STORES_X19 = 0xf90002d3, STORES_WORD = 0xb90002c0;

struct code_pattern lua_code_mark(const struct lua_layout *layout)
{
    /* mov x23, x0; ldr x22, [x23, #glref]; mov x19, x1 */
    static const struct code_pattern resumes =
        CODE_PATTERN("\xf7\x03\x00\xaa\xf6\x0a\x40\xf9\xf3\x03\x01\xaa");
    return layout->reference_bytes == sizeof(uint64_t) ? resumes : (struct code_pattern){ 0 };
}

/* 0 outside the interpreter. */
static uint32_t word_at(const struct lua_vm *vm, uint64_t pc)
{
    struct cursor in = lua_code_of(vm);
    cursor_seek(&in, pc - vm->interpreter.start);
    return cursor_u32(&in);
}

/* The end of the interpreter if there is none. */
static uint64_t find_word(const struct lua_vm *vm, uint64_t from, uint32_t word)
{
    while (from < vm->interpreter.end && word_at(vm, from) != word)
        from += WORD;
    return from;
}

/* The offset that such a load or store near `pc` has, or 0. */
static uint32_t offset_near(const struct lua_vm *vm, uint64_t pc, uint32_t form, uint32_t ignored)
{
    for (int i = -NEARBY_INSTRUCTIONS; i <= NEARBY_INSTRUCTIONS; i++) {
        uint32_t word = word_at(vm, pc + (int64_t)i * WORD);
        if ((word & 0xffc003ff & ~ignored) == form)
            return (word >> 10 & 0xfff) << (word >> 30);
    }
    return 0;
}

bool lua_code_read(const struct runtime_target *target, struct lua_vm *vm)
{
    (void)target;
    uint64_t start = vm->interpreter.start;
    vm->string_text = vm->layout->string_text;
    /* Until 2021 the C frame had another form. */
    if (word_at(vm, find_word(vm, start, MAKES_ROOM) + WORD) != SAVES_RECORD)
        return false;
    vm->subroutines.start = find_word(vm, start, STARTS_MODULO);
    vm->subroutines.end = find_word(vm, vm->subroutines.start, MAKES_ROOM);
    uint64_t entry = find_word(vm, start, LOADS_TRACE_CODE);
    if (entry == vm->interpreter.end)
        return true;
    vm->traces = offset_near(vm, entry, LOADS_X0, 0);
    vm->vmstate = offset_near(vm, entry, STORES_WORD, 31);
    vm->trace_running = vm->jit_base = offset_near(vm, entry, STORES_X19, 0);
    uint32_t sets_state = word_at(vm, find_word(vm, start, FINDS_EXIT_SP) + WORD); /* movn w3 */
    vm->exit_state = ~(sets_state >> 5 & 0xffff);
    return vm->traces && vm->vmstate && vm->jit_base && (sets_state & 0xffe0001f) == 0x12800003;
}

static struct unwind_rule rule_with_record(void)
{
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = REGISTER_SP,
                                .frame_offset = C_FRAME_BYTES };
    rule_save(&rule, REGISTER_PC, -8);
    rule_save(&rule, REGISTER_FP, -16);
    return rule;
}

struct unwind_rule lua_code_frame_rule(void)
{
    struct unwind_rule rule = rule_with_record();
    for (int number = 19; number <= ARM64_X28; number++)
        rule_save(&rule, number, -24 - 8 * (number - 19));
    return rule;
}

enum lua_edge lua_code_edge(const struct lua_vm *vm, const struct walk *walk,
                            struct unwind_rule *rule)
{
    uint64_t pc = walk_pc(walk);
    if (walk->arrival == ARRIVAL_RETURN || !lua_vm_interprets_at(vm, pc))
        return EDGE_NONE;
    *rule = (struct unwind_rule){ .kind = RULE_OFFSETS,
                                  .frame_register = REGISTER_SP,
                                  .link_register = ARM64_LR };
    if (address_range_has(vm->subroutines, pc))
        return EDGE_SUBROUTINE;
    if (word_at(vm, pc) == MAKES_ROOM || word_at(vm, pc - WORD) == GIVES_UP_ROOM)
        return EDGE_PARTIAL_FRAME;
    rule->frame_offset = C_FRAME_BYTES;
    if (word_at(vm, pc) == SAVES_RECORD || word_at(vm, pc) == GIVES_UP_ROOM)
        return EDGE_PARTIAL_FRAME;
    *rule = rule_with_record();
    for (uint64_t done = 2; done < SAVING_INSTRUCTIONS; done++)
        if (word_at(vm, pc - done * WORD) == MAKES_ROOM)
            return EDGE_PARTIAL_FRAME;
    return EDGE_NONE;
}

/* A trace ends with the stub that it exits by: str x30, [sp]; bl; mov w0, #NUMBER */
uint32_t lua_code_next_trace_number(struct remote *memory, uint64_t *address)
{
    uint64_t at = *address & -WORD;
    *address = at + WORD;
    return remote_u32(memory, at) == SAVES_LINK ? remote_u32(memory, at + 2ULL * WORD) >> 5 & 0xffff
                                                : 0;
}
