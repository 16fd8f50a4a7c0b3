/* Filters: which stacks of a profile to show, and in what shape.
 *
 * A pattern is a POSIX extended regular expression, in which \d is a digit too. It is sought in
 * each frame, or in the whole stack as folded text if it holds a `;`. */
#pragma once

#include "analysis/view.h"

#include <regex.h>

struct pattern {
    char *text;
    regex_t *regex;
};

typedef ARRAY(struct pattern) pattern_list;

/* All zeros changes nothing. The members are applied in this order. */
struct filter {
    /* Counted from the first sample; `until_ns` is outside, and 0 if there is no end. Only a source
     * knows when its samples were taken, so it applies these two itself: see filter_admits(). */
    uint64_t from_ns, until_ns;
    bool no_idle; /* see idle.h */
    struct view view;
    pattern_list keep;  /* only stacks that match one of these */
    pattern_list drop;  /* no stack that matches one of these */
    pattern_list focus; /* only stacks through such a frame, from the outermost one on */
    pattern_list hide;  /* such frames give their weight and callees to their callers */
    bool merge_threads; /* numbers in the names of processes and threads become `*` */
    bool fold_recursion;
    bool keeps_everything; /* for an output that holds more than it shows */
};

void filter_release(struct filter *filter);
DEFINE_AUTO_VALUE(filter_release, struct filter)

/* What a source has to keep of its samples. */
static inline struct detail filter_detail(const struct filter *filter)
{
    struct detail detail = view_detail(&filter->view);
    detail.everything = filter->keeps_everything;
    return detail;
}

/* Adds to one of a filter's lists. A wrong pattern is an ERROR_USAGE. */
struct error *filter_add_pattern(pattern_list *list, const char *text);

/* Takes "FROM,UNTIL" in seconds; either may be left out. */
struct error *filter_set_range(struct filter *filter, const char *text);

static inline bool filter_has_range(const struct filter *filter)
{
    return filter->from_ns || filter->until_ns;
}

/* Whether a sample taken `offset_ns` after the first one is in the time range. */
static inline bool filter_admits(const struct filter *filter, uint64_t offset_ns)
{
    return offset_ns >= filter->from_ns && (!filter->until_ns || offset_ns < filter->until_ns);
}

/* Notes, in a profile of the samples admitted, the weight of those that were not. */
void filter_note_range(struct profile *profile, double removed_weight);

/* Applies all but the time range, in place. Ids change; `info` stays, so `info.quality` still
 * describes all that was recorded. Only `no_idle`, `view.where`, `keep`, `drop` and `focus` remove
 * weight. Notes say how much, what else was changed, and which patterns matched nothing. */
void filter_apply(const struct filter *filter, struct profile *profile);
