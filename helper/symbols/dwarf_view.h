/* A file's DWARF, opened for one purpose. libdw inflates every compressed section at once, which
 * for the C library alone costs more than a whole job. A view inflates only the sections that it
 * needs, and the two largest only as far as they are asked for. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/inflation.h"

#include <elfutils/libdw.h>

enum dwarf_purpose {
    DWARF_FOR_UNWINDING,
    DWARF_FOR_NAMES,
};

/* The sections that are rows of units, each of which begins with its length. */
enum dwarf_units {
    DWARF_INFO,
    DWARF_LINE,
    DWARF_UNITS_COUNT
};

/* All zeros is no view. */
struct dwarf_view {
    Dwarf *dwarf;
    const struct elf_file *source;
    struct elf_file *inflated; /* NULL if libdw reads `source` itself */
    struct cursor room;        /* that `inflated` lies in */
    struct inflation units[DWARF_UNITS_COUNT];
};

/* `name` is a section's without ".debug_". NULL if it is absent, compressed or not. */
const struct elf_section *dwarf_section(const struct elf_file *file, const char *name);

/* `dwarf` is NULL if there is none, if it is damaged, or if it would inflate to more than 4 GB. */
struct dwarf_view dwarf_view_open(const struct elf_file *file, enum dwarf_purpose purpose);
void dwarf_view_release(struct dwarf_view *view);

/* Call one of these before libdw reads such a section: what is not inflated yet reads as zeros. The
 * first loads the unit at `offset` and all before it. They return false if it is damaged. */
bool dwarf_view_load_unit(struct dwarf_view *view, enum dwarf_units section, uint64_t offset);
bool dwarf_view_load_all(struct dwarf_view *view, enum dwarf_units section);

/* The contents of .debug_aranges; empty if there is none. */
struct cursor dwarf_view_aranges(const struct dwarf_view *view);

/* Consumes a unit's length, and returns it. `offset_bytes` becomes 4 or 8. */
uint64_t dwarf_unit_length(struct cursor *unit, size_t *offset_bytes);
