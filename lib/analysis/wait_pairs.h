/* The table of a kind=lock or kind=offwake profile: who waited, for what, and because of whom. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/* Appends the `limit` largest pairs of a waiting function and a function on the other side. It
 * appends nothing for a profile that has no such stacks. */
void wait_pairs_add_table(const struct profile *profile, size_t limit, struct buffer *out);
