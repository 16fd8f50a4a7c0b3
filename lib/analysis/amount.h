/* Times, sizes and measured numbers, rounded for people. */
#pragma once

#include "base/buffer.h"
#include "model/kind.h"

struct profile_info;

/* To three digits, as in "71.9 s", "412 ms", "1.20 GiB" and "12,300". */
void spell_amount(struct buffer *out, double amount, enum unit unit);

/* Whether the profile counts a time or a size. */
bool weight_is_amount(const struct profile_info *info);

/* As a time or a size if that is what the profile counts, else as its exact count. */
void spell_weight(struct buffer *out, const struct profile_info *info, double weight);
