#include "probes/lookup.h"

#include "base/demangle.h"
#include "base/text.h"
#include "symbols/elf_symbols.h"

#include <limits.h>

enum {
    MAX_SUGGESTED_BYTES = 120
};

/* It is entered in place of an inlined start, so only its own symbol names it. */
static bool is_part(const char *symbol)
{
    return strstr(symbol, ".part.");
}

static bool is_named(const char *name, const char *wanted)
{
    static const char *const endings[] = { "@", ".isra.", ".constprop.", ".lto_priv." };
    if (!text_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    bool matches = !*rest;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        matches |= text_starts_with(rest, endings[i]);
    return matches;
}

/* Names that hold the wanted one come first, then misspellings. UINT_MAX for the rest. */
static unsigned distance_of(const char *name, const char *wanted)
{
    size_t length = strlen(name), wanted_length = strlen(wanted);
    size_t most_edits = wanted_length < 8 ? 1 : 2 + wanted_length / 16;
    if (length > MAX_SUGGESTED_BYTES)
        return UINT_MAX;
    if (strcasestr(name, wanted))
        return length - wanted_length;
    if (length > wanted_length + most_edits || wanted_length > length + most_edits)
        return UINT_MAX;
    unsigned edits = text_distance(name, wanted);
    return edits <= most_edits ? 4 * edits : UINT_MAX;
}

static void consider(struct lookup *lookup, const char *name)
{
    unsigned distance = distance_of(name, lookup->name);
    if (distance == UINT_MAX)
        return;
    for (size_t i = 0; i < lookup->similar_count; i++)
        if (text_equal(lookup->similar[i].name, name))
            return;
    size_t at = lookup->similar_count++;
    for (; at && lookup->similar[at - 1].distance > distance; at--)
        lookup->similar[at] = lookup->similar[at - 1];
    lookup->similar[at] = (struct similar){ xstrdup(name), distance };
    if (lookup->similar_count > LOOKUP_MAX_SIMILAR)
        free(lookup->similar[--lookup->similar_count].name);
}

static void add_once(range_list *found, const GElf_Sym *symbol)
{
    ARRAY_EACH (known, found)
        if (known->start == symbol->st_value)
            return;
    *ARRAY_PUSH(found) =
        (struct address_range){ symbol->st_value, symbol->st_value + symbol->st_size };
}

static void search_table(struct lookup *lookup, const struct elf_symbols *symbols,
                         range_list *found)
{
    AUTO(buffer_release) struct buffer shown = { 0 };
    for (size_t i = 1; i < symbols->count; i++) {
        GElf_Sym symbol = elf_symbols_at(symbols, i);
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_symbols_name(symbols, i);
        /* A cold part is entered by a jump, and never called. */
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            strstr(name, ".cold"))
            continue;
        shown.size = 0;
        demangle_add(&shown, name);
        bool matches = text_equal(name, lookup->name) ||
                       (!is_part(name) && (is_named(name, lookup->name) ||
                                           is_named(buffer_text(&shown), lookup->name)));
        if (!matches)
            consider(lookup, is_part(name) ? name : buffer_text(&shown));
        else if (type == STT_GNU_IFUNC)
            lookup->met_ifunc = true;
        else if (!elf_symbols_is_obsolete(symbols, i))
            add_once(found, &symbol);
    }
}

void lookup_in(struct lookup *lookup, struct image *image, range_list *found)
{
    struct elf_symbols symbols;
    for (unsigned table = 0; image_symbols(image, table, &symbols); table++)
        search_table(lookup, &symbols, found);
}

void lookup_add_similar(const struct lookup *lookup, struct buffer *out)
{
    for (size_t i = 0; i < lookup->similar_count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", lookup->similar[i].name);
}
