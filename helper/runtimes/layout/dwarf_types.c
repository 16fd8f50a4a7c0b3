#include "runtimes/layout/dwarf_types.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#include <dwarf.h>
#include <limits.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_UNNAMED_DEPTH = 4,
    MAX_MEMBERS_SEEN = 1 << 22, /* in all, as hostile types may be as wide as they are deep */
};

struct wanted {
    char *name;
    enum {
        WANT_OFFSET,
        WANT_BIT,
        WANT_SIZE,
        WANT_CONSTANT
    } what;
    const char *root, *path; /* in `name`; the path starts with its first '.' */
    layout_value value;
};

struct search {
    ARRAY(struct wanted) names;
    struct map roots; /* by hash, to pass over most entries quickly */
    size_t members_seen;
};

static bool note_name(void *context, const char *name, layout_value *value)
{
    (void)value;
    struct search *search = context;
    struct wanted *wanted = ARRAY_PUSH(&search->names);
    *wanted = (struct wanted){ .name = xstrdup(name), .value = LAYOUT_ABSENT };
    const char *blank = strchr(wanted->name, ' ');
    wanted->root = blank ? blank + 1 : wanted->name;
    wanted->path = strchrnul(wanted->root, '.');
    wanted->what = text_starts_with(name, "sizeof ") ? WANT_SIZE
                   : text_starts_with(name, "bit ")  ? WANT_BIT
                   : *wanted->path                   ? WANT_OFFSET
                                                     : WANT_CONSTANT;
    map_set_number(&search->roots, XXH3_64bits(wanted->root, wanted->path - wanted->root), 1);
    return false;
}

static bool recall_name(void *context, const char *name, layout_value *value)
{
    const struct search *search = context;
    ARRAY_EACH (wanted, &search->names)
        if (text_equal(wanted->name, name))
            return layout_has(*value = wanted->value);
    return false;
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), out) == 0;
}

static bool type_of(Dwarf_Die *member, Dwarf_Die *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(member, DW_AT_type, &attribute), out) != NULL;
}

static uint64_t bit_of(Dwarf_Die *member)
{
    Dwarf_Word bit = 0, byte = 0, from_top, bits, bytes;
    number_of(member, DW_AT_data_member_location, &byte);
    /* DWARF 4 counts from the most significant bit. */
    if (!number_of(member, DW_AT_data_bit_offset, &bit) &&
        number_of(member, DW_AT_bit_offset, &from_top) &&
        number_of(member, DW_AT_bit_size, &bits) && number_of(member, DW_AT_byte_size, &bytes))
        bit = bytes * CHAR_BIT - from_top - bits;
    return byte * CHAR_BIT + bit;
}

static bool is_named(const char *whole, const char *start, size_t length)
{
    return strncmp(whole, start, length) == 0 && !whole[length];
}

/* Replaces *type with that of its member, and adds the member's place to *bit. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool enter_member(struct search *search, Dwarf_Die *type, const char *name, size_t length,
                         uint64_t *bit, unsigned depth)
{
    Dwarf_Die member, inner;
    if (dwarf_peel_type(type, &inner) != 0 || dwarf_child(&inner, &member) != 0)
        return false;
    do {
        if (dwarf_tag(&member) != DW_TAG_member || !type_of(&member, &inner))
            continue;
        const char *its_name = dwarf_diename(&member);
        if (its_name ? is_named(its_name, name, length)
                     : depth < MAX_UNNAMED_DEPTH &&
                           enter_member(search, &inner, name, length, bit, depth + 1)) {
            *bit += bit_of(&member);
            *type = inner;
            return true;
        }
    } while (++search->members_seen < MAX_MEMBERS_SEEN && dwarf_siblingof(&member, &member) == 0);
    return false;
}

static layout_value measure(struct search *search, const struct wanted *wanted, Dwarf_Die die)
{
    Dwarf_Word number = 0;
    if (wanted->what == WANT_CONSTANT)
        return number_of(&die, DW_AT_const_value, &number) ? (layout_value)number : LAYOUT_ABSENT;
    for (const char *at = wanted->path, *end; *at; at = end) {
        end = strchrnul(at + 1, '.');
        if (!enter_member(search, &die, at + 1, end - at - 1, &number, 0))
            return LAYOUT_ABSENT;
    }
    if (wanted->what == WANT_SIZE && dwarf_aggregate_size(&die, &number) != 0)
        return LAYOUT_ABSENT;
    number /= wanted->what == WANT_OFFSET ? CHAR_BIT : 1;
    return number <= INT32_MAX ? (layout_value)number : LAYOUT_ABSENT;
}

/* A type that is only declared in one unit gives nothing, and is left to another. */
static void examine(struct search *search, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (name && text_starts_with(name, LAYOUT_MACRO_PREFIX))
        name += strlen(LAYOUT_MACRO_PREFIX);
    if (!name || !map_number(&search->roots, XXH3_64bits(name, strlen(name))))
        return;
    ARRAY_EACH (wanted, &search->names)
        if (!layout_has(wanted->value) && is_named(name, wanted->root, wanted->path - wanted->root))
            wanted->value = measure(search, wanted, *die);
}

static void examine_enumerators(struct search *search, Dwarf_Die *type)
{
    Dwarf_Die each;
    for (int end = dwarf_child(type, &each); !end; end = dwarf_siblingof(&each, &each))
        examine(search, &each);
}

static void examine_unit(struct search *search, Dwarf_Die *unit)
{
    Dwarf_Die each;
    for (int end = dwarf_child(unit, &each); !end; end = dwarf_siblingof(&each, &each)) {
        int tag = dwarf_tag(&each);
        if (tag == DW_TAG_enumeration_type)
            examine_enumerators(search, &each);
        else if (tag == DW_TAG_typedef || tag == DW_TAG_structure_type || tag == DW_TAG_union_type)
            examine(search, &each);
    }
}

/* Rust's units have a runtime's types too, under their names but with other members. */
static void examine_units(struct search *search, Dwarf *dwarf)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr && dwarf_srclang(&unit) != DW_LANG_Rust)
            examine_unit(search, &unit);
}

void layout_values_from_dwarf(const struct layout_spec *spec, Dwarf *dwarf,
                              struct field_values *out)
{
    struct search search = { 0 };
    layout_values_look_up(spec, note_name, &search, out);
    examine_units(&search, dwarf);
    /* dwz moves the types that several files share. */
    examine_units(&search, dwarf_getalt(dwarf));
    layout_values_look_up(spec, recall_name, &search, out);
    ARRAY_EACH (wanted, &search.names)
        free(wanted->name);
    free(search.names.items);
    map_release(&search.roots);
}
