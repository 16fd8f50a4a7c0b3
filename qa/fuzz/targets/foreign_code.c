/* The reader of arm64 code. It only computes, so it is compiled into this file to be fuzzed on
 * x86-64: with arm64's registers, under other names, and with the input for its image. */
#include "fuzz/harness/fuzz.h"

#include "base/map.h"

#include <elfutils/libdw.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* The system's headers have been read for the real machine. */
#undef __x86_64__
#define __aarch64__ 1
#define __asm__(...)

#define code_copy_infer_rule arm64_copy_infer_rule
#define code_correct_rule arm64_correct_rule
#define code_follows_call arm64_follows_call
#define code_go_rule arm64_go_rule
#define code_infer_rule arm64_infer_rule
#define code_largest_branch_target arm64_largest_branch_target
#define code_returns_from_signal arm64_returns_from_signal
#define image_bytes_at input_bytes_at
#define image_elf input_elf
#define image_function_bounds input_function_bounds

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "unwind/code/arm64_code.c"
#include "unwind/code/arm64_instruction.c"
#include "unwind/code/arm64_path.c"
/* NOLINTEND(bugprone-suspicious-include) */

enum {
    CODE_START = 0x400000
};

struct image {
    struct code_copy code;
};

struct cursor image_bytes_at(struct image *image, uint64_t address)
{
    return code_copy_at(&image->code, address);
}

Elf *image_elf(struct image *image)
{
    return NULL;
}

/* A function for every 64 bytes. */
bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
    *start = address & -64;
    *end = *start + 64;
    return address - CODE_START < image->code.size;
}

static bool infer_arm64(struct cursor input)
{
    struct image image = { { CODE_START, input.data, input.size } };
    bool inferred = false;
    for (uint64_t at = CODE_START; at < CODE_START + MIN(input.size, 48);
         at += 3 * INSTRUCTION_BYTES) {
        struct unwind_rule rule = { .kind = RULE_FRAME_POINTER };
        code_returns_from_signal(&image, at, true);
        code_infer_rule(&image, at, code_follows_call(&image, at), &rule);
        if (rule.kind == RULE_OFFSETS)
            code_correct_rule(&image, at, CODE_START, CODE_START + input.size, &rule);
        inferred |= rule.kind == RULE_OFFSETS;
        HOLDS(rule.saved_count <= RULE_MAX_SAVED && rule.frame_register < REGISTER_COUNT);
        for (unsigned i = 0; i < rule.saved_count; i++)
            HOLDS(rule.saved_register[i] < REGISTER_COUNT);
    }
    uint64_t start, end;
    code_largest_branch_target(&image, CODE_START, input.size, BRANCH_CALL, &start, &end);
    return inferred;
}

static void seed_arm64(char **arguments)
{
    /* stp x29, x30, [sp, -32]!; mov x29, sp; str x19, [sp, 16]; sub sp, sp, 16; bl; cbz x0, over
     * an svc; add sp, sp, 16; ldr x19, [sp, 16]; ldp x29, x30, [sp], 32; ret */
    static const uint32_t code[] = { 0xa9be7bfd, 0x910003fd, 0xf9000bf3, 0xd10043ff,
                                     0x94000010, 0xb4000040, 0xd4000001, 0x910043ff,
                                     0xf9400bf3, 0xa8c27bfd, 0xd65f03c0 };
    fuzz_seed(code, sizeof(code));
}

FUZZ_TARGET(arm64_code, infer_arm64, seed_arm64)
