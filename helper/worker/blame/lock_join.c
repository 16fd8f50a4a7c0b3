#include "worker/blame/lock_join.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    LONGEST_PUT_OFF_SECONDS = 60,
    /* A lock's holders are hidden if less than that part of so long a wait has any. */
    HIDDEN_MS = 50,
    EXPLAINED_ONE_IN = 4,
    MOST_HIDING = 1 << 16,
    MOST_WAKERS = 1 << 16,
};

/* So much of the time between two moments, a stack held a lock. */
struct hold {
    uint64_t lock;
    bool is_of_wake;
    pid_t tid;
    uint64_t from_ns, to_ns;
    uint64_t latest_ns; /* the last end of this and the lock's earlier ones */
    struct cause cause;
    pid_t sampled_for; /* if it is only a sample of the holds that this thread waited for */
};

typedef ARRAY(struct hold) hold_list;
typedef ARRAY(struct lock_span) span_list;

static void stack_free(struct lock_stack *stack)
{
    shared_stack_free(stack->whole);
    shared_stack_free(stack->waiter);
    free(stack->aliases.items);
    free(stack->held.items);
    free(stack);
}

static void drop_wakes(struct lock_join *join)
{
    ARRAY_EACH (wake, &join->wakes)
        shared_stack_free(wake->waker);
    join->wakes.count = 0;
}

void lock_join_release(struct lock_join *join)
{
    ARRAY_EACH (stack, &join->stacks)
        stack_free(*stack);
    drop_wakes(join);
    free(join->stacks.items);
    free(join->spans.items);
    free(join->ownerships.items);
    free(join->wakes.items);
    map_release(&join->by_kept);
    map_release(&join->hiding);
    map_release(&join->lock_of_waker);
    map_release(&join->released_ns);
}

void lock_join_add_stack(struct lock_join *join, uint32_t kept, const struct lock_stack *stack)
{
    struct lock_stack *own = xmalloc(sizeof(*own));
    *own = *stack;
    *ARRAY_PUSH(&join->stacks) = own;
    map_set_pointer(&join->by_kept, kept, own);
}

void lock_join_add_ownership(struct lock_join *join, struct ownership ownership)
{
    *ARRAY_PUSH(&join->ownerships) = ownership;
}

void lock_join_add_wake(struct lock_join *join, struct wake wake)
{
    shared_stack_use(wake.waker);
    *ARRAY_PUSH(&join->wakes) = wake;
}

void lock_join_charge(struct lock_join *join, const struct feed_charge *charge)
{
    struct lock_stack *stack = map_pointer(&join->by_kept, charge->kept);
    if (charge->reason == CHARGE_STACKLESS || !stack || stack->is_unread)
        join->unread_ns += charge->weight;
    if (stack && charge_is_continuous(charge))
        stack->asleep_ns = MAX(stack->asleep_ns, charge->to_ns);
    if (stack && charge->weight)
        *ARRAY_PUSH(&join->spans) = (struct lock_span){ stack, *charge };
}

void lock_join_discard(struct lock_join *join, uint32_t kept)
{
    struct lock_stack *stack = map_remove(&join->by_kept, kept);
    if (stack)
        stack->is_discarded = true;
}

static pid_t tid_of(const struct lock_stack *stack)
{
    return stack->whole->stack.tid;
}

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
                                                    tid_of(span->stack),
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
    return COMPARE(tid_of(a), tid_of(b)) ?: COMPARE(a->time_ns, b->time_ns);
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
        if ((COMPARE(tid_of(stacks[middle]), wake->woken)
                 ?: COMPARE(stacks[middle]->time_ns, wake->time_ns)) <= 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first && tid_of(stacks[first - 1]) == wake->woken &&
        was_still_waiting(stacks[first - 1], wake))
        return stacks[first - 1];
    return first < join->stacks.count && tid_of(stacks[first]) == wake->woken &&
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

static int compare_locks(const struct hold *a, const struct hold *b)
{
    return COMPARE(a->lock, b->lock) ?: COMPARE(a->is_of_wake, b->is_of_wake);
}

static int compare_holds(const void *left, const void *right)
{
    const struct hold *a = left, *b = right;
    return compare_locks(a, b) ?: COMPARE(a->from_ns, b->from_ns);
}

static void sort_holds(hold_list *holds)
{
    if (holds->count)
        qsort(holds->items, holds->count, sizeof(struct hold), compare_holds);
    ARRAY_EACH (hold, holds)
        hold->latest_ns = hold > holds->items && !compare_locks(hold - 1, hold)
                              ? MAX(hold[-1].latest_ns, hold->to_ns)
                              : hold->to_ns;
}

static bool needs_wakes(const struct lock_join *join, const struct lock_stack *stack)
{
    return stack->may_be_unowned && join->sees_wakes;
}

/* The index of the first that is not before that one. */
static size_t find_hold(const hold_list *holds, const struct hold *sought)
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

/* Adds each hold of the waiter's lock, weighed by how long the wait and the hold were at once. */
static void add_overlaps(const struct lock_join *join, const hold_list *holds,
                         const struct lock_span *wait, cause_list *out)
{
    uint64_t from_ns = wait->charge.from_ns, to_ns = MAX(wait->charge.to_ns, from_ns + 1);
    struct hold sought = { wait->stack->awaited, needs_wakes(join, wait->stack), .from_ns = to_ns };
    size_t at = find_hold(holds, &sought);
    double density = (double)wait->charge.weight / (double)(to_ns - from_ns);
    for (; at && !compare_locks(&holds->items[at - 1], &sought) &&
           holds->items[at - 1].latest_ns > from_ns;
         at--) {
        const struct hold *hold = &holds->items[at - 1];
        if (hold->to_ns <= from_ns || hold->sampled_for || hold->tid == tid_of(wait->stack))
            continue;
        struct cause cause = hold->cause;
        cause.weight *= density * (double)(MIN(hold->to_ns, to_ns) - MAX(hold->from_ns, from_ns)) /
                        (double)(hold->to_ns - hold->from_ns);
        cause_list_add(out, cause);
    }
}

/* Polled waits have no exact times, so overlaps with them would be few and mostly long. */
static void learn_sampled_holds(const struct lock_join *join, const hold_list *holds,
                                const struct lock_stack *waiter)
{
    struct hold sought = { waiter->awaited, .is_of_wake = true };
    for (size_t at = find_hold(holds, &sought);
         at < holds->count && !compare_locks(&holds->items[at], &sought); at++)
        if (holds->items[at].sampled_for == tid_of(waiter))
            causes_learn(join->causes, waiter->waiter->place, holds->items[at].cause);
}

/* Failing all else: where other threads were seen to run while they held the lock. */
static void add_running_holders(const hold_list *holds, const struct lock_stack *waiter,
                                cause_list *out)
{
    ARRAY_EACH (hold, holds)
        if (hold->lock == waiter->awaited && !hold->is_of_wake && hold->tid != tid_of(waiter) &&
            hold->cause.reason == CHARGE_PLAIN)
            cause_list_add(out, hold->cause);
}

/* One thread's waits for one lock, with one stack. */
struct wait_group {
    const struct lock_stack *stack;
    struct waited waited;
    cause_list causes;
};

static void output(struct lock_join *join, const hold_list *holds, struct wait_group *group)
{
    const struct lock_stack *stack = group->stack;
    double missing = (double)group->waited.weight - cause_list_weight(&group->causes);
    bool hides =
        stack->may_hide_holders && !stack->may_be_unowned && missing > HIDDEN_MS * NS_PER_MS &&
        cause_list_weight(&group->causes) * EXPLAINED_ONE_IN < (double)group->waited.weight;
    if (hides && join->hiding.count < MOST_HIDING)
        map_set_number(&join->hiding, stack->awaited, true);
    bool is_unknown = hides || (stack->may_be_unowned && !join->sees_wakes);
    AUTO(cause_list_release) cause_list running = { 0 };
    const cause_list *usual = is_unknown ? NULL : causes_usual(join->causes, stack->waiter->place);
    if (!usual && !is_unknown) {
        add_running_holders(holds, stack, &running);
        usual = running.count ? &running : NULL;
    }
    if (usual)
        cause_list_add_scaled(&group->causes, usual, missing);
    else
        cause_list_add(&group->causes,
                       (struct cause){ .word = hides || stack->may_be_unowned ? FRAME_UNKNOWN_HOLDER
                                                                              : FRAME_STACKLESS,
                                       .weight = missing });
    causes_divide(join->causes, &group->waited, &group->causes);
    cause_list_release(&group->causes);
}

static uint64_t group_key(const struct lock_stack *stack)
{
    return hash_combine(hash_combine(stack->awaited, stack->waiter->hash),
                        (uint64_t)tid_of(stack) << 1 | stack->may_be_unowned);
}

/* Leaves in the span what came before its lock's last release, and returns the rest. */
static struct lock_span split_at_release(const struct lock_join *join, struct lock_span *wait)
{
    struct lock_span rest = *wait;
    struct feed_charge *charge = &wait->charge;
    uint64_t released_ns = map_number(&join->released_ns, wait->stack->awaited);
    rest.charge.from_ns = charge->to_ns = MIN(MAX(released_ns, charge->from_ns), charge->to_ns);
    charge->weight = MIN(charge->weight, (charge->to_ns - charge->from_ns) / NS_PER_US * NS_PER_US);
    charge->count = MIN(charge->count, charge->weight > 0);
    rest.charge.weight -= charge->weight;
    return rest;
}

static bool awaits_wake(const struct lock_join *join, const struct lock_span *wait, uint64_t now)
{
    return needs_wakes(join, wait->stack) && !wait->stack->is_discarded &&
           charge_is_continuous(&wait->charge) &&
           wait->charge.from_ns + LONGEST_PUT_OFF_SECONDS * NS_PER_SECOND > now;
}

/* Leaves only the spans that are put off. */
static void output_waits(struct lock_join *join, const hold_list *holds, uint64_t now, bool is_last)
{
    ARRAY(struct wait_group) groups = { 0 };
    AUTO(map_release) struct map place_of_key = { 0 };
    size_t kept = 0;
    ARRAY_EACH (span, &join->spans) {
        struct lock_span wait = *span;
        if (!wait.stack->waiter)
            continue;
        if (!is_last && awaits_wake(join, &wait, now)) {
            join->spans.items[kept] = split_at_release(join, &wait);
            kept += join->spans.items[kept].charge.weight > 0;
        }
        if (!wait.charge.weight)
            continue;
        uint64_t key = group_key(wait.stack);
        if (!map_number(&place_of_key, key)) {
            *ARRAY_PUSH(&groups) =
                (struct wait_group){ wait.stack, .waited.waiter = wait.stack->waiter };
            map_set_number(&place_of_key, key, groups.count);
        }
        struct wait_group *group = &groups.items[map_number(&place_of_key, key) - 1];
        waited_add(&group->waited, &wait.charge);
        add_overlaps(join, holds, &wait, &group->causes);
    }
    join->spans.count = kept;
    ARRAY_EACH (group, &groups) {
        ARRAY_EACH (cause, &group->causes)
            causes_learn(join->causes, group->stack->waiter->place, *cause);
        if (needs_wakes(join, group->stack))
            learn_sampled_holds(join, holds, group->stack);
    }
    ARRAY_EACH (group, &groups)
        output(join, holds, group);
    free(groups.items);
}

/* Frees the stacks that are done with, and forgets the releases of locks that nobody waits for. */
static void sweep(struct lock_join *join)
{
    struct map released_ns = { 0 };
    ARRAY_EACH (stack, &join->stacks)
        (*stack)->is_in_use = false;
    ARRAY_EACH (span, &join->spans)
        span->stack->is_in_use = true;
    size_t kept = 0;
    ARRAY_EACH (each, &join->stacks) {
        struct lock_stack *stack = *each;
        uint64_t time_ns = map_number(&join->released_ns, stack->awaited);
        if (time_ns)
            map_set_number(&released_ns, stack->awaited, time_ns);
        if (stack->is_discarded && !stack->is_in_use)
            stack_free(stack);
        else
            join->stacks.items[kept++] = stack;
    }
    join->stacks.count = kept;
    map_release(&join->released_ns);
    join->released_ns = released_ns;
}

void lock_join_flush(struct lock_join *join, uint64_t now, bool is_last)
{
    hold_list holds = { 0 };
    find_sleeping_owners(join);
    add_holds_of_owners(join, &holds);
    add_holds_of_wakers(join, &holds);
    sort_holds(&holds);
    output_waits(join, &holds, now, is_last);
    free(holds.items);
    drop_wakes(join);
    sweep(join);
}
