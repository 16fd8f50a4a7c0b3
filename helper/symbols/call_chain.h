#pragma once

#include "base/memory.h"
#include "symbols/image.h"

/* The functions at one address, the most deeply inlined first. The strings lie in mapped files, and
 * names are still mangled, or NULL if unknown. */
typedef ARRAY(struct source_frame) call_chain;

enum {
    CALL_CHAIN_MAX = 256
};
