#include "unwind/code/x86_64_instruction.h"

bool instruction_decode(struct cursor code, struct instruction *out)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size,
                                                            &out->is, out->operand));
}

int instruction_register_number(ZydisRegister part)
{
    static const int8_t by_encoding[] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                          X86_RSP, X86_RBP, X86_RSI, X86_RDI };
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return -1;
    int encoding = (int)whole - ZYDIS_REGISTER_RAX;
    return encoding < 8 ? by_encoding[encoding] : encoding;
}

int instruction_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
               ? instruction_register_number(operand->reg.value)
               : -1;
}
