#include "kinds/waits/pool.h"

#include <sys/param.h>

enum {
    LEAST_EXCESS_NS = 2000, /* what the events cost at two switches, besides the samples */
    MOST_EXCESS_NS = 6000,
    /* Of earlier bursts, where only the other side's shares matter and not their moments. A burst
     * that has few samples would otherwise give them all the weight until the next. */
    KEPT_FOR_OTHER_SIDE = 24,
};

static void keep_latest(struct waits *waits, struct pool *pool, size_t count)
{
    struct candidate *items = pool->candidates.items;
    size_t dropped = pool->candidates.count - MIN(count, pool->candidates.count);
    for (size_t i = 0; i < dropped; i++)
        waits_replace(waits, &items[i].kept, 0);
    pool->candidates.count -= dropped;
    if (dropped)
        memmove(items, items + dropped, pool->candidates.count * sizeof(*items));
    pool->stale = false;
}

void pool_empty(struct waits *waits, struct pool *pool)
{
    keep_latest(waits, pool, 0);
}

void pool_add(struct waits *waits, struct pool *pool, struct candidate candidate)
{
    if (pool->stale)
        keep_latest(waits, pool,
                    waits->sampler->request->kind->other_side ? KEPT_FOR_OTHER_SIDE : 0);
    *ARRAY_PUSH(&pool->candidates) = candidate;
}

void pool_release(struct waits *waits, struct pool *pool)
{
    pool_empty(waits, pool);
    free(pool->candidates.items);
}

void pool_calibrate(struct pool *pool, uint64_t true_mean_ns)
{
    uint64_t total = 0;
    ARRAY_EACH (candidate, &pool->candidates)
        total += candidate->weight;
    uint64_t mean_ns = total / MAX(pool->candidates.count, 1);
    uint64_t excess_ns = mean_ns - MIN(true_mean_ns, mean_ns);
    pool->excess_ns = MIN(MAX(excess_ns, LEAST_EXCESS_NS), MOST_EXCESS_NS);
}

static uint64_t weight_for(const struct pool *pool, const struct candidate *candidate,
                           enum charge_reason reason)
{
    if (reason == CHARGE_SLEEPING && candidate->preempted)
        return 0;
    return candidate->weight - MIN(pool->excess_ns, candidate->weight / 2);
}

bool pool_share(struct waits *waits, const struct pool *pool, struct portion portion)
{
    uint64_t total = 0, so_far = 0, given_ns = 0;
    ARRAY_EACH (candidate, &pool->candidates)
        total += weight_for(pool, candidate, portion.reason);
    if (!total)
        return false;
    ARRAY_EACH (candidate, &pool->candidates) {
        so_far += weight_for(pool, candidate, portion.reason);
        uint64_t part_ns = (unsigned __int128)portion.amount_ns * so_far / total - given_ns;
        given_ns += part_ns;
        if (candidate->length_ns >= waits->min_wait_ns)
            waits_spread(waits, candidate->kept, portion.reason, portion.from_ns, portion.to_ns,
                         part_ns);
    }
    return true;
}
