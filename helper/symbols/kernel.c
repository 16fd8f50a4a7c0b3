#include "symbols/kernel.h"

#include "symbols/address_order.h"
#include "symbols/kallsyms.h"

struct kernel_symbols {
    struct kallsyms kallsyms;
};

struct kernel_symbols *kernel_symbols_new(int kallsyms, int modules)
{
    struct kernel_symbols *symbols = xcalloc(1, sizeof(*symbols));
    symbols->kallsyms = kallsyms_open(kallsyms, modules);
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (symbols)
        kallsyms_release(&symbols->kallsyms);
    free(symbols);
}

const char *kernel_symbols_name(struct kernel_symbols *symbols, uint64_t address)
{
    kallsyms_read_past(&symbols->kallsyms, address);
    const struct kernel_function *function = ADDRESS_FLOOR(&symbols->kallsyms.functions, address);
    if (!function || address - function->start >= function->max_bytes)
        return NULL;
    return symbols->kallsyms.names.data + function->name;
}
