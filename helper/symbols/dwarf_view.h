/* A file's DWARF, opened for one purpose. libdw inflates every compressed section at once, which
 * for the C library alone costs more than a whole job. A view inflates only what it needs. */
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

enum dwarf_purpose {
    DWARF_FOR_UNWINDING,
    DWARF_FOR_INLINES,
    DWARF_FOR_LINES, /* and inlines */
};

/* All zeros is no view. */
struct dwarf_view {
    Dwarf *dwarf;
    struct elf_file *inflated;
};

/* `name` is a section's without ".debug_". NULL if it is absent, compressed or not. */
const struct elf_section *dwarf_section(const struct elf_file *file, const char *name);

/* `dwarf` is NULL if there is none, if it is damaged, or if it would inflate to more than 4 GB. */
struct dwarf_view dwarf_view_open(const struct elf_file *file, enum dwarf_purpose purpose);
void dwarf_view_release(struct dwarf_view *view);
