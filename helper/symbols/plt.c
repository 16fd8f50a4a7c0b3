#include "symbols/plt.h"

#include "base/map.h"
#include "base/text.h"
#include "symbols/relocations.h"

struct plt {
    struct elf_symbols dynamic;
    bool slots_read;
    ARRAY(Elf64_Rela) slots;
    struct map slot_at; /* address to index + 1 */
};

struct plt *plt_new(struct elf_symbols dynamic)
{
    struct plt *plt = xcalloc(1, sizeof(*plt));
    plt->dynamic = dynamic;
    return plt;
}

void plt_free(struct plt *plt)
{
    if (!plt)
        return;
    free(plt->slots.items);
    map_release(&plt->slot_at);
    free(plt);
}

static bool fills_slot(uint32_t type)
{
    /* The two architectures' numbers do not overlap. */
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE ||
           type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_IRELATIVE;
}

static const Elf64_Rela *slot_at(struct plt *plt, uint64_t address)
{
    struct relocation_reader reader = { .file = plt->dynamic.file };
    for (Elf64_Rela slot; !plt->slots_read && relocation_next(&reader, &slot);) {
        if (fills_slot(ELF64_R_TYPE(slot.r_info))) {
            *ARRAY_PUSH(&plt->slots) = slot;
            map_set_number(&plt->slot_at, slot.r_offset, plt->slots.count);
        }
    }
    plt->slots_read = true;
    uint64_t index = map_number(&plt->slot_at, address);
    return index ? &plt->slots.items[index - 1] : NULL;
}

/* Linkers differ in what a stub has around its `jmp *slot(%rip)`. */
static const Elf64_Rela *slot_of_stub(struct plt *plt, struct cursor stub, uint64_t address)
{
    while (cursor_left(&stub) >= 6) {
        struct cursor jump = stub;
        if (memcmp(cursor_bytes(&jump, 2), "\xff\x25", 2) == 0) {
            int32_t distance = cursor_u32(&jump);
            const Elf64_Rela *slot = slot_at(plt, address + jump.offset + distance);
            if (slot)
                return slot;
        }
        cursor_u8(&stub);
    }
    return NULL;
}

static const struct elf_section *section_around(const struct elf_file *file, uint64_t address)
{
    ARRAY_EACH (section, &file->sections)
        if (address - section->header.sh_addr < section->bytes.size &&
            (text_starts_with(section->name, ".plt") || text_equal(section->name, ".iplt")))
            return section;
    return NULL;
}

/* A stub that is only the jump takes 8 bytes, and ends in this no-op. */
static size_t stub_bytes(const struct elf_section *section)
{
    bool is_short = section->bytes.size >= 8 && memcmp(section->bytes.data + 6, "\x66\x90", 2) == 0;
    return is_short || section->header.sh_entsize == 8 ? 8 : 16;
}

static const Elf64_Rela *x86_64_slot(struct plt *plt, const struct elf_section *section,
                                     uint64_t address)
{
    size_t size = stub_bytes(section);
    uint64_t offset = (address - section->header.sh_addr) / size * size;
    struct cursor stubs = section->bytes;
    cursor_seek(&stubs, offset);
    return slot_of_stub(plt, cursor_slice(&stubs, size, 1), section->header.sh_addr + offset);
}

static uint32_t word_at(const struct elf_section *section, uint64_t address)
{
    struct cursor words = section->bytes;
    cursor_seek(&words, address - section->header.sh_addr);
    return cursor_u32(&words);
}

/* A stub is `adrp x16; ldr x17, [x16, #offset]; add x16; br x17`. Branch protection may put one
 * more instruction before those, and one before the last. */
static const Elf64_Rela *arm64_slot(struct plt *plt, const struct elf_section *section,
                                    uint64_t address)
{
    const uint32_t jump = 0xd61f0220;
    uint64_t end = address & ~3ULL;
    while (word_at(section, end) != jump && end - (address & ~3ULL) < 20)
        end += 4;
    for (uint64_t at = end - 12; word_at(section, end) == jump && end - at <= 16; at -= 4) {
        uint32_t page = word_at(section, at), load = word_at(section, at + 4);
        if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (page >> 3 & 0x1ffffc) | (page >> 29 & 3), sign = 1 << 20;
        return slot_at(plt, ((at >> 12) + (pages ^ sign) - sign) << 12 | (load >> 10 & 0x1ff) << 3);
    }
    return NULL;
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_target *out)
{
    const struct elf_section *section = section_around(plt->dynamic.file, address);
    if (!section)
        return false;
    *out = (struct plt_target){ 0 };
    uint16_t machine = plt->dynamic.file->header.e_machine;
    const Elf64_Rela *slot = machine == EM_X86_64    ? x86_64_slot(plt, section, address)
                             : machine == EM_AARCH64 ? arm64_slot(plt, section, address)
                                                     : NULL;
    if (slot && ELF64_R_SYM(slot->r_info))
        out->symbol = elf_symbols_name(&plt->dynamic, ELF64_R_SYM(slot->r_info));
    else if (slot)
        out->chooser = slot->r_addend;
    return true;
}
