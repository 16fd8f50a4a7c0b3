/* The stubs through which a file calls the functions of others. They have no symbols. */
#pragma once

#include "symbols/elf_symbols.h"

/* Where a stub leads: to a symbol, else to whatever the function at `chooser` picks. Neither is
 * known of the stub that calls the dynamic linker. */
struct plt_target {
    const char *symbol;
    uint64_t chooser;
};

struct plt;

struct plt *plt_new(struct elf_symbols dynamic);
void plt_free(struct plt *plt);

/* False if `address` is in no stub. */
bool plt_find(struct plt *plt, uint64_t address, struct plt_target *out);
