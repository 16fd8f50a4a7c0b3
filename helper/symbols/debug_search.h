/* Finds the files that hold what was stripped from an ELF file. Only a file that is shown to belong
 * to it, by build id or checksum, is ever returned. */
#pragma once

#include "symbols/debug_source.h"
#include "symbols/elf_file.h"

struct debug_file {
    struct elf_file *file; /* NULL if none was found */
    enum debug_place place;
    char *where;
    bool pending; /* a server may yet send it */
};

void debug_file_release(struct debug_file *found);

/* By build id in the target and on the host, by debuglink in the target, then from a server. */
struct debug_file debug_search_separate(const struct debug_source *source,
                                        const struct elf_file *file, const char *path);

/* Likewise, for a file of which only the build id is known. */
struct debug_file debug_search_build_id(const struct debug_source *source, const char *build_id);

/* Whether dwz has moved part of the file's DWARF to a file that several share. */
bool debug_needs_shared(const struct elf_file *file);

/* That shared file, for a `file` that needs one and was itself found at `where`. */
struct debug_file debug_search_shared(const struct debug_source *source,
                                      const struct elf_file *file, enum debug_place place,
                                      const char *where);

/* MiniDebugInfo: the symbols that the dynamic table lacks, compressed into the file. Or NULL. */
struct elf_file *debug_search_embedded(const struct elf_file *file);
