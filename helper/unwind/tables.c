#include "unwind/tables.h"

#include "unwind/code/code.h"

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

/* False if the register is recovered other than from a fixed slot of the frame. `column` is the
 * table's number for it, which differs only for the pc. */
static bool add_saved_slot(Dwarf_Frame *frame, unsigned column, unsigned number,
                           struct unwind_rule *rule)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, column, space, &operations, &count) != 0)
        return false;
    if (number == REGISTER_SP)
        return !count || HAS_LINK_REGISTER ||
               (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                operations[1].atom == DW_OP_stack_value);
    uint64_t offset = count == 2 ? operations[1].number : 0;
    if (count && (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
                  (count == 2 && operations[1].atom != DW_OP_plus_uconst) || !fits_32_bits(offset)))
        return false;
    /* In .debug_frame, libdw 0.188 takes DW_CFA_AARCH64_negate_ra_state for SPARC's instruction of
     * the same number, which puts registers 16 to 31 in the caller's frame. They never are. */
    if (count && !(HAS_LINK_REGISTER && (int64_t)offset >= 0))
        rule_save(rule, number, (int32_t)offset);
    /* libdw tells "undefined" from "same value" by the pointer. A preserved register that the
     * table does not mention may come out as either, so only the return address is believed. */
    else if (number == REGISTER_PC && !count && operations && column == REGISTER_RETURN)
        rule->kind = RULE_ROOT;
    else if (number == REGISTER_PC && HAS_LINK_REGISTER && column)
        rule->link_register = column;
    else if (number == REGISTER_PC)
        rule->kind = RULE_DEAD_END;
    return true;
}

static bool reduce_to_offsets(Dwarf_Frame *frame, unsigned return_column, struct unwind_rule *rule)
{
    rule->kind = RULE_OFFSETS;
    Dwarf_Op *operations;
    size_t count;
    if (!add_saved_slot(frame, return_column, REGISTER_PC, rule))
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
            !add_saved_slot(frame, number, number, rule))
            return false;
    return true;
}

/* `interrupted` if the thread is about to execute the address. */
static bool find_in_cfi(struct image *image, Dwarf_CFI *cfi, uint64_t address, bool interrupted,
                        struct unwind_rule *rule)
{
    AUTO(free) Dwarf_Frame *frame = NULL;
    bool is_signal_frame;
    Dwarf_Addr start, end;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    /* Hand-written code may move the return address out of the link register. */
    unsigned column = dwarf_frame_info(frame, &start, &end, &is_signal_frame);
    if (HAS_LINK_REGISTER ? column >= REGISTER_COUNT : column != REGISTER_RETURN)
        return false;
    if (is_signal_frame || !reduce_to_offsets(frame, column, rule))
        *rule = (struct unwind_rule){ .kind = RULE_DWARF,
                                      .is_signal_frame = is_signal_frame,
                                      .frame = take(&frame) };
    else if (interrupted && rule->kind == RULE_OFFSETS)
        code_correct_rule(image, address, start, end, rule);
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
    code_go_rule(function.frame_bytes, rule);
    return true;
}

static bool find_in_tables(struct unwind_tables *tables, uint64_t address, bool interrupted,
                           struct unwind_rule *rule)
{
    if (!tables->eh_frame_tried)
        tables->eh_frame = dwarf_getcfi_elf(image_elf(tables->image));
    tables->eh_frame_tried = true;
    if (find_in_cfi(tables->image, tables->eh_frame, address, interrupted, rule) ||
        find_in_go_table(tables->image, address, rule))
        return true;
    if (!tables->debug_frame_tried && image_has_debug_frame(tables->image))
        tables->debug_frame = dwarf_getcfi(image_dwarf(tables->image));
    tables->debug_frame_tried = true;
    return find_in_cfi(tables->image, tables->debug_frame, address, interrupted, rule);
}

void unwind_tables_find(struct unwind_tables *tables, uint64_t address, enum arrival arrival,
                        struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
    /* The tables of musl and Go do not describe their signal trampolines. */
    if (code_returns_from_signal(tables->image, address, arrival == ARRIVAL_IN_KERNEL)) {
        *rule = (struct unwind_rule){ .kind = RULE_SIGNAL_RETURN, .is_signal_frame = true };
        return;
    }
    if (find_in_tables(tables, address - (arrival == ARRIVAL_RETURN), arrival != ARRIVAL_RETURN,
                       rule) ||
        (arrival == ARRIVAL_IN_KERNEL && find_in_tables(tables, address - 1, false, rule)))
        return;
    code_infer_rule(tables->image, address, arrival == ARRIVAL_RETURN, rule);
    rule->inferred = true;
}
