/* The functions of one symbol table, by address, with one name chosen for each. */
#pragma once

#include "symbols/eh_frame.h"
#include "symbols/elf_symbols.h"

struct function_table;

struct function_table *function_table_new(struct elf_symbols symbols);
void function_table_free(struct function_table *table);

/* The symbol that covers `address`, as the file spells it, or NULL. One without a size ends at the
 * next symbol, with its section, or where `frames` shows that a function ends or begins. */
const char *function_table_find(const struct function_table *table, const struct eh_frame *frames,
                                uint64_t address);
