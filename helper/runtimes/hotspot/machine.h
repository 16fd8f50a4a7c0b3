/* The frames and the machine code that HotSpot makes. Each architecture has its own. */
#pragma once

#include "runtimes/remote.h"
#include "unwind/code/code.h"

enum {
    /* An interpreted frame, in words from its frame pointer. */
    SLOT_RETURN_ADDRESS = 1,
    SLOT_LINK = 0,
    SLOT_CALLER_SP = -1,
    SLOT_METHOD = -3,

    /* While a method is being entered. */
    REGISTER_METHOD = BY_ARCHITECTURE(X86_RBX, 12),
    REGISTER_POPPED_RETURN = BY_ARCHITECTURE(X86_RAX, ARM64_LR),
    /* Once it runs. */
    REGISTER_BYTECODE = BY_ARCHITECTURE(X86_R13, 22),
};

/* For the frame in which native code calls Java code. */
extern const struct unwind_rule call_stub_rule;

/* For a frame of that size, counting the return address. */
struct unwind_rule fixed_frame_rule(uint32_t bytes);

/* For code that has just been called. */
struct unwind_rule frameless_rule(void);

/* For a compiled frame that has been built from `entry` up to `pc`. */
bool prologue_rule(const struct code_copy *code, uint64_t entry, uint64_t pc,
                   struct unwind_rule *rule);

/* Whether a call ends at `pc`. *callee is where it went, or 0 if the code does not say. */
bool call_before(struct remote *memory, uint64_t pc, uint64_t *callee);

/* Where control may go from one instruction. */
struct onward {
    uint64_t next;
    uint64_t destination; /* of a direct jump; else 0 */
    bool goes_on;         /* to `next` */
    bool may_poll;        /* it looks like a check for a safepoint */
};

bool instruction_onward(const struct code_copy *code, uint64_t pc, struct onward *out);

/* Where a codelet's frame pointer becomes that of the method being entered; 0 if it never does. */
uint64_t interpreter_frame_start(const struct code_copy *codelet);

/* Whether the adapter at `pc` has yet to put its caller's stack pointer in that register, and if so
 * how much it has pushed. Only arm64 can tell. */
bool adapter_is_starting(const struct code_copy *code, uint64_t pc, unsigned caller_sp_register,
                         uint32_t *pushed_bytes);

/* Where an interpreted method that has given up its frame keeps its way back. */
struct way_back {
    uint8_t sp_register;
    uint8_t pc_register; /* REGISTER_SP for the top of the stack: on arm64, a frame's record */
};

/* False unless `pc` is in the last instructions of such a method. */
bool interpreter_way_back(const struct code_copy *codelet, uint64_t pc, struct way_back *out);
