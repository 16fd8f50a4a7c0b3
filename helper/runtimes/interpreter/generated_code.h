/* Leaving the frames of code that an interpreter generated, which have no unwind tables. They are
 * small, so their return address can be searched for. It is the upper word of an aligned pair. */
#pragma once

#include "runtimes/runtime.h"

enum {
    GENERATED_MAX_FRAME_BYTES = 512,
    GENERATED_SLOT_STRIDE = 16,
};

static inline bool generated_code_is_here(const struct walk *walk)
{
    return walk->mapping && !walk->mapping->module;
}

/* The lowest place where the current frame's return address can be. */
static inline uint64_t generated_code_first_slot(const struct walk *walk)
{
    return walk->registers.value[REGISTER_SP] | sizeof(uint64_t);
}

/* The word at `slot` if it is a return address into the runtime's own file, else 0. */
uint64_t generated_code_caller(const struct runtime_target *target, struct walk *walk,
                               uint64_t slot);

/* Moves to the caller whose return address is at `slot`. Its frame pointer is in the word below if
 * `saved`, or else where the current one points, if that is within this frame. */
enum step generated_code_leave(struct walk *walk, uint64_t slot, bool saved);
