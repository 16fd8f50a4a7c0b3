#pragma once

#include "base/buffer.h"

/* Adds a symbol as its programmer would write it: C++ and Rust decoded, and without argument list,
 * symbol version or compiler's hash. What cannot be decoded is added as it is. */
void demangle_add(struct buffer *out, const char *symbol);
