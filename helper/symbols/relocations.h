/* What the dynamic linker will write into a 64-bit file once it is loaded. */
#pragma once

#include "symbols/elf_file.h"

/* All zeros but `file` is the start. */
struct relocation_reader {
    const struct elf_file *file;
    size_t next_section;
    struct cursor entries;
};

bool relocation_next(struct relocation_reader *reader, Elf64_Rela *out);
