/* Where one instruction leads, for finding all the ways out of a function. */
#pragma once

#include "symbols/image.h"

enum flow_kind {
    FLOW_ON, /* to the next instruction, as a call does too */
    FLOW_PADDING,
    FLOW_JUMP,
    FLOW_JUMP_IF,
    FLOW_COMPUTED, /* by a register or a pointer: a tail call, or a switch's table */
    FLOW_SWITCH,   /* surely the latter */
    FLOW_RETURN,
    FLOW_TRAP,
};

struct flow {
    enum flow_kind kind;
    unsigned bytes;
    uint64_t target; /* of a jump */
    uint64_t data;   /* an address that it names relative to its own, or 0 */
    bool adds;       /* two registers, as comes last before the jump by a switch's table */
    bool emulated;   /* by the kernel when it is probed, rather than single-stepped */
};

/* False if the bytes there are nothing that a compiler would have written. */
bool flow_at(struct image *image, uint64_t address, struct flow *out);

/* A function that does nothing, for measuring a probe's cost. It ends with its return. */
struct flow_stub {
    const char *code;
    size_t bytes, return_at;
};

/* By whether the first instruction is emulated. */
extern const struct flow_stub flow_stubs[2];
