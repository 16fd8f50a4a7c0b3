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

static const Elf64_Rela *slot_at(struct plt *plt, uint64_t address)
{
    struct relocation_reader reader = { .file = plt->dynamic.file };
    for (Elf64_Rela slot; !plt->slots_read && relocation_next(&reader, &slot);) {
        uint32_t type = ELF64_R_TYPE(slot.r_info);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE) {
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

bool plt_find(struct plt *plt, uint64_t address, struct plt_target *out)
{
    const struct elf_section *section = section_around(plt->dynamic.file, address);
    if (!section)
        return false;
    *out = (struct plt_target){ 0 };
    if (plt->dynamic.file->header.e_machine != EM_X86_64)
        return true;
    size_t size = stub_bytes(section);
    uint64_t offset = (address - section->header.sh_addr) / size * size;
    struct cursor stubs = section->bytes;
    cursor_seek(&stubs, offset);
    const Elf64_Rela *slot =
        slot_of_stub(plt, cursor_slice(&stubs, size, 1), section->header.sh_addr + offset);
    if (slot && ELF64_R_SYM(slot->r_info))
        out->symbol = elf_symbols_name(&plt->dynamic, ELF64_R_SYM(slot->r_info));
    else if (slot)
        out->chooser = slot->r_addend;
    return true;
}
