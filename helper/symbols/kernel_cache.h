/* The kernel's functions, kept from one job to the next. The kernel takes longer to print
 * /proc/kallsyms than the rest of a short job takes, and the hottest functions come last in it.
 * A table is good until the machine restarts or its modules change. */
#pragma once

#include "base/cursor.h"
#include "symbols/kallsyms.h"

#define KERNEL_CACHE_DIR "/run/pmdaflamegraph"

/* For kernel_symbols_new(), in place of /proc/kallsyms: a descriptor of the current table in `dir`,
 * which is made if need be. Returns -1 if the directory cannot be ours alone, or if the kernel
 * hides its addresses. `proc` is where procfs is mounted. Reads nothing but the kernel's own files.
 */
int kernel_cache_open(const char *proc, const char *dir);

struct kernel_table {
    struct cursor mapping;
    const struct kernel_function *items;
    size_t count;
    struct cursor names;
};

/* False if `fd` is not from kernel_cache_open(). */
bool kernel_table_map(int fd, struct kernel_table *out);
void kernel_table_unmap(struct kernel_table *table);
