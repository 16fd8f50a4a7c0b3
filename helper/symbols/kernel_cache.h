/* The kernel's functions, kept from one job to the next. The kernel takes longer to print
 * /proc/kallsyms than the rest of a short job takes, and the hottest functions come last in it.
 * A table is good until the machine restarts or its modules change. */
#pragma once

#include "base/cursor.h"
#include "symbols/kallsyms.h"

/* For kernel_symbols_new(), in place of /proc/kallsyms: `kept` if that is the current table, or
 * else a new one in memory. Returns -1 if the kernel hides its addresses. `kept` may be -1, and
 * stays open. `boot` is the kernel's boot id. */
int kernel_cache_renew(int kept, struct kallsyms *kallsyms, const char *boot);

struct kernel_table {
    struct cursor mapping;
    const struct kernel_function *items;
    size_t count;
    struct cursor names;
};

/* False if `fd` is not from kernel_cache_renew(). */
bool kernel_table_map(int fd, struct kernel_table *out);
void kernel_table_unmap(struct kernel_table *table);
