/* Finds the tables that Go's runtime keeps for its own tracebacks, so that stripping leaves them.
 * The layouts are those of runtime/symtab.go, from Go 1.16 on. */
#pragma once

#include "symbols/elf_file.h"

/* The magic number of each format, named after the release that brought it in. */
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

struct go_module {
    const struct elf_file *file;
    uint32_t format;
    unsigned instruction_bytes;
    uint64_t function_count;
    uint64_t text; /* what the functions' addresses are relative to */
    /* Each runs on to the end of its segment. The last may be empty. */
    struct cursor names, unit_files, file_names, value_tables, functions, function_data;
};

/* False if the file holds no Go code that we can read. */
bool go_module_find(const struct elf_file *file, struct go_module *out);
