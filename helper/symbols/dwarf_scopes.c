#include "symbols/dwarf_scopes.h"

#include "base/map.h"
#include "base/text.h"
#include "symbols/range_index.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 1024
};

/* A function, or one inlined call. */
struct scope {
    Dwarf_Off die;
    uint32_t caller; /* index + 1 */
};

struct unit {
    Dwarf_Off die;
    bool indexed;
    ARRAY(struct scope) scopes;
    range_index ranges; /* of scopes */
};

struct dwarf_scopes {
    Dwarf *dwarf;
    ARRAY(struct unit) units;
    struct map unit_of_die; /* to index + 1 */
    range_index ranges;     /* of units */
    bool all_units_listed;
};

static void add_ranges(range_index *index, Dwarf_Die *die, uint32_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        range_index_add(index, start, end, value);
}

static uint32_t unit_at(struct dwarf_scopes *scopes, Dwarf_Off die)
{
    if (!map_number(&scopes->unit_of_die, die)) {
        *ARRAY_PUSH(&scopes->units) = (struct unit){ .die = die };
        map_set_number(&scopes->unit_of_die, die, scopes->units.count);
    }
    return map_number(&scopes->unit_of_die, die) - 1;
}

struct dwarf_scopes *dwarf_scopes_new(Dwarf *dwarf)
{
    struct dwarf_scopes *scopes = xcalloc(1, sizeof(*scopes));
    scopes->dwarf = dwarf;
    Dwarf_Aranges *listed;
    size_t count;
    if (dwarf_getaranges(dwarf, &listed, &count) != 0)
        return scopes;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off die;
        if (dwarf_getarangeinfo(dwarf_onearange(listed, i), &start, &size, &die) == 0)
            range_index_add(&scopes->ranges, start, start + size, unit_at(scopes, die));
    }
    range_index_sort(&scopes->ranges);
    return scopes;
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
    if (!scopes)
        return;
    ARRAY_EACH (unit, &scopes->units) {
        free(unit->scopes.items);
        free(unit->ranges.items);
    }
    free(scopes->units.items);
    free(scopes->ranges.items);
    map_release(&scopes->unit_of_die);
    free(scopes);
}

/* Clang writes no .debug_aranges, so a file may list none of its units there, or only some. */
static void list_remaining_units(struct dwarf_scopes *scopes)
{
    size_t header_bytes;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(scopes->dwarf, at, &next, &header_bytes, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die die;
        if (!map_number(&scopes->unit_of_die, at + header_bytes) &&
            dwarf_offdie(scopes->dwarf, at + header_bytes, &die))
            add_ranges(&scopes->ranges, &die, unit_at(scopes, at + header_bytes));
    }
    range_index_sort(&scopes->ranges);
    scopes->all_units_listed = true;
}

struct walk {
    const uint8_t *end; /* the unit's last byte */
    uint32_t scope;     /* index + 1 of the innermost one around */
    unsigned depth;
    bool types_hold_code;
};

/* Notes `die` if it is code, and tells whether there can be code below it. */
static bool visit(struct unit *unit, Dwarf_Die *die, struct walk *walk)
{
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        size_t known = unit->ranges.count;
        add_ranges(&unit->ranges, die, unit->scopes.count);
        if (unit->ranges.count > known) {
            *ARRAY_PUSH(&unit->scopes) = (struct scope){
                .die = dwarf_dieoffset(die),
                .caller = tag == DW_TAG_inlined_subroutine ? walk->scope : 0,
            };
            walk->scope = unit->scopes.count;
        }
        walk->types_hold_code = true; /* lambdas and other local classes */
        return true;
    }
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        return walk->types_hold_code;
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block;
}

/* Visits `die` and its later siblings, and returns what follows the zero that ends them, or NULL.
 * Going on from there spares dwarf_siblingof() a second pass through each level's children. */
static uint8_t *visit_siblings(struct unit *unit, Dwarf_Die die, struct walk around)
{
    for (around.depth++;;) {
        struct walk walk = around;
        Dwarf_Die child, next = { .cu = die.cu };
        if (visit(unit, &die, &walk) && walk.depth < MAX_DEPTH && dwarf_child(&die, &child) == 0)
            next.addr = visit_siblings(unit, child, walk);
        else if (dwarf_siblingof(&die, &next) < 0)
            return NULL;
        uint8_t *at = next.addr;
        if (!at || at >= walk.end)
            return NULL;
        if (*at == 0)
            return at + 1;
        die = (Dwarf_Die){ .addr = at, .cu = die.cu };
    }
}

static void index_unit(Dwarf *dwarf, struct unit *unit, Dwarf_Die *root)
{
    unit->indexed = true;
    Dwarf_Off next;
    Dwarf_Die first, last;
    if (dwarf_nextcu(dwarf, unit->die - dwarf_cuoffset(root), &next, NULL, NULL, NULL, NULL) != 0 ||
        !dwarf_offdie(dwarf, next - 1, &last) || dwarf_child(root, &first) != 0)
        return;
    /* Most of a C++ unit is types, whose methods are defined outside them. */
    struct walk walk = { .end = last.addr, .types_hold_code = dwarf_srclang(root) == DW_LANG_Rust };
    visit_siblings(unit, first, walk);
    range_index_sort(&unit->ranges);
}

static const char *inherited_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A mangled name is the fuller one. In C a linkage name is an alias, such as `__GI_memcpy`. */
static const char *function_name(Dwarf_Die *die)
{
    const char *linked = inherited_text(die, DW_AT_linkage_name);
    if (!linked)
        linked = inherited_text(die, DW_AT_MIPS_linkage_name);
    if (linked && (text_starts_with(linked, "_Z") || text_starts_with(linked, "_R")))
        return linked;
    return inherited_text(die, DW_AT_name);
}

static struct source_frame place_of_address(Dwarf_Die *root, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(root, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_frame){ 0 };
    return (struct source_frame){ .file = dwarf_linesrc(row, NULL, NULL), .line = line };
}

static struct source_frame place_of_call(Dwarf_Die *root, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(root, &files, NULL) != 0)
        return (struct source_frame){ 0 };
    return (struct source_frame){ .file = dwarf_filesrc(files, file, NULL, NULL), .line = line };
}

static struct unit *unit_around(struct dwarf_scopes *scopes, uint64_t address)
{
    if (!scopes->all_units_listed && !range_index_find(&scopes->ranges, address))
        list_remaining_units(scopes);
    const struct indexed_range *range = range_index_find(&scopes->ranges, address);
    return range ? &scopes->units.items[range->value] : NULL;
}

void dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address, bool lines, call_chain *chain)
{
    struct unit *unit = unit_around(scopes, address);
    Dwarf_Die root, die;
    if (!unit || !dwarf_offdie(scopes->dwarf, unit->die, &root))
        return;
    if (!unit->indexed)
        index_unit(scopes->dwarf, unit, &root);
    struct source_frame frame =
        lines ? place_of_address(&root, address) : (struct source_frame){ 0 };
    const struct indexed_range *range = range_index_find(&unit->ranges, address);
    if (!range)
        *ARRAY_PUSH(chain) = frame;
    for (uint32_t at = range ? range->value + 1 : 0;
         at && dwarf_offdie(scopes->dwarf, unit->scopes.items[at - 1].die, &die);
         at = unit->scopes.items[at - 1].caller) {
        frame.name = function_name(&die);
        *ARRAY_PUSH(chain) = frame;
        if (lines)
            frame = place_of_call(&root, &die);
    }
}
