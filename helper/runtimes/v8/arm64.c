#include "runtimes/v8/machine.h"
#include "unwind/code/arm64_instruction.h"

enum {
    MAX_FOLLOWED = 400,
    /* mov x0 or the like; stp fp, lr; mov fp, sp */
    BASELINE_FRAME_START = 8,
};

static const struct v8_frame_state framed = { V8_FRAMED, 0 },
                                   frameless = { V8_RETURN_IN_REGISTER, ARM64_LR },
                                   unknown = { V8_RETURN_UNKNOWN, 0 };

struct v8_frame_state v8_baseline_state_at(uint64_t offset)
{
    return offset < BASELINE_FRAME_START ? frameless : framed;
}

static bool writes(const struct instruction *instruction, int number)
{
    return instruction->writes >> number & 1 ||
           (instruction->operation != OPERATION_STORE && instruction->target[0] == number);
}

/* A switch adds a shifted index to the address of the table of jumps that follows. */
static bool is_switch(const struct code_copy *code, uint64_t jump)
{
    struct cursor before = code_copy_at(code, jump - INSTRUCTION_BYTES);
    uint32_t word = cursor_u32(&before);
    return (word & 0xff00f800) == 0x8b000800 || (word & 0xff201800) == 0x8b200800;
}

/* A branch is passed the first time and taken the second, which leaves any loop. */
static bool was_passed(uint64_t *branches, size_t *count, uint64_t address)
{
    for (size_t i = 0; i < *count; i++)
        if (branches[i] == address)
            return true;
    branches[(*count)++] = address;
    return false;
}

/* Without a frame, the return address stays in the link register until the frame pointer is set,
 * and is back there as soon as that is reloaded. */
struct v8_frame_state v8_frame_state_at(const struct code_copy *code, uint64_t address)
{
    uint64_t branches[MAX_FOLLOWED];
    size_t branch_count = 0;
    struct v8_frame_state without_frame = frameless;
    struct instruction next;
    for (int i = 0; i < MAX_FOLLOWED && instruction_in(code, address, &next); i++) {
        if (next.operation == OPERATION_CALL || next.operation == OPERATION_TRAP)
            return framed;
        if (writes(&next, ARM64_FP))
            return next.operation == OPERATION_ADD && next.source == ARM64_SP ? without_frame
                                                                              : framed;
        /* It is also a scratch register, and is pushed around calls that need no frame. */
        if (writes(&next, ARM64_LR))
            without_frame = unknown;
        bool jumps =
            next.operation == OPERATION_JUMP ||
            (next.operation == OPERATION_JUMP_IF && was_passed(branches, &branch_count, address));
        if (next.operation == OPERATION_RETURN ||
            (next.operation == OPERATION_JUMP_BY_REGISTER && !is_switch(code, address)))
            return without_frame;
        address += jumps ? next.amount : INSTRUCTION_BYTES;
        if (jumps && address - code->start >= code->size)
            return without_frame;
    }
    return framed;
}
