/* Inlined calls and source lines from DWARF. A compilation unit is read once, when first hit. */
#pragma once

#include "symbols/call_chain.h"
#include "symbols/dwarf_view.h"

struct dwarf_scopes;

/* Borrows `view`. */
struct dwarf_scopes *dwarf_scopes_new(struct dwarf_view *view);
void dwarf_scopes_free(struct dwarf_scopes *scopes);

/* Fills the empty `chain`, or leaves it so if no unit covers `address`. */
void dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address, bool lines,
                       call_chain *chain);
