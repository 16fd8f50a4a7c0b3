/* A thread's registers, indexed by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each of these defines the same names. REGISTER_RETURN is the column of unwind tables that holds
 * the return address: the pc's own, or, if HAS_LINK_REGISTER, that of the register which a call
 * sets. BY_ARCHITECTURE() chooses between two constants. */
#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/arm64.h"
#else
#error "only x86-64 and arm64 are supported"
#endif

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1ULL << number;
}
