/* Kept stacks with their relative weights, among which a known total is shared out. */
#pragma once

#include "kinds/waits/waits.h"

struct candidate {
    uint32_t kept;
    uint64_t weight;
    uint64_t length_ns; /* of its wait, as far as that is known */
    bool preempted;
};

/* All zeros is empty. */
struct pool {
    ARRAY(struct candidate) candidates;
    uint64_t excess_ns; /* of each weight */
    bool stale;         /* they serve until there is a newer one */
};

void pool_add(struct waits *waits, struct pool *pool, struct candidate candidate);
void pool_empty(struct waits *waits, struct pool *pool);
void pool_release(struct waits *waits, struct pool *pool);

/* Events lengthen every wait that they measure by a little. This takes that off, given what the
 * weights, which are times, would average without them. */
void pool_calibrate(struct pool *pool, uint64_t true_mean_ns);

/* What to share out, and when it was spent. */
struct portion {
    enum charge_reason reason;
    uint64_t amount_ns, from_ns, to_ns;
};

/* Charges the candidates by their weights, so that the parts add up. Sleep goes to no preempted
 * one, and the part of a wait under the minimum is dropped. False if there is none to charge. */
bool pool_share(struct waits *waits, const struct pool *pool, struct portion portion);
