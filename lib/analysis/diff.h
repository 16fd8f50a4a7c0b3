/* Two profiles side by side, stack by stack. */
#pragma once

#include "analysis/noise.h"

/* Appends another spelling of a frame. */
typedef void diff_speller(struct buffer *out, const char *frame, size_t length);

/* 0x7f3a becomes 0x..., as with difffolded.pl -s. */
diff_speller diff_without_hex;

/* What stays of a function from build to build: no line number, offset, address or thread id, and
 * no mark for being inlined or compiled at run time. */
diff_speller diff_function_name;

/* Gives `after` the stacks of `before` that it lacks, without weight, and returns the weights of
 * `before` by the nodes of `after`. The caller frees them. */
double *diff_align(struct profile *after, const struct profile *before);

/* Spells the profile's frames anew, which may merge stacks. It must have no steps. */
void diff_respell(struct profile *profile, diff_speller *spell);

/* For each node of an aligned profile, whether chance explains its change: in share if `by_share`,
 * else in weight; with its callees unless `by_self`. The caller frees the result. */
bool *diff_find_noise(const struct profile *after, const double *before,
                      const struct noise_run runs[2], bool by_share, bool by_self);
