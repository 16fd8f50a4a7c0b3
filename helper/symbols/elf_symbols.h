/* A symbol table as it lies in an ELF file. One that the file lacks has a count of 0. */
#pragma once

#include "symbols/elf_file.h"

struct elf_symbols {
    const struct elf_file *file;
    struct cursor entries, strings;
    size_t count;
    struct cursor versions, gnu_hash, hash; /* of the dynamic table */
};

struct elf_symbols elf_symbols_static(const struct elf_file *file);

/* Found as the dynamic linker finds it, so section headers are not needed. */
struct elf_symbols elf_symbols_dynamic(const struct elf_file *file);

/* All zeros past the end. */
GElf_Sym elf_symbols_at(const struct elf_symbols *symbols, size_t index);

/* In the static table, this may end in "@VERSION" or "@@VERSION". */
const char *elf_symbols_name(const struct elf_symbols *symbols, size_t index);

/* Whether it is kept only for programs that were linked against an older version. */
bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index);

/* Finds a definition, preferring the default version. */
bool elf_symbols_find(const struct elf_symbols *symbols, const char *name, GElf_Sym *out);
