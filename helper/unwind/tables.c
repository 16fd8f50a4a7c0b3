#include "unwind/tables.h"

#include "arch/code.h"

#include <dwarf.h>

void unwind_tables_release(struct unwind_tables *tables)
{
    if (tables->eh_frame)
        dwarf_cfi_end(tables->eh_frame);
}

static bool fits_32_bits(uint64_t offset)
{
    return (int64_t)offset == (int32_t)offset;
}

/* False if the register is recovered other than from a fixed slot of the frame. */
static bool add_saved_slot(Dwarf_Frame *frame, unsigned number, struct unwind_rule *rule)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, space, &operations, &count) != 0)
        return false;
    if (number == REGISTER_SP)
        return !count || (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                          operations[1].atom == DW_OP_stack_value);
    /* libdw tells "undefined" from "same value" by the pointer. A preserved register that the
     * table does not mention may come out as either, so only the return address is believed. */
    if (!count && number == REGISTER_PC)
        rule->kind = operations ? RULE_ROOT : RULE_DEAD_END;
    if (!count)
        return true;
    uint64_t offset = count == 2 ? operations[1].number : 0;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst) || !fits_32_bits(offset))
        return false;
    rule_save(rule, number, (int32_t)offset);
    return true;
}

static bool reduce_to_offsets(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    rule->kind = RULE_OFFSETS;
    Dwarf_Op *operations;
    size_t count;
    if (!add_saved_slot(frame, REGISTER_PC, rule))
        return false;
    if (rule->kind != RULE_OFFSETS)
        return true;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_bregx || operations->number >= REGISTER_COUNT ||
        !fits_32_bits(operations->number2))
        return false;
    rule->frame_register = operations->number;
    rule->frame_offset = (int32_t)operations->number2;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if ((REGISTERS_PRESERVED >> number & 1 || number == REGISTER_SP) &&
            !add_saved_slot(frame, number, rule))
            return false;
    return true;
}

static bool find_in_cfi(Dwarf_CFI *cfi, uint64_t address, struct unwind_rule *rule)
{
    AUTO(free) Dwarf_Frame *frame = NULL;
    bool is_signal_frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, NULL, &is_signal_frame) != REGISTER_PC)
        return false;
    if (is_signal_frame || !reduce_to_offsets(frame, rule))
        *rule = (struct unwind_rule){ .kind = RULE_DWARF,
                                      .is_signal_frame = is_signal_frame,
                                      .frame = take(&frame) };
    return true;
}

static bool find_in_go_table(struct image *image, uint64_t address, struct unwind_rule *rule)
{
    struct go_function function;
    if (!image_go_function(image, address, &function))
        return false;
    rule->kind = function.top_frame        ? RULE_ROOT
                 : function.switches_stack ? RULE_DEAD_END
                                           : RULE_OFFSETS;
    rule->frame_register = REGISTER_SP;
    rule->frame_offset = (int32_t)(function.frame_bytes + sizeof(uint64_t));
    rule_save(rule, REGISTER_PC, -8);
    /* A Go function that has a frame at all keeps its caller's frame pointer at the top of it. */
    if (function.frame_bytes)
        rule_save(rule, REGISTER_FP, -16);
    return true;
}

static bool find_in_tables(struct unwind_tables *tables, uint64_t address, struct unwind_rule *rule)
{
    if (!tables->eh_frame_tried)
        tables->eh_frame = dwarf_getcfi_elf(image_elf(tables->image));
    tables->eh_frame_tried = true;
    if (find_in_cfi(tables->eh_frame, address, rule) ||
        find_in_go_table(tables->image, address, rule))
        return true;
    if (!tables->debug_frame_tried && image_has_debug_frame(tables->image))
        tables->debug_frame = dwarf_getcfi(image_dwarf(tables->image));
    tables->debug_frame_tried = true;
    return find_in_cfi(tables->debug_frame, address, rule);
}

void unwind_tables_find(struct unwind_tables *tables, uint64_t address, enum arrival arrival,
                        struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
    /* The tables of musl and Go do not describe their signal trampolines. */
    if (code_returns_from_signal(tables->image, address)) {
        *rule = (struct unwind_rule){ .kind = RULE_SIGNAL_RETURN, .is_signal_frame = true };
        return;
    }
    if (find_in_tables(tables, address - (arrival == ARRIVAL_RETURN), rule) ||
        (arrival == ARRIVAL_IN_KERNEL && find_in_tables(tables, address - 1, rule)))
        return;
    code_infer_rule(tables->image, address, arrival == ARRIVAL_RETURN, rule);
    rule->inferred = true;
}
