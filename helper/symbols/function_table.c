#include "symbols/function_table.h"

#include "symbols/address_order.h"

enum {
    /* How many functions may lie inside another one, as entry points do in assembly. */
    MAX_NESTED = 16
};

struct table_function {
    uint64_t start;
    uint32_t size, index;
};

struct function_table {
    struct elf_symbols symbols;
    ARRAY(struct table_function) functions;
};

/* The code section that holds the symbol, or NULL. */
static const GElf_Shdr *section_of(const struct elf_file *file, const GElf_Sym *symbol)
{
    if (symbol->st_shndx >= file->sections.count)
        return NULL;
    const GElf_Shdr *section = &file->sections.items[symbol->st_shndx].header;
    bool inside = symbol->st_value - section->sh_addr < section->sh_size;
    return inside && (section->sh_flags & SHF_EXECINSTR) ? section : NULL;
}

static bool names_code(const struct elf_symbols *symbols, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name || symbol->st_size > UINT32_MAX)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    if (type != STT_NOTYPE || !section_of(symbols->file, symbol))
        return false;
    /* Assembly often leaves out the type. Local labels and ARM's markers name no function. */
    char first = *string_table_at(symbols->strings, symbol->st_name);
    return first != '.' && first != '$';
}

/* Lower is better: the name that a programmer would call, `read` before `__GI___libc_read`. */
static uint64_t alias_rank(const struct elf_symbols *symbols, size_t index)
{
    GElf_Sym symbol = elf_symbols_at(symbols, index);
    const char *name = elf_symbols_name(symbols, index);
    const bool drawbacks[] = {
        symbol.st_size == 0,
        GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE,
        GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
        elf_symbols_is_obsolete(symbols, index),
        name[0] == '_',
        name[0] == '_' && name[1] == '_',
    };
    uint64_t rank = 0;
    for (size_t i = 0; i < COUNT_OF(drawbacks); i++)
        rank = rank << 1 | drawbacks[i];
    return rank << 32 | (uint32_t)strcspn(name, "@");
}

struct function_table *function_table_new(struct elf_symbols symbols)
{
    struct function_table *table = xcalloc(1, sizeof(*table));
    table->symbols = symbols;
    for (size_t index = 1; index < symbols.count && index <= UINT32_MAX; index++) {
        GElf_Sym symbol = elf_symbols_at(&symbols, index);
        if (names_code(&symbols, &symbol))
            *ARRAY_PUSH(&table->functions) =
                (struct table_function){ symbol.st_value, symbol.st_size, index };
    }
    ADDRESS_SORT(&table->functions);
    return table;
}

void function_table_free(struct function_table *table)
{
    if (table)
        free(table->functions.items);
    free(table);
}

static bool sizeless_covers(const struct function_table *table,
                            const struct table_function *function, const struct eh_frame *frames,
                            uint64_t address)
{
    struct address_range unwound;
    if (eh_frame_floor(frames, address, &unwound) && unwound.end > function->start)
        return unwound.start <= function->start && address < unwound.end;
    GElf_Sym symbol = elf_symbols_at(&table->symbols, function->index);
    const GElf_Shdr *section = section_of(table->symbols.file, &symbol);
    return section && address - section->sh_addr < section->sh_size;
}

/* Chooses among the aliases just before index *end, and moves that to the first of them. If some
 * have a size, it must cover `address`. Names are compared only here, so that most are never read.
 */
static const struct table_function *best_alias(const struct function_table *table, size_t *end,
                                               uint64_t address)
{
    const struct table_function *functions = table->functions.items, *best = NULL;
    uint64_t start = functions[*end - 1].start, best_rank = UINT64_MAX;
    bool sized = false;
    for (; *end && functions[*end - 1].start == start; --*end) {
        const struct table_function *alias = &functions[*end - 1];
        sized |= alias->size != 0;
        if (alias->size && address - start >= alias->size)
            continue;
        uint64_t rank = alias_rank(&table->symbols, alias->index);
        if (rank <= best_rank) {
            best = alias;
            best_rank = rank;
        }
    }
    return best && sized && !best->size ? NULL : best;
}

const char *function_table_find(const struct function_table *table, const struct eh_frame *frames,
                                uint64_t address)
{
    size_t end = address_rank(table->functions.items, table->functions.count,
                              sizeof(struct table_function), address);
    const struct table_function *label = NULL;
    for (int back = 0; end && back <= MAX_NESTED; back++) {
        const struct table_function *function = best_alias(table, &end, address);
        if (function && function->size)
            return elf_symbols_name(&table->symbols, function->index);
        if (back == 0)
            label = function;
    }
    if (label && sizeless_covers(table, label, frames, address))
        return elf_symbols_name(&table->symbols, label->index);
    return NULL;
}
