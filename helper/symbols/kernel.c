#include "symbols/kernel.h"

#include "symbols/address_order.h"
#include "symbols/kernel_cache.h"

struct kernel_symbols {
    struct kallsyms kallsyms;
    struct kernel_table table; /* mapped from the cache, or else a view of `kallsyms` */
};

struct kernel_symbols *kernel_symbols_new(int kallsyms, int modules)
{
    struct kernel_symbols *symbols = xcalloc(1, sizeof(*symbols));
    if (kernel_table_map(kallsyms, &symbols->table))
        close(take_fd(&kallsyms));
    symbols->kallsyms = kallsyms_open(kallsyms, modules);
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    kallsyms_release(&symbols->kallsyms);
    kernel_table_unmap(&symbols->table);
    free(symbols);
}

const char *kernel_symbols_name(struct kernel_symbols *symbols, uint64_t address)
{
    struct kernel_table *table = &symbols->table;
    if (!table->mapping.data) {
        struct kallsyms *kallsyms = &symbols->kallsyms;
        kallsyms_read_for(kallsyms, address);
        table->items = kallsyms->functions.items;
        table->count = kallsyms->functions.count;
        table->names = cursor_over(kallsyms->names.data, kallsyms->names.size);
    }
    const struct kernel_function *function = ADDRESS_FLOOR(table, address);
    if (!function || address - function->start >= function->max_bytes)
        return NULL;
    struct cursor names = table->names;
    cursor_seek(&names, function->name);
    return cursor_string(&names);
}
