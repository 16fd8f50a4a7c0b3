/* A thread's registers, indexed by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include "arch/x86_64.h"
#else
#error "only x86-64 is supported"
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
