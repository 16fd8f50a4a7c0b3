/* What the registers and the stack hold along one way through arm64 code, in terms of the registers
 * where it began. */
#pragma once

#include "unwind/code/arm64_instruction.h"
#include "unwind/code/value.h"
#include "unwind/rule.h"

struct path {
    uint64_t address;
    struct value now[REGISTER_COUNT];
    /* Where this path itself first stored each register on the stack, and what that held. */
    struct value stored_at[REGISTER_COUNT], stored[REGISTER_COUNT];
};

struct path path_from(uint64_t address);

/* What a call does to the registers. */
void path_call(struct path *path);

/* Moves on to the next instruction, taking no jump. */
void path_execute(struct path *path, const struct instruction *instruction);

/* The rule for where the path began, given that it now returns through register `link`. */
bool path_rule_at_start(const struct path *path, int link, struct unwind_rule *rule);

/* The rule for where the path is, given that it began where its function does. */
bool path_rule_at_end(const struct path *path, struct unwind_rule *rule);
