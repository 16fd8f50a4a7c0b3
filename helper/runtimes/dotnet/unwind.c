#include "runtimes/dotnet/unwind.h"

#include <sys/param.h>

enum operation {
    PUSH = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME = 3,
    SAVE = 4,
    SAVE_FAR = 5,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    SET_FRAME_FAR = 11, /* CoreCLR's own */
};

enum {
    WORD_BYTES = 8,
    FRAME_OFFSET_UNIT = 16,
    IS_CHAINED = 4 << 3,
    MAX_EPILOGUE_BYTES = 48,
    MAX_FRAME_BYTES = 1 << 30,

    REX_B = 0x41,
    REX_W = 0x48,
    POP = 0x58,
    ADD_BYTE = 0x83,
    ADD_WORD = 0x81,
    TO_RSP = 0xc4,
    RETURN = 0xc3,
    JUMP = 0xe9,
    INDIRECT = 0xff,
    INDIRECT_JUMP = 4,
    JUMP_BY_RIP = 0x25,
};

/* DWARF's, by the numbers in instructions. */
static const uint8_t dwarf_numbers[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

/* A rule in the making: its offsets count from the stack pointer until finish(). */
static void note_saved(struct unwind_rule *rule, unsigned number, int64_t offset)
{
    if (REGISTERS_PRESERVED >> dwarf_numbers[number] & 1 &&
        rule->saved_count < RULE_MAX_SAVED - 1 && offset < MAX_FRAME_BYTES)
        rule_save(rule, dwarf_numbers[number], (int32_t)offset);
}

/* `below` is how far the frame's register lies above the stack pointer. */
static bool finish(struct unwind_rule *rule, int64_t return_address, int64_t below)
{
    if (return_address < 0 || return_address > MAX_FRAME_BYTES || below > MAX_FRAME_BYTES)
        return false;
    rule_save(rule, REGISTER_PC, (int32_t)return_address);
    for (size_t i = 0; i < rule->saved_count; i++)
        rule->saved_offset[i] -= (int32_t)return_address + WORD_BYTES;
    rule->frame_offset = (int32_t)(return_address + WORD_BYTES - below);
    return true;
}

static bool leaves(struct cursor *in, uint8_t first, const struct dotnet_code *code, uint64_t pc)
{
    if (first == JUMP) {
        int32_t distance = (int32_t)cursor_u32(in);
        return pc + in->offset + distance - code->start >= code->end - code->start;
    }
    /* A jump through a table has no REX.W. */
    if ((first & ~7) == REX_W)
        return cursor_u8(in) == INDIRECT && (cursor_u8(in) >> 3 & 7) == INDIRECT_JUMP;
    return first == RETURN || (first == INDIRECT && cursor_u8(in) == JUMP_BY_RIP);
}

static bool follow_epilogue(struct remote *memory, const struct dotnet_code *code, uint64_t pc,
                            struct unwind_rule *rule)
{
    uint8_t bytes[MAX_EPILOGUE_BYTES];
    size_t size = MIN(sizeof(bytes), code->end - pc);
    if (!remote_read(memory, pc, bytes, size))
        return false;
    struct cursor in = cursor_over(bytes, size);
    for (int64_t offset = 0; cursor_left(&in);) {
        uint8_t first = cursor_u8(&in);
        struct cursor rest = in;
        uint8_t second = cursor_u8(&rest);
        if ((first & ~7) == POP || (first == REX_B && (second & ~7) == POP)) {
            note_saved(rule, first == REX_B ? 8 + (cursor_u8(&in) & 7) : first & 7, offset);
            offset += WORD_BYTES;
        } else if (first == REX_W && (second == ADD_BYTE || second == ADD_WORD) &&
                   cursor_u8(&rest) == TO_RSP) {
            offset += second == ADD_BYTE ? (int8_t)cursor_u8(&rest) : (int32_t)cursor_u32(&rest);
            in = rest;
        } else {
            /* After a pop, any way out will do: the JIT pops nowhere else. */
            return (rule->saved_count || leaves(&in, first, code, pc)) && finish(rule, offset, 0);
        }
    }
    return false;
}

static bool undo_prologue(struct remote *memory, const struct dotnet_code *code, uint64_t pc,
                          struct unwind_rule *rule)
{
    struct {
        uint8_t version, prologue_bytes, slot_count, frame;
    } header;
    uint16_t slots[UINT8_MAX];
    if (!remote_read(memory, code->unwind_info, &header, sizeof(header)) ||
        header.version & IS_CHAINED ||
        !remote_read(memory, code->unwind_info + sizeof(header), slots,
                     header.slot_count * sizeof(*slots)))
        return false;
    struct cursor in = cursor_over(slots, header.slot_count * sizeof(*slots));
    int64_t offset = 0, below = 0;
    while (cursor_left(&in)) {
        bool done = cursor_u8(&in) <= pc - code->start;
        uint8_t both = cursor_u8(&in), operation = both & 0xf, detail = both >> 4;
        int64_t number = 0;
        if (operation == SAVE_FAR || operation == SAVE_VECTOR_FAR || operation == SET_FRAME_FAR ||
            (operation == ALLOCATE_LARGE && detail))
            number = cursor_u32(&in);
        else if (operation == SAVE || operation == SAVE_VECTOR || operation == ALLOCATE_LARGE)
            number = (int64_t)cursor_u16(&in) * WORD_BYTES;
        else if (operation > SET_FRAME)
            return false;
        if (!done)
            continue;
        if (operation == PUSH) {
            note_saved(rule, detail, offset);
            offset += WORD_BYTES;
        } else if (operation == ALLOCATE_LARGE || operation == ALLOCATE_SMALL) {
            offset += operation == ALLOCATE_LARGE ? number : (detail + 1LL) * WORD_BYTES;
        } else if (operation == SAVE || operation == SAVE_FAR) {
            note_saved(rule, detail, number);
        } else if (operation == SET_FRAME || operation == SET_FRAME_FAR) {
            rule->frame_register = dwarf_numbers[header.frame & 0xf];
            below =
                offset + (operation == SET_FRAME ? header.frame >> 4 : number) * FRAME_OFFSET_UNIT;
        }
    }
    return !in.overrun && finish(rule, offset, below);
}

bool dotnet_unwind_rule(struct remote *memory, const struct dotnet_code *code, uint64_t pc,
                        bool interrupted, struct unwind_rule *rule)
{
    static const struct unwind_rule empty = { .kind = RULE_OFFSETS, .frame_register = REGISTER_SP };
    *rule = empty;
    if (interrupted && follow_epilogue(memory, code, pc, rule))
        return true;
    *rule = empty;
    return undo_prologue(memory, code, pc, rule);
}
