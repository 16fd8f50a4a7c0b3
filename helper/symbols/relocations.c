#include "symbols/relocations.h"

bool relocation_next(struct relocation_reader *reader, Elf64_Rela *out)
{
    while (cursor_left(&reader->entries) < sizeof(*out)) {
        if (!reader->file->wide || reader->next_section == reader->file->sections.count)
            return false;
        const struct elf_section *section = &reader->file->sections.items[reader->next_section++];
        if (section->header.sh_type == SHT_RELA && (section->header.sh_flags & SHF_ALLOC))
            reader->entries = section->bytes;
    }
    cursor_copy(&reader->entries, out, sizeof(*out));
    return true;
}
