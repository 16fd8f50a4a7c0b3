/* Names for kernel addresses, from /proc/kallsyms. */
#pragma once

#include "base/cleanup.h"

#include <stdint.h>

struct kernel_symbols;

/* Takes descriptors of /proc/kallsyms and /proc/modules; either may be -1. Reading kallsyms is
 * costly, so no more of it is read than lookups need; better still, give what kernel_cache_open()
 * returns in its place. */
struct kernel_symbols *kernel_symbols_new(int kallsyms, int modules);
void kernel_symbols_free(struct kernel_symbols *symbols);
DEFINE_AUTO(kernel_symbols_free, struct kernel_symbols *)

/* The function at `address`, or NULL if that lies in no known text or addresses are hidden.
 * The string lasts until the next call. */
const char *kernel_symbols_name(struct kernel_symbols *symbols, uint64_t address);
