#include "worker/blame/lock_holds.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    MOST_WAKERS = 1 << 16
};

static bool is_owner(const struct lock_stack *stack, const struct ownership *ownership)
{
    ARRAY_EACH (alias, &stack->aliases)
        if (*alias == ownership->alias)
            return true;
    return stack->whole->stack.pid == ownership->pid && ownership->address >= stack->stack_start &&
           ownership->address < stack->stack_end;
}

static void add_held(struct lock_stack *stack, uint64_t lock)
{
    ARRAY_EACH (held, &stack->held)
        if (*held == lock)
            return;
    *ARRAY_PUSH(&stack->held) = lock;
}

static int compare_ownerships(const void *left, const void *right)
{
    const struct ownership *a = left, *b = right;
    return COMPARE(a->alias, b->alias) ?: COMPARE(a->time_ns, b->time_ns);
}

/* The first of those that is not before that time. */
static const struct ownership *first_from(const struct ownership *first,
                                          const struct ownership *end, uint64_t time_ns)
{
    while (first < end) {
        const struct ownership *middle = first + (end - first) / 2;
        if (middle->time_ns < time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* A thread that is off the CPUs neither takes a lock nor gives one up. */
static void find_sleeping_owners(struct lock_join *join)
{
    if (!join->ownerships.count)
        return;
    qsort(join->ownerships.items, join->ownerships.count, sizeof(struct ownership),
          compare_ownerships);
    const struct ownership *first = join->ownerships.items, *last = first + join->ownerships.count;
    for (const struct ownership *end = first; first < last; first = end) {
        while (end < last && end->alias == first->alias)
            end++;
        ARRAY_EACH (span, &join->spans) {
            if (span->charge.reason == CHARGE_PLAIN || !charge_is_continuous(&span->charge) ||
                !is_owner(span->stack, first))
                continue;
            for (const struct ownership *seen = first_from(first, end, span->charge.from_ns);
                 seen < end && seen->time_ns < span->charge.to_ns; seen++)
                add_held(span->stack, seen->lock);
        }
    }
    join->ownerships.count = 0;
}

static void add_holds_of_owners(const struct lock_join *join, hold_list *holds)
{
    ARRAY_EACH (span, &join->spans) {
        const struct feed_charge *charge = &span->charge;
        /* In a burst it is mostly the collector that preempts a thread, and just as that has taken
         * a lock. So long and short holds would weigh alike. */
        if (charge->is_spread && charge->reason == CHARGE_RUNNABLE)
            continue;
        enum charge_reason reason =
            charge->reason == CHARGE_WOKEN || charge->reason == CHARGE_PREEMPTED ? CHARGE_RUNNABLE
                                                                                 : charge->reason;
        ARRAY_EACH (lock, &span->stack->held)
            if (*lock != span->stack->awaited)
                *ARRAY_PUSH(holds) = (struct hold){ *lock,
                                                    false,
                                                    lock_stack_tid(span->stack),
                                                    charge->from_ns,
                                                    MAX(charge->to_ns, charge->from_ns + 1),
                                                    .cause = { span->stack->whole, NULL, reason,
                                                               (double)charge->weight } };
    }
}

static int compare_stacks(const void *left, const void *right)
{
    const struct lock_stack *a = *(struct lock_stack *const *)left,
                            *b = *(struct lock_stack *const *)right;
    return COMPARE(lock_stack_tid(a), lock_stack_tid(b)) ?: COMPARE(a->time_ns, b->time_ns);
}

/* A thread that is polled may have run on since its last stack, and be woken from another sleep. */
static bool was_still_waiting(const struct lock_stack *stack, const struct wake *wake)
{
    return stack->waiter && !stack->was_woken &&
           MAX(stack->time_ns, stack->asleep_ns) >= wake->watched_ns;
}

/* The stack that the woken thread had, if it is a waiter's. The stacks are sorted. */
static struct lock_stack *woken_stack(const struct lock_join *join, const struct wake *wake)
{
    struct lock_stack *const *stacks = join->stacks.items;
    size_t first = 0;
    for (size_t end = join->stacks.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if ((COMPARE(lock_stack_tid(stacks[middle]), wake->woken)
                 ?: COMPARE(stacks[middle]->time_ns, wake->time_ns)) <= 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first && lock_stack_tid(stacks[first - 1]) == wake->woken &&
        was_still_waiting(stacks[first - 1], wake))
        return stacks[first - 1];
    return first < join->stacks.count && lock_stack_tid(stacks[first]) == wake->woken &&
                   stacks[first]->waiter &&
                   stacks[first]->time_ns < wake->time_ns + WAKE_EARLY_US * NS_PER_US
               ? stacks[first]
               : NULL;
}

static int compare_wakes(const void *left, const void *right)
{
    return COMPARE(((const struct wake *)left)->time_ns, ((const struct wake *)right)->time_ns);
}

/* What a wake-up ended: a hold of that lock, which began no earlier than that time. */
struct release {
    uint64_t lock, earliest_ns;
    bool is_sampled;
};

/* If only some threads are watched, the release before may have gone unseen, and long and short
 * holds would weigh alike. But that release woke this waker, so its watch bounds the hold. */
static uint64_t start_of_both_watches(const struct wake *wake)
{
    return MIN(MAX(wake->watched_ns, wake->waker_watched_ns), wake->time_ns - NS_PER_US);
}

/* No lock if the woken thread's stack is not known, or is no waiter's. */
static struct release release_by_waiter(struct lock_join *join, const struct wake *wake)
{
    struct lock_stack *woken = woken_stack(join, wake);
    if (!woken)
        return (struct release){ 0 };
    woken->was_woken = true;
    if (!woken->waits_alone) {
        if (join->lock_of_waker.count >= MOST_WAKERS)
            map_release(&join->lock_of_waker);
        map_set_number(&join->lock_of_waker, wake->waker->hash, woken->awaited);
        if (wake->waker_watched_ns)
            return (struct release){ woken->awaited, start_of_both_watches(wake), true };
    }
    /* Only a waiter that is known to have slept on can tell of the time before the watch. */
    return (struct release){ woken->awaited, woken->is_in_use ? 1 : wake->watched_ns, false };
}

static void add_holds_of_wakers(struct lock_join *join, hold_list *holds)
{
    if (!join->wakes.count || !join->stacks.count)
        return;
    qsort(join->stacks.items, join->stacks.count, sizeof(struct lock_stack *), compare_stacks);
    qsort(join->wakes.items, join->wakes.count, sizeof(struct wake), compare_wakes);
    AUTO(free) struct release *releases = xcalloc(join->wakes.count, sizeof(*releases));
    for (size_t i = 0; i < join->wakes.count; i++)
        releases[i] = release_by_waiter(join, &join->wakes.items[i]);
    ARRAY_EACH (wake, &join->wakes) {
        struct release release = releases[wake - join->wakes.items];
        if (!release.lock && wake->waker_watched_ns)
            release = (struct release){ map_number(&join->lock_of_waker, wake->waker->hash),
                                        start_of_both_watches(wake), true };
        uint64_t from_ns = MAX(map_number(&join->released_ns, release.lock), release.earliest_ns);
        if (!release.lock || from_ns >= wake->time_ns)
            continue;
        map_set_number(&join->released_ns, release.lock, wake->time_ns);
        *ARRAY_PUSH(holds) =
            (struct hold){ release.lock,
                           true,
                           wake->waker->stack.tid,
                           from_ns,
                           wake->time_ns,
                           .cause = { wake->waker, .weight = (double)(wake->time_ns - from_ns) },
                           release.is_sampled ? wake->woken : 0 };
    }
}

int hold_compare_locks(const struct hold *a, const struct hold *b)
{
    return COMPARE(a->lock, b->lock) ?: COMPARE(a->is_of_wake, b->is_of_wake);
}

static int compare_holds(const void *left, const void *right)
{
    const struct hold *a = left, *b = right;
    return hold_compare_locks(a, b) ?: COMPARE(a->from_ns, b->from_ns);
}

static void sort_holds(hold_list *holds)
{
    if (holds->count)
        qsort(holds->items, holds->count, sizeof(struct hold), compare_holds);
    ARRAY_EACH (hold, holds)
        hold->latest_ns = hold > holds->items && !hold_compare_locks(hold - 1, hold)
                              ? MAX(hold[-1].latest_ns, hold->to_ns)
                              : hold->to_ns;
}

hold_list lock_holds_of(struct lock_join *join)
{
    hold_list holds = { 0 };
    find_sleeping_owners(join);
    add_holds_of_owners(join, &holds);
    add_holds_of_wakers(join, &holds);
    sort_holds(&holds);
    return holds;
}

size_t lock_holds_find(const hold_list *holds, const struct hold *sought)
{
    size_t at = 0;
    for (size_t end = holds->count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (compare_holds(&holds->items[middle], sought) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}
