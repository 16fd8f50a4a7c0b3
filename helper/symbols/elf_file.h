/* The container format: segments, sections and the build id of one mapped ELF file. Every cursor
 * points into the mapping, lasts as long as the file, and is empty for what is not there. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/memory.h"

#include <gelf.h>

enum {
    BUILD_ID_MAX_BYTES = 64,
    BUILD_ID_TEXT_BYTES = 2 * BUILD_ID_MAX_BYTES + 1,
};

struct elf_section {
    const char *name;
    GElf_Shdr header;
    struct cursor bytes;
};

struct elf_file {
    Elf *elf;
    struct cursor bytes;
    GElf_Ehdr header;
    bool wide; /* 64 bits */
    ARRAY(GElf_Phdr) segments;
    ARRAY(struct elf_section) sections; /* by their index */
    char build_id[BUILD_ID_TEXT_BYTES];
    bool is_mapped; /* from a file */
    void *memory;   /* if it owns its bytes */
};

/* Both take their argument, and return NULL for anything but ELF in the host's byte order. */
struct elf_file *elf_file_open(int fd);
struct elf_file *elf_file_from_memory(void *bytes, size_t size);

/* Likewise, but it borrows the bytes. */
struct elf_file *elf_file_over_memory(void *bytes, size_t size);

void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file_free, struct elf_file *)

/* From now on, the lost part of a file that is cut short while mapped reads as zeros. This sets the
 * process's SIGBUS handler. */
void elf_file_survive_truncation(void);

/* The first of its kind, or NULL. A section without contents does not count. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* The bytes from `address` to the end of its segment. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Lets the pages of `bytes` leave our memory. They can still be read. */
void elf_file_done_with(const struct elf_file *file, struct cursor bytes);

/* Consumes a number as wide as the file's addresses. */
static inline uint64_t elf_file_word(const struct elf_file *file, struct cursor *cursor)
{
    return file->wide ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* The string at `offset` of a string table, or "". */
static inline const char *string_table_at(struct cursor strings, uint64_t offset)
{
    cursor_seek(&strings, offset);
    return cursor_string(&strings);
}

/* Writes what is left of `id` in hex, or "" if that is too long. */
void build_id_format(struct cursor id, char text[BUILD_ID_TEXT_BYTES]);
