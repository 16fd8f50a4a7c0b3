#include "unwind/code/arm64_instruction.h"

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = 1LL << (count - 1);
    return (bits(word, lowest, count) ^ sign) - sign;
}

/* For the fields in which 31 is the zero register, rather than the stack pointer. */
static int general(uint32_t word, unsigned lowest)
{
    return bits(word, lowest, 5) == ARM64_SP ? NO_REGISTER : (int)bits(word, lowest, 5);
}

static uint32_t bit_of(int number)
{
    return number == NO_REGISTER ? 0 : 1U << number;
}

static void decode_control(uint32_t word, struct instruction *out)
{
    if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
        out->operation = word >> 31 ? OPERATION_CALL : OPERATION_JUMP;
        out->amount = signed_bits(word, 0, 26) * INSTRUCTION_BYTES;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        bool tests_bit = (word & 0x7e000000) == 0x36000000; /* TBZ; else B.cond or CBZ */
        out->operation = OPERATION_JUMP_IF;
        out->amount = signed_bits(word, 5, tests_bit ? 14 : 19) * INSTRUCTION_BYTES;
    } else if ((word & 0xfe000000) == 0xd6000000) { /* BR, BLR, RET, also with authentication */
        static const enum operation by_code[] = { OPERATION_JUMP_BY_REGISTER, OPERATION_CALL,
                                                  OPERATION_RETURN, OPERATION_TRAP };
        out->operation = by_code[bits(word, 21, 2)];
        out->source = general(word, 5) == NO_REGISTER ? ARM64_LR : general(word, 5);
    } else if ((word & 0xff000000) == 0xd4000000) { /* SVC; else BRK and the like */
        out->operation = (word & 0xffe0001f) == 0xd4000001 ? OPERATION_SYSTEM_CALL : OPERATION_TRAP;
    } else if ((word & 0xffe00000) == 0xd5200000) { /* MRS */
        out->writes = bit_of(general(word, 0));
    }
}

/* `mode` is how a pair is indexed: 1 after, 3 before, or else not at all. */
static void set_transfer(uint32_t word, bool loads, int64_t offset, unsigned mode,
                         struct instruction *out)
{
    out->operation = loads ? OPERATION_LOAD : OPERATION_STORE;
    out->source = (int)bits(word, 5, 5);
    out->amount = mode == 1 ? 0 : offset;
    out->advance = mode & 1 ? offset : 0;
}

static void decode_transfer(uint32_t word, struct instruction *out)
{
    bool vector = bits(word, 26, 1);
    unsigned size = bits(word, 30, 2);
    if ((word & 0x3a000000) == 0x28000000) { /* LDP, STP */
        int64_t scale = vector ? 4 << size : size == 2 ? 8 : 4;
        set_transfer(word, bits(word, 22, 1), signed_bits(word, 15, 7) * scale, bits(word, 23, 2),
                     out);
        if (!vector && out->operation == OPERATION_LOAD)
            out->writes = bit_of(general(word, 0)) | bit_of(general(word, 10));
        if (!vector && size == 2) {
            out->target[0] = general(word, 0);
            out->target[1] = general(word, 10);
        }
        return;
    }
    bool scaled = (word & 0x3b000000) == 0x39000000, unscaled = (word & 0x3b200000) == 0x38000000;
    bool by_register = (word & 0x3b200c00) == 0x38200800;
    bool stores = (scaled || unscaled || by_register) && !bits(word, 22, 2);
    bool prefetches = (scaled || unscaled || by_register) && size == 3 && bits(word, 22, 2) == 2;
    if (!vector && !stores && !prefetches)
        out->writes = bit_of(general(word, 0));
    if (!scaled && !unscaled)
        return;
    set_transfer(word, bits(word, 22, 1),
                 scaled ? (int64_t)bits(word, 10, 12) << size : signed_bits(word, 12, 9),
                 scaled ? 0 : bits(word, 10, 2), out);
    if (!vector && size == 3 && !prefetches)
        out->target[0] = general(word, 0);
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
    int sign = bits(word, 30, 1) ? -1 : 1;
    bool is_64_bit_add = (word & 0xbf800000) == 0x91000000; /* ADD, SUB (immediate) */
    /* ADD, SUB (extended register, not shifted), as for a large frame */
    bool adds_register = (word & 0xbfe0fc00) == 0x8b206000;
    /* AND (immediate), as when the stack is aligned */
    bool masks = (word & 0xff800000) == 0x92000000;
    if (is_64_bit_add || adds_register) {
        out->operation = adds_register ? OPERATION_ADD_BOTH : OPERATION_ADD;
        out->target[0] = (int)bits(word, 0, 5);
        out->source = (int)bits(word, 5, 5);
        out->index = general(word, 16);
        out->amount =
            sign * (adds_register ? 1 : (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1));
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && general(word, 16) != NO_REGISTER) { /* MOV */
        out->operation = OPERATION_ADD;
        out->target[0] = general(word, 0);
        out->source = general(word, 16);
    } else if ((word & 0x7fc00000) == 0x52800000) { /* MOVZ, of up to 32 bits */
        out->operation = OPERATION_CONSTANT;
        out->target[0] = general(word, 0);
        out->amount = (int64_t)bits(word, 5, 16) << 16 * bits(word, 21, 1);
    } else if ((word & 0x3fe00000) != 0x3a400000) { /* but CCMP has flags in that field */
        bool may_write_sp = masks || (word & 0xbfe00000) == 0x8b200000;
        out->writes = may_write_sp ? 1U << bits(word, 0, 5) : bit_of(general(word, 0));
    }
}

static void decode(uint32_t word, struct instruction *out)
{
    *out = (struct instruction){ .target = { NO_REGISTER, NO_REGISTER } };
    bool adds_vector_lengths = (word & 0xffa0f800) == 0x04205000; /* ADDVL, ADDPL */
    bool moves_from_vector = (word & 0x7f37fc00) == 0x1e260000;   /* FMOV */
    if (word >> 16 == 0)                                          /* UDF */
        out->operation = OPERATION_TRAP;
    else if (bits(word, 26, 3) == 5)
        decode_control(word, out);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_transfer(word, out);
    else if (bits(word, 26, 3) == 4 || bits(word, 25, 3) == 5)
        decode_arithmetic(word, out);
    else if (adds_vector_lengths || moves_from_vector)
        out->writes = adds_vector_lengths ? 1U << bits(word, 0, 5) : bit_of(general(word, 0));
}

bool instruction_in(const struct code_copy *copy, uint64_t address, struct instruction *out)
{
    struct cursor code = code_copy_at(copy, address);
    decode(cursor_u32(&code), out);
    return !code.overrun && address % INSTRUCTION_BYTES == 0;
}

bool instruction_at(struct image *image, uint64_t address, struct instruction *out)
{
    struct cursor code = image_bytes_at(image, address);
    decode(cursor_u32(&code), out);
    return !code.overrun && address % INSTRUCTION_BYTES == 0;
}
