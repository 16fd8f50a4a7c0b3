/* A stretch of time that samples are chosen from, by when they were taken. */
#pragma once

#include "analysis/filter.h"
#include "base/clock.h"
#include "blocks/block.h"

/* On the wall clock. The end is outside, so windows that touch add up to the whole. */
struct window {
    uint64_t start_ns, end_ns;
};

#define WINDOW_OPEN ((struct window){ 0, UINT64_MAX })

/* Reads -S and -T as PCPIntro(1) describes them, for archives whose fetches span `archive`. Either
 * may be NULL, which leaves that side open, or a time of ISO 8601. A time of day that the archives
 * reach more than once is refused. */
struct error *window_parse(const char *start, const char *end, struct window archive,
                           struct window *window);

/* Applies the filter's range, counted from `origin_ns` or the window's start if that is later. */
void window_narrow(struct window *window, const struct filter *filter, uint64_t origin_ns);

/* Whether anything from `first_ns` up to and including `last_ns` may lie in it. A sample counts
 * from the start of its tick. */
static inline bool window_meets(struct window window, uint64_t first_ns, uint64_t last_ns)
{
    return first_ns - first_ns % BLOCK_TICK_NS < window.end_ns && last_ns >= window.start_ns;
}

/* Reduces a profile's times to those in the window. */
void window_describe(struct window window, struct profile_info *info);
