/* Whose own time a stack is, in a list of functions.
 *
 *   - If it has language frames, the last one outside the language's standard library.
 *   - Otherwise, of a wait, a transfer or memory, the code that asked for it: the last frame
 *     outside the kernel, the C library, a standard library and wrappers of locks or allocators.
 *   - Otherwise, the last frame.
 *
 * A stack that goes on with a lock's holder or a waker is the waiter's. */
#pragma once

#include "analysis/code_origin.h"
#include "model/profile.h"

/* For each node of the profile's tree, the node that its weight belongs to: itself, or one of its
 * callers. The caller frees it. */
node_id *owners_of(const struct profile *profile);

/* What is known of one of a profile's names. */
struct name_facts {
    uint8_t origin; /* an enum code_origin */
    bool is_language, is_inlined, is_unnamed, is_entry, has_file;
    bool is_wrapper;  /* of a lock, or in a profile of memory of an allocator */
    bool ends_a_wait; /* or a transfer */
    bool starts_other_side, is_other_side;
};

/* By name. The caller frees it. */
struct name_facts *owners_facts(const struct profile *profile);

/* For each node, the last of its frames that is outside the kernel and the C library, or else its
 * owner. On the other side of a wait, it is of that side's frames. The caller frees it. */
node_id *owners_callers(const struct profile *profile, const struct name_facts *facts);
