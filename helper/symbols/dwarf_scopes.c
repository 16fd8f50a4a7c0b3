#include "symbols/dwarf_scopes.h"

#include "base/map.h"
#include "base/text.h"
#include "symbols/range_index.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 2 * CALL_CHAIN_MAX,
    MAX_ORIGINS = 16,
};

/* A function, or one inlined call. */
struct scope {
    Dwarf_Off die;
    uint32_t caller;        /* index + 1 */
    bool has_unread_scopes; /* past MAX_DEPTH */
};

struct unit {
    Dwarf_Off offset; /* of its header */
    Dwarf_Off die;    /* 0 until it is indexed */
    ARRAY(struct scope) scopes;
    range_index ranges; /* of scopes */
};

struct dwarf_scopes {
    struct dwarf_view *view;
    Dwarf *dwarf;
    ARRAY(struct unit) units;
    struct map unit_of_offset; /* to index + 1 */
    range_index ranges;        /* of units */
    bool all_units_listed;
};

static void add_ranges(range_index *index, Dwarf_Die *die, uint32_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        range_index_add(index, start, end, value);
}

static uint32_t unit_at(struct dwarf_scopes *scopes, Dwarf_Off offset)
{
    if (!map_number(&scopes->unit_of_offset, offset)) {
        *ARRAY_PUSH(&scopes->units) = (struct unit){ .offset = offset };
        map_set_number(&scopes->unit_of_offset, offset, scopes->units.count);
    }
    return map_number(&scopes->unit_of_offset, offset) - 1;
}

static uint64_t read_number(struct cursor *in, size_t bytes)
{
    return bytes == 8 ? cursor_u64(in) : cursor_u32(in);
}

/* One unit's part of .debug_aranges. dwarf_getaranges() would need all of .debug_info inflated. */
static void list_unit(struct dwarf_scopes *scopes, struct cursor *aranges)
{
    size_t start = aranges->offset, offset_bytes;
    uint64_t length = dwarf_unit_length(aranges, &offset_bytes);
    size_t length_bytes = aranges->offset - start;
    struct cursor set = cursor_slice(aranges, length, 1);
    uint16_t version = cursor_u16(&set);
    Dwarf_Off unit = read_number(&set, offset_bytes);
    size_t address_bytes = cursor_u8(&set), segment_bytes = cursor_u8(&set);
    if (version != 2 || segment_bytes || (address_bytes != 4 && address_bytes != 8))
        return;
    cursor_bytes(&set, -(length_bytes + set.offset) % (2 * address_bytes));
    while (cursor_left(&set) >= 2 * address_bytes) {
        uint64_t address = read_number(&set, address_bytes),
                 size = read_number(&set, address_bytes);
        if (size)
            range_index_add(&scopes->ranges, address, address + size, unit_at(scopes, unit));
    }
}

struct dwarf_scopes *dwarf_scopes_new(struct dwarf_view *view)
{
    struct dwarf_scopes *scopes = xcalloc(1, sizeof(*scopes));
    scopes->view = view;
    scopes->dwarf = view->dwarf;
    for (struct cursor aranges = dwarf_view_aranges(view); cursor_left(&aranges);)
        list_unit(scopes, &aranges);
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
    map_release(&scopes->unit_of_offset);
    free(scopes);
}

/* Clang writes no .debug_aranges, so a file may list none of its units there, or only some. */
static void list_remaining_units(struct dwarf_scopes *scopes)
{
    scopes->all_units_listed = true;
    if (!dwarf_view_load_all(scopes->view, DWARF_INFO))
        return;
    size_t header_bytes;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(scopes->dwarf, at, &next, &header_bytes, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die die;
        if (!map_number(&scopes->unit_of_offset, at) &&
            dwarf_offdie(scopes->dwarf, at + header_bytes, &die))
            add_ranges(&scopes->ranges, &die, unit_at(scopes, at));
    }
    range_index_sort(&scopes->ranges);
}

struct nesting {
    const uint8_t *end; /* the unit's last byte */
    uint32_t scope;     /* index + 1 of the innermost one around */
    unsigned depth;
    bool types_hold_code;
};

/* Notes `die` if it is code, and tells whether there can be code below it. */
static bool visit(struct unit *unit, Dwarf_Die *die, struct nesting *nesting)
{
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        size_t known = unit->ranges.count;
        add_ranges(&unit->ranges, die, unit->scopes.count);
        if (unit->ranges.count > known) {
            *ARRAY_PUSH(&unit->scopes) = (struct scope){
                .die = dwarf_dieoffset(die),
                .caller = tag == DW_TAG_inlined_subroutine ? nesting->scope : 0,
            };
            nesting->scope = unit->scopes.count;
        }
        nesting->types_hold_code = true; /* lambdas and other local classes */
        return true;
    }
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        return nesting->types_hold_code;
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block;
}

/* Visits `die` and its later siblings, and returns what follows the zero that ends them, or NULL.
 * Going on from there spares dwarf_siblingof() a second pass through each level's children. */
static uint8_t *visit_siblings(struct unit *unit, Dwarf_Die die, struct nesting around)
{
    for (around.depth++;;) {
        struct nesting nesting = around;
        Dwarf_Die child, next = { .cu = die.cu };
        bool descends = visit(unit, &die, &nesting) && dwarf_child(&die, &child) == 0;
        if (descends && nesting.depth == MAX_DEPTH && nesting.scope)
            unit->scopes.items[nesting.scope - 1].has_unread_scopes = true;
        if (descends && nesting.depth < MAX_DEPTH)
            next.addr = visit_siblings(unit, child, nesting);
        else if (dwarf_siblingof(&die, &next) < 0)
            return NULL;
        uint8_t *at = next.addr;
        if (!at || at >= nesting.end)
            return NULL;
        if (*at == 0)
            return at + 1;
        die = (Dwarf_Die){ .addr = at, .cu = die.cu };
    }
}

static void index_unit(struct dwarf_scopes *scopes, struct unit *unit)
{
    Dwarf_Off next;
    size_t header_bytes;
    Dwarf_Die root, first, last;
    if (!dwarf_view_load_unit(scopes->view, DWARF_INFO, unit->offset) ||
        dwarf_nextcu(scopes->dwarf, unit->offset, &next, &header_bytes, NULL, NULL, NULL) != 0)
        return;
    unit->die = unit->offset + header_bytes;
    if (!dwarf_offdie(scopes->dwarf, unit->die, &root) ||
        !dwarf_offdie(scopes->dwarf, next - 1, &last) || dwarf_child(&root, &first) != 0)
        return;
    /* Most of a C++ unit is types, whose methods are defined outside them. */
    struct nesting nesting = { .end = last.addr,
                               .types_hold_code = dwarf_srclang(&root) == DW_LANG_Rust };
    visit_siblings(unit, first, nesting);
    range_index_sort(&unit->ranges);
}

/* As dwarf_attr_integrate(), but a reference to another unit must find that unit inflated. */
static Dwarf_Attribute *inherited(struct dwarf_scopes *scopes, Dwarf_Die die, unsigned name,
                                  Dwarf_Attribute *out)
{
    for (int followed = 0; followed < MAX_ORIGINS; followed++) {
        if (dwarf_attr(&die, name, out))
            return out;
        if (!dwarf_attr(&die, DW_AT_abstract_origin, out) &&
            !dwarf_attr(&die, DW_AT_specification, out))
            break;
        if (dwarf_whatform(out) == DW_FORM_ref_addr || dwarf_whatform(out) == DW_FORM_ref_sig8)
            dwarf_view_load_all(scopes->view, DWARF_INFO);
        if (!dwarf_formref_die(out, &die))
            break;
    }
    return NULL;
}

static const char *inherited_text(struct dwarf_scopes *scopes, Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited(scopes, die, name, &attribute));
}

/* A mangled name is the fuller one. In C a linkage name is an alias, such as `__GI_memcpy`. */
static const char *function_name(struct dwarf_scopes *scopes, Dwarf_Die die)
{
    const char *linked = inherited_text(scopes, die, DW_AT_linkage_name);
    if (!linked)
        linked = inherited_text(scopes, die, DW_AT_MIPS_linkage_name);
    if (linked && (text_starts_with(linked, "_Z") || text_starts_with(linked, "_R")))
        return linked;
    return inherited_text(scopes, die, DW_AT_name);
}

static unsigned first_line(struct dwarf_scopes *scopes, Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line;
    return dwarf_formudata(inherited(scopes, die, DW_AT_decl_line, &attribute), &line) == 0 ? line
                                                                                            : 0;
}

static bool load_lines(struct dwarf_scopes *scopes, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    return dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) == 0 &&
           dwarf_view_load_unit(scopes->view, DWARF_LINE, offset);
}

static struct chained_call place_of_address(Dwarf_Die *root, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(root, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct chained_call){ 0 };
    return (struct chained_call){ .file = dwarf_linesrc(row, NULL, NULL), .line = line };
}

static struct chained_call place_of_call(Dwarf_Die *root, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(root, &files, NULL) != 0)
        return (struct chained_call){ 0 };
    return (struct chained_call){ .file = dwarf_filesrc(files, file, NULL, NULL), .line = line };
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
    if (unit && !unit->die)
        index_unit(scopes, unit);
    if (!unit || !unit->die || !dwarf_offdie(scopes->dwarf, unit->die, &root))
        return;
    lines = lines && load_lines(scopes, &root);
    struct chained_call frame =
        lines ? place_of_address(&root, address) : (struct chained_call){ 0 };
    const char *directory = lines ? inherited_text(scopes, root, DW_AT_comp_dir) : NULL;
    frame.directory = directory;
    const struct indexed_range *range = range_index_find(&unit->ranges, address);
    if (range && unit->scopes.items[range->value].has_unread_scopes) {
        frame.name = MORE_INLINED_CALLS;
        *ARRAY_PUSH(chain) = frame;
        frame = (struct chained_call){ 0 };
    }
    if (!range)
        *ARRAY_PUSH(chain) = frame;
    for (uint32_t at = range ? range->value + 1 : 0;
         at && dwarf_offdie(scopes->dwarf, unit->scopes.items[at - 1].die, &die);
         at = unit->scopes.items[at - 1].caller) {
        frame.name = function_name(scopes, die);
        frame.first_line = frame.file ? first_line(scopes, die) : 0;
        *ARRAY_PUSH(chain) = frame;
        if (lines)
            frame = place_of_call(&root, &die);
        frame.directory = directory;
    }
}
