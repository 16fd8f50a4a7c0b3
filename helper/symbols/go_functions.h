/* What Go's tables say of one address. Both return false if it is not in Go code. */
#pragma once

#include "symbols/call_chain.h"
#include "symbols/go_module.h"

/* What Go's pclntab says of the code at `address`. */
struct go_function {
    const char *name;
    uint32_t frame_bytes; /* from the stack pointer up to the return address */
    bool top_frame;       /* nothing calls it: a stack ends here */
    bool switches_stack;  /* writes the stack pointer, so `frame_bytes` may not hold */
};

bool go_functions_describe(const struct go_module *module, uint64_t address,
                           struct go_function *out);

/* The bounds of a function. It looks at each in turn. */
bool go_functions_bounds(const struct go_module *module, const char *name, uint64_t *start,
                         uint64_t *end);

/* Fills the empty `chain`. */
bool go_functions_find(const struct go_module *module, uint64_t address, bool lines,
                       call_chain *chain);
