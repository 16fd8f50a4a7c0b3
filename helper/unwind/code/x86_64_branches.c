#include "unwind/code/code.h"

#include <Zydis/Zydis.h>
#include <sys/param.h>

enum {
    MAX_SCANNED_BYTES = 1 << 20
};

bool code_largest_branch_target(struct image *image, uint64_t address, uint64_t size,
                                enum branch_kind kind, uint64_t *start, uint64_t *end)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    struct cursor code = image_bytes_at(image, address);
    size = MIN(MIN(size, code.size), MAX_SCANNED_BYTES);
    *start = *end = 0;
    ZydisDecodedInstruction is;
    for (size_t at = 0; at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                         &decoder, NULL, code.data + at, size - at, &is));
         at += is.length) {
        uint64_t target = address + at + is.length + is.raw.imm[0].value.s, from, to;
        if (is.raw.imm[0].is_relative && target - address >= size &&
            (is.mnemonic == ZYDIS_MNEMONIC_CALL) == (kind == BRANCH_CALL) &&
            image_function_bounds(image, target, &from, &to) && to - from > *end - *start &&
            (kind == BRANCH_JUMP || target == from /* and not one of the PLT's stubs */)) {
            *start = from;
            *end = to;
        }
    }
    return *end > *start;
}
