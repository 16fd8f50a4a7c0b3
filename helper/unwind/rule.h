/* How to get from the registers at one address to those of its caller. A rule is worked out once
 * for each address, and then applied to every sample that passes there. */
#pragma once

#include "arch/registers.h"
#include "unwind/stack.h"

#include <elfutils/libdw.h>

enum rule_kind {
    RULE_FRAME_POINTER, /* nothing better is known */
    RULE_OFFSETS,       /* the usual case: the fields below say it all */
    RULE_DWARF,         /* needs expressions: `frame` says it all */
    RULE_SIGNAL_RETURN, /* the kernel's saved context lies on the stack */
    RULE_ROOT,          /* nothing calls this */
    RULE_DEAD_END,      /* it has a caller, but not on this stack */
};

enum {
    RULE_MAX_SAVED = REGISTERS_PRESERVED_COUNT + 1
};

struct unwind_rule {
    uint8_t kind;
    bool is_signal_frame; /* its caller was interrupted rather than making a call */
    bool inferred;        /* from the code, not from unwind tables: check where it leads */
    uint8_t frame_register;
    int32_t frame_offset;  /* the caller's stack pointer is that register plus this */
    uint8_t link_register; /* that still holds the return address; 0 if the pc is among the saved */
    uint8_t saved_count;
    uint8_t saved_register[RULE_MAX_SAVED];
    int32_t saved_offset[RULE_MAX_SAVED]; /* from the caller's stack pointer */
    Dwarf_Frame *frame;                   /* owned */
};

static inline void rule_save(struct unwind_rule *rule, unsigned number, int32_t offset)
{
    rule->saved_register[rule->saved_count] = number;
    rule->saved_offset[rule->saved_count++] = offset;
}

enum step {
    STEP_MOVED, /* the registers are now the caller's */
    STEP_ROOT,
    STEP_STUCK,
};

/* Leaves the registers alone unless it returns STEP_MOVED. */
enum step rule_apply(const struct unwind_rule *rule, struct registers *registers,
                     struct stack *stack);
