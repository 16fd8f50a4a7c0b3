#include "worker/waiters.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    POLLING_REPEATS = 2, /* that count as standing still, for one that cannot be seen to */
};

static uint64_t key_of(uint64_t scope, uint64_t number)
{
    return XXH3_64bits_withSeed(&number, sizeof(number), scope);
}

/* A lock may be shared with another process of the same container. */
static uint64_t container_of(const struct waiter *waiter)
{
    return waiter->tid == waiter->inner_tid ? 0 : (uint64_t)waiter->cgroup << 32;
}

void waiters_release(struct waiters *waiters)
{
    ARRAY_EACH (waiter, &waiters->all)
        free(waiter->stack.frames.items);
    free(waiters->all.items);
    map_release(&waiters->of_tid);
    map_release(&waiters->of_inner_tid);
    map_release(&waiters->of_self);
    *waiters = (struct waiters){ 0 };
}

struct waiter *waiters_add(struct waiters *waiters, struct waiter waiter)
{
    *ARRAY_PUSH(&waiters->all) = waiter;
    size_t index = waiters->all.count;
    if (waiter.tid) {
        map_set_number(&waiters->of_tid, waiter.tid, index);
        map_set_number(&waiters->of_inner_tid, key_of(waiter.pid, waiter.inner_tid), index);
        map_set_number(&waiters->of_inner_tid, key_of(container_of(&waiter), waiter.inner_tid),
                       index);
    }
    return &waiters->all.items[index - 1];
}

static struct waiter *find(const struct waiters *waiters, const struct map *map, uint64_t key)
{
    size_t index = map_number(map, key);
    return index ? &waiters->all.items[index - 1] : NULL;
}

struct waiter *waiters_find(const struct waiters *waiters, pid_t tid)
{
    return find(waiters, &waiters->of_tid, tid);
}

struct waiter *waiters_find_task(const struct waiters *waiters, pid_t pid, uint64_t self)
{
    struct waiter *found = self ? find(waiters, &waiters->of_self, key_of(pid, self)) : NULL;
    return found && !found->tid ? found : NULL;
}

struct waiter *waiters_find_inner(const struct waiters *waiters, const struct waiter *neighbour,
                                  pid_t inner_tid)
{
    if (inner_tid <= 0)
        return NULL;
    return find(waiters, &waiters->of_inner_tid, key_of(neighbour->pid, inner_tid))
               ?: find(waiters, &waiters->of_inner_tid, key_of(container_of(neighbour), inner_tid));
}

static struct waiter *next_in_cycle(const struct waiter *waiter)
{
    return waiter->is_timed ? NULL : waiter->awaited;
}

static bool is_stuck(const struct waiter *waiter)
{
    return waiter->repeats >= (waiter->stood_still ? 1
                               : waiter->polls     ? POLLING_REPEATS
                                                   : UINT_MAX);
}

static void judge_cycle(struct waiter *first)
{
    bool all_stuck = true;
    for (struct waiter *each = first; !each->in_cycle; each = next_in_cycle(each)) {
        each->in_cycle = true;
        all_stuck &= is_stuck(each);
    }
    for (struct waiter *each = first; all_stuck && !each->is_deadlocked; each = next_in_cycle(each))
        each->is_deadlocked = true;
}

static void find_changing_locks(struct waiters *waiters)
{
    AUTO(map_release) struct map first_waiters = { 0 }, changing = { 0 };
    ARRAY_EACH (waiter, &waiters->all) {
        uint64_t key = key_of(waiter->pid, waiter->lock);
        const struct waiter *other = map_pointer(&first_waiters, key);
        if (waiter->lock && !other)
            map_set_pointer(&first_waiters, key, waiter);
        else if (other && (other->owner != waiter->owner || other->owner_tid != waiter->owner_tid))
            map_set_number(&changing, key, 1);
    }
    ARRAY_EACH (waiter, &waiters->all)
        waiter->lock_changes_hands = map_number(&changing, key_of(waiter->pid, waiter->lock));
}

void waiters_link(struct waiters *waiters)
{
    struct waiter *first = waiters->all.items;
    ARRAY_EACH (waiter, &waiters->all) {
        waiter->is_awaited = waiter->in_cycle = waiter->is_deadlocked = false;
        if (waiter->self)
            map_set_number(&waiters->of_self, key_of(waiter->pid, waiter->self),
                           waiter - first + 1);
    }
    find_changing_locks(waiters);
    ARRAY_EACH (waiter, &waiters->all) {
        waiter->awaited = waiter->lock_changes_hands ? NULL
                          : waiter->owner
                              ? find(waiters, &waiters->of_self, key_of(waiter->pid, waiter->owner))
                              : waiters_find_inner(waiters, waiter, waiter->owner_tid);
        if (waiter->awaited)
            waiter->awaited->is_awaited = true;
    }
    /* Each waits for one other at most, so a path that meets itself has found a cycle. */
    AUTO(free) struct waiter **path_of = xcalloc(waiters->all.count + 1, sizeof(struct waiter *));
    ARRAY_EACH (start, &waiters->all) {
        struct waiter *each = start;
        for (; each && !path_of[each - first]; each = next_in_cycle(each))
            path_of[each - first] = start;
        if (each && path_of[each - first] == start)
            judge_cycle(each);
    }
}
