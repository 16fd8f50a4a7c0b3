/* A flame graph as Grafana takes it: the largest frames, level by level. It has one side, or two to
 * compare. */
#pragma once

#include "query/query.h"

struct bar {
    uint32_t parent, name; /* indexes; bar 0 is the root, with name 0 */
    uint32_t level;
    int64_t start[2], total[2], self[2];
};

/* All zeros is empty. */
struct bars {
    ARRAY(struct bar) all; /* by level, and then from left to right; none without any weight */
    ARRAY(char *) names;   /* valid UTF-8 */
    unsigned sides;
};

void bars_release(struct bars *bars);
DEFINE_AUTO_VALUE(bars_release, struct bars)

/* Keeps the `most` largest frames, and puts a bar named "other" in place of each one's remaining
 * callees. The root's name tells what the results lack. `right` may be NULL, and is added to `left`
 * otherwise. */
void bars_make(struct query_result *left, const struct query_result *right, size_t most,
               struct bars *bars);

/* Appends a level's numbers as Pyroscope has them: for each side the gap to the bar before, the
 * total and the self weight, and then the name. Returns the first bar of the next level. */
size_t bars_level(const struct bars *bars, size_t first,
                  void (*add)(struct buffer *out, uint64_t number), struct buffer *out);

int64_t bars_max_self(const struct bars *bars);
