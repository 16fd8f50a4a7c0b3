/* A spec's fields, as DWARF describes them. */
#pragma once

#include "runtimes/layout/values.h"

#include <elfutils/libdw.h>

/* An enumerator with this before its name stands for a macro. */
#define LAYOUT_MACRO_PREFIX "macro_"

/* Reads every unit once. Fills one element for each field. */
void layout_values_from_dwarf(const struct layout_spec *spec, Dwarf *dwarf,
                              struct field_values *out);
