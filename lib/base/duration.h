/* Lengths of time as people write them: 500us, 1.5s, 10 minutes, 1h30m. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* For `bare_unit_ns`: a number other than 0 must have a unit. */
#define DURATION_NEEDS_UNIT 0

/* Parses all of `text`. A last number without a unit counts in `bare_unit_ns`. Returns false for a
 * sign, an exponent, an unknown unit, or more than a century. */
bool duration_parse(const char *text, uint64_t bare_unit_ns, uint64_t *ns);

/* Adds it in the largest of s, ms, us and ns in which it is a whole number. */
void duration_spell_exact(struct buffer *out, uint64_t ns);
