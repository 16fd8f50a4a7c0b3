/* What the collector knows of arm64's registers. Include arch/registers.h instead. */
#pragma once

#include <stdint.h>

/* The DWARF numbers of AADWARF64: x0 to x30 are 0 to 30. */
enum {
    ARM64_X8 = 8,
    ARM64_X16 = 16,
    ARM64_X17 = 17,
    ARM64_X28 = 28,
    ARM64_FP = 29,
    ARM64_LR = 30,
    ARM64_SP = 31,
    ARM64_PC = 32,
    REGISTER_COUNT,

    REGISTER_PC = ARM64_PC,
    REGISTER_SP = ARM64_SP,
    REGISTER_FP = ARM64_FP,
    REGISTER_RETURN = ARM64_LR,
    REGISTER_GOROUTINE = ARM64_X28,
};

#define BY_ARCHITECTURE(x86_64, arm64) (arm64)
#define HAS_LINK_REGISTER 1

/* Those that a callee must preserve: x19 to x29. */
#define REGISTERS_PRESERVED 0x3ff80000ULL
#define REGISTERS_PRESERVED_COUNT 11

/* With the usual 48 bits of address, the kernel puts a process's first stack above this. */
#define FIRST_STACK_LOWEST_ADDRESS 0xffffbf000000ULL

/* For sample_regs_user: all of them (asm/perf_regs.h). */
#define REGISTERS_SAMPLED ((1ULL << REGISTER_COUNT) - 1)

/* The order in which a sample then holds them. */
static const uint8_t registers_in_sample[REGISTER_COUNT] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

/* A system call's arguments, in order. */
static const uint8_t registers_in_system_call[] = { 0, 1, 2, 3, 4, 5 };

/* The kernel's struct sigcontext has the same order. They start this far above the stack pointer of
 * the code that calls rt_sigreturn: past siginfo, the head of ucontext, and the fault's address. */
enum {
    SIGNAL_CONTEXT_OFFSET = 128 + 176 + 8
};
#define registers_in_signal_context registers_in_sample

/* Pointer authentication signs a return address in its unused top bits. Which those are depends on
 * the kernel, so the processor is asked. XPACLRI leaves an unsigned address alone, and is a no-op
 * where there is no such feature. Whether a frame is signed therefore need not be known. */
static inline uint64_t return_address_plain(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}
