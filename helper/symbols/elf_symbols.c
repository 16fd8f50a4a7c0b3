#include "symbols/elf_symbols.h"

#include "base/text.h"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

static size_t entry_bytes(const struct elf_file *file)
{
    return file->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct elf_symbols elf_symbols_static(const struct elf_file *file)
{
    struct elf_symbols symbols = { .file = file };
    const struct elf_section *table = elf_file_section(file, ".symtab");
    if (table && table->header.sh_link < file->sections.count) {
        symbols.entries = table->bytes;
        symbols.strings = file->sections.items[table->header.sh_link].bytes;
        symbols.count = table->bytes.size / entry_bytes(file);
    }
    return symbols;
}

static uint32_t word_at(struct cursor words, uint64_t index)
{
    cursor_seek(&words, index * sizeof(uint32_t));
    return cursor_u32(&words);
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol;
    struct cursor buckets, chains;
};

static struct gnu_hash gnu_hash_read(const struct elf_symbols *symbols)
{
    struct cursor in = symbols->gnu_hash;
    struct gnu_hash table;
    table.bucket_count = cursor_u32(&in);
    table.first_symbol = cursor_u32(&in);
    uint32_t filter_words = cursor_u32(&in);
    cursor_u32(&in); /* the filter's shift */
    cursor_slice(&in, filter_words, symbols->file->wide ? 8 : 4);
    table.buckets = cursor_slice(&in, table.bucket_count, sizeof(uint32_t));
    table.chains = cursor_slice(&in, cursor_left(&in), 1);
    return in.overrun ? (struct gnu_hash){ 0 } : table;
}

/* Only the hash tables tell how long the dynamic table is. */
static size_t count_dynamic(const struct elf_symbols *symbols, size_t limit)
{
    if (symbols->hash.size)
        return word_at(symbols->hash, 1);
    struct gnu_hash table = gnu_hash_read(symbols);
    size_t last = 0;
    while (cursor_left(&table.buckets)) {
        uint32_t first = cursor_u32(&table.buckets);
        last = first > last ? first : last;
    }
    if (last < table.first_symbol)
        return table.first_symbol;
    while (last < limit && !(word_at(table.chains, last - table.first_symbol) & 1))
        last++;
    return last + 1;
}

struct elf_symbols elf_symbols_dynamic(const struct elf_file *file)
{
    struct elf_symbols symbols = { .file = file };
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    if (!segment)
        return symbols;
    struct cursor tags = elf_file_bytes_at(file, segment->p_vaddr);
    for (uint64_t tag; (tag = elf_file_word(file, &tags)) != DT_NULL;) {
        uint64_t address = elf_file_word(file, &tags);
        struct cursor *part = tag == DT_SYMTAB     ? &symbols.entries
                              : tag == DT_STRTAB   ? &symbols.strings
                              : tag == DT_VERSYM   ? &symbols.versions
                              : tag == DT_GNU_HASH ? &symbols.gnu_hash
                              : tag == DT_HASH     ? &symbols.hash
                                                   : NULL;
        if (part)
            *part = elf_file_bytes_at(file, address);
    }
    size_t limit = symbols.entries.size / entry_bytes(file);
    size_t count = count_dynamic(&symbols, limit);
    symbols.count = count < limit ? count : limit;
    return symbols;
}

GElf_Sym elf_symbols_at(const struct elf_symbols *symbols, size_t index)
{
    struct cursor in = symbols->entries;
    cursor_seek(&in, index * entry_bytes(symbols->file));
    if (symbols->file->wide) {
        Elf64_Sym symbol;
        cursor_copy(&in, &symbol, sizeof(symbol));
        return symbol;
    }
    Elf32_Sym narrow;
    cursor_copy(&in, &narrow, sizeof(narrow));
    return (GElf_Sym){ .st_name = narrow.st_name,
                       .st_info = narrow.st_info,
                       .st_shndx = narrow.st_shndx,
                       .st_value = narrow.st_value,
                       .st_size = narrow.st_size };
}

const char *elf_symbols_name(const struct elf_symbols *symbols, size_t index)
{
    return string_table_at(symbols->strings, elf_symbols_at(symbols, index).st_name);
}

bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index)
{
    struct cursor versions = symbols->versions;
    cursor_seek(&versions, index * sizeof(uint16_t));
    const char *at = strchr(elf_symbols_name(symbols, index), '@');
    return (cursor_u16(&versions) & VERSION_IS_HIDDEN) || (at && at[1] != '@');
}

struct search {
    const struct elf_symbols *symbols;
    const char *name;
    size_t found; /* index 0 is never a definition */
};

static void consider(struct search *search, size_t index)
{
    GElf_Sym symbol = elf_symbols_at(search->symbols, index);
    if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_FILE ||
        !text_equal(elf_symbols_name(search->symbols, index), search->name))
        return;
    if (!search->found || !elf_symbols_is_obsolete(search->symbols, index))
        search->found = index;
}

static void search_gnu_hash(struct search *search)
{
    struct gnu_hash table = gnu_hash_read(search->symbols);
    if (!table.bucket_count)
        return;
    uint32_t hash = elf_gnu_hash(search->name);
    for (size_t index = word_at(table.buckets, hash % table.bucket_count);
         index && index < search->symbols->count; index++) {
        uint32_t link = word_at(table.chains, index - table.first_symbol);
        if ((link | 1) == (hash | 1))
            consider(search, index);
        if (link & 1)
            break;
    }
}

static void search_hash(struct search *search)
{
    struct cursor words = search->symbols->hash;
    uint64_t bucket_count = word_at(words, 0);
    if (!bucket_count)
        return;
    uint32_t index = word_at(words, 2 + elf_hash(search->name) % bucket_count);
    for (size_t steps = 0; index && steps < search->symbols->count; steps++) {
        consider(search, index);
        index = word_at(words, 2 + bucket_count + index);
    }
}

/* Most searches fail, and the strings alone show that at a fraction of the cost. */
static void search_all(struct search *search)
{
    struct cursor strings = search->symbols->strings;
    if (!strings.size ||
        !memmem(strings.data, strings.size, search->name, strlen(search->name) + 1))
        return;
    for (size_t index = 1; index < search->symbols->count; index++)
        consider(search, index);
}

bool elf_symbols_find(const struct elf_symbols *symbols, const char *name, GElf_Sym *out)
{
    struct search search = { .symbols = symbols, .name = name };
    if (symbols->gnu_hash.size)
        search_gnu_hash(&search);
    else if (symbols->hash.size)
        search_hash(&search);
    else
        search_all(&search);
    *out = elf_symbols_at(symbols, search.found);
    return search.found != 0;
}
