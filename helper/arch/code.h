/* What an image's machine code says about its frames, for code without unwind tables: musl,
 * hand-written assembly, the start-up files. Addresses are as linked. */
#pragma once

#include "symbols/image.h"
#include "unwind/rule.h"

/* Whether this is where a signal handler returns to. */
bool code_returns_from_signal(struct image *image, uint64_t address);

/* Whether a call instruction ends here, as it must before a return address. */
bool code_follows_call(struct image *image, uint64_t address);

/* Follows the code to where it returns or, if it never does, from where its function begins.
 * Leaves *rule alone if neither settles the frame's layout. */
void code_infer_rule(struct image *image, uint64_t address, bool is_return_address,
                     struct unwind_rule *rule);
