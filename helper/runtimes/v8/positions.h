/* V8's tables from an offset in code to a position in a script. */
#pragma once

#include "runtimes/v8/heap.h"

struct v8_position {
    int32_t in_script; /* negative if unknown */
    int32_t inlining;  /* an index into the code's list of them, or negative for its own function */
};

struct v8_position v8_position_unpack(uint64_t packed);

/* `table` is a byte array, of optimised code or of bytecode. */
struct v8_position v8_position_at(const struct v8_heap *heap, uint64_t table, uint64_t offset);

/* Negative if unknown. */
int32_t v8_position_in_bytecode(const struct v8_heap *heap, uint64_t bytecode, uint64_t offset);

/* Likewise for an offset in the instructions of a baseline Code. For `sizes` see embedded.h. */
int32_t v8_position_in_baseline(const struct v8_heap *heap, struct cursor sizes, uint64_t code,
                                uint64_t offset);
