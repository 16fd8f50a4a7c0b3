/* The symbols and DWARF of one ELF file, wherever they are kept. Each part is sought once, when it
 * is first needed. */
#pragma once

#include "symbols/call_chain.h"
#include "symbols/debug_source.h"
#include "symbols/eh_frame.h"
#include "symbols/elf_symbols.h"
#include "symbols/module_contents.h"

#include <elfutils/libdw.h>

struct debug_info;

/* Borrows `file`; `source` may be NULL. */
struct debug_info *debug_info_new(const struct elf_file *file, const char *path,
                                  const struct debug_source *source);
void debug_info_free(struct debug_info *info);

/* Seeks the debug files now, and tells whether a server has yet to answer. */
bool debug_info_awaits(struct debug_info *info);

/* The symbol that covers `address`, as the file spells it, or NULL. */
const char *debug_info_symbol(struct debug_info *info, const struct eh_frame *frames,
                              uint64_t address);

/* The symbol tables, numbered from 0. False past the last. */
bool debug_info_symbols(struct debug_info *info, unsigned table, struct elf_symbols *out);

/* Fills the empty `chain`, or leaves it so if no DWARF covers `address`. */
void debug_info_calls(struct debug_info *info, uint64_t address, bool lines, call_chain *chain);

/* DWARF whose units can all be read, or NULL. It lasts until another call. */
Dwarf *debug_info_types(struct debug_info *info);

bool debug_info_has_frames(struct debug_info *info);

/* DWARF that has .debug_frame and maybe nothing else, or NULL. */
Dwarf *debug_info_frames(struct debug_info *info);

/* Fills in `symbols` and `dwarf`. */
void debug_info_contents(struct debug_info *info, struct module_contents *contents);
