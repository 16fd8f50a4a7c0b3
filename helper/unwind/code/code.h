/* What an image's machine code says about its frames, for code without unwind tables: musl,
 * hand-written assembly, the start-up files. Addresses are as linked. */
#pragma once

#include "symbols/image.h"
#include "unwind/code/code_copy.h"
#include "unwind/rule.h"

/* Whether this is where a signal handler returns to. `in_kernel` if it may be just past a system
 * call. */
bool code_returns_from_signal(struct image *image, uint64_t address, bool in_kernel);

/* Whether a call instruction ends here, as it must before a return address. */
bool code_follows_call(struct image *image, uint64_t address);

/* Follows the code to where it returns or, if it never does, from where its function begins.
 * Leaves *rule alone if neither settles the frame's layout. */
void code_infer_rule(struct image *image, uint64_t address, bool is_return_address,
                     struct unwind_rule *rule);

/* Mends a rule of the kind RULE_OFFSETS, which a table gives from `start` to `end`, for a thread
 * that was interrupted at an address where some compilers' tables are wrong. */
void code_correct_rule(struct image *image, uint64_t address, uint64_t start, uint64_t end,
                       struct unwind_rule *rule);

/* Fills in the offsets for a frame of Go, whose size is from its pclntab. */
void code_go_rule(uint32_t frame_bytes, struct unwind_rule *rule);

/* Follows up to `limit` instructions to where the code returns. False if it finds no such place. */
bool code_copy_infer_rule(const struct code_copy *copy, uint64_t address, bool is_return_address,
                          size_t limit, struct unwind_rule *rule);

/* The least that the function which begins at `start` has between its stack pointer and its frame
 * pointer, once its prologue has run. */
uint64_t code_frame_extent(struct image *image, uint64_t start);

/* Whether the call before a return address is a direct one, and not of the function at `start`. */
bool code_calls_another(struct image *image, uint64_t return_address, uint64_t start);

enum branch_kind {
    BRANCH_JUMP,
    BRANCH_CALL,
};

/* The bounds of the largest other function that the `size` bytes of code at `address` branch to
 * directly. False if there is none. */
bool code_largest_branch_target(struct image *image, uint64_t address, uint64_t size,
                                enum branch_kind kind, uint64_t *start, uint64_t *end);
