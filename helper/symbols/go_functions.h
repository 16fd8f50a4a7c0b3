/* What Go's tables say of one address. Both return false if it is not in Go code. */
#pragma once

#include "symbols/call_chain.h"
#include "symbols/go_module.h"

bool go_functions_describe(const struct go_module *module, uint64_t address,
                           struct go_function *out);

/* Fills the empty `chain`. */
bool go_functions_find(const struct go_module *module, uint64_t address, bool lines,
                       call_chain *chain);
