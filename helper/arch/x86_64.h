/* What the collector knows of x86-64's registers. Include arch/registers.h instead. */
#pragma once

#include <stdint.h>

/* The psABI's DWARF numbers. */
enum {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RIP,
    REGISTER_COUNT,

    REGISTER_PC = X86_RIP,
    REGISTER_SP = X86_RSP,
    REGISTER_FP = X86_RBP,
    REGISTER_RETURN = X86_RIP,
    REGISTER_GOROUTINE = X86_R14,
};

#define BY_ARCHITECTURE(x86_64, arm64) (x86_64)
#define HAS_LINK_REGISTER 0

/* Those that a callee must preserve. */
#define REGISTERS_PRESERVED                                                                        \
    (1ULL << X86_RBX | 1ULL << X86_RBP | 1ULL << X86_R12 | 1ULL << X86_R13 | 1ULL << X86_R14 |     \
     1ULL << X86_R15)
#define REGISTERS_PRESERVED_COUNT 6

/* The kernel puts a process's first stack above this. */
#define FIRST_STACK_LOWEST_ADDRESS 0x7ff000000000ULL

/* For sample_regs_user: AX to IP, and R8 to R15 (asm/perf_regs.h). */
#define REGISTERS_SAMPLED 0xff01ffULL

/* The order in which a sample then holds them. */
static const uint8_t registers_in_sample[REGISTER_COUNT] = {
    X86_RAX, X86_RBX, X86_RCX, X86_RDX, X86_RSI, X86_RDI, X86_RBP, X86_RSP, X86_RIP,
    X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
};

/* A system call's arguments, in order. */
static const uint8_t registers_in_system_call[] = { X86_RDI, X86_RSI, X86_RDX,
                                                    X86_R10, X86_R8,  X86_R9 };

/* The order of the kernel's struct sigcontext, which starts this far above the stack pointer of
 * the code that calls rt_sigreturn. */
enum {
    SIGNAL_CONTEXT_OFFSET = 40
};
static const uint8_t registers_in_signal_context[REGISTER_COUNT] = {
    X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_RDI,
    X86_RSI, X86_RBP, X86_RBX, X86_RDX, X86_RAX, X86_RCX, X86_RSP, X86_RIP,
};

static inline uint64_t return_address_plain(uint64_t address)
{
    return address;
}
