#include "worker/blame/lock_join.h"

#include "base/clock.h"
#include "worker/blame/lock_holds.h"

#include <sys/param.h>

enum {
    LONGEST_PUT_OFF_SECONDS = 60,
    /* A lock's holders are hidden if less than that part of so long a wait has any. */
    HIDDEN_MS = 50,
    EXPLAINED_ONE_IN = 4,
    MOST_HIDING = 1 << 16,
};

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

static bool needs_wakes(const struct lock_join *join, const struct lock_stack *stack)
{
    return stack->may_be_unowned && join->sees_wakes;
}

/* Adds each hold of the waiter's lock, weighed by how long the wait and the hold were at once. */
static void add_overlaps(const struct lock_join *join, const hold_list *holds,
                         const struct lock_span *wait, cause_list *out)
{
    uint64_t from_ns = wait->charge.from_ns, to_ns = MAX(wait->charge.to_ns, from_ns + 1);
    struct hold sought = { wait->stack->awaited, needs_wakes(join, wait->stack), .from_ns = to_ns };
    size_t at = lock_holds_find(holds, &sought);
    double density = (double)wait->charge.weight / (double)(to_ns - from_ns);
    for (; at && !hold_compare_locks(&holds->items[at - 1], &sought) &&
           holds->items[at - 1].latest_ns > from_ns;
         at--) {
        const struct hold *hold = &holds->items[at - 1];
        if (hold->to_ns <= from_ns || hold->sampled_for || hold->tid == lock_stack_tid(wait->stack))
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
    for (size_t at = lock_holds_find(holds, &sought);
         at < holds->count && !hold_compare_locks(&holds->items[at], &sought); at++)
        if (holds->items[at].sampled_for == lock_stack_tid(waiter))
            causes_learn(join->causes, waiter->waiter->place, holds->items[at].cause);
}

/* Failing all else: where other threads were seen to run while they held the lock. */
static void add_running_holders(const hold_list *holds, const struct lock_stack *waiter,
                                cause_list *out)
{
    ARRAY_EACH (hold, holds)
        if (hold->lock == waiter->awaited && !hold->is_of_wake &&
            hold->tid != lock_stack_tid(waiter) && hold->cause.reason == CHARGE_PLAIN)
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
                        (uint64_t)lock_stack_tid(stack) << 1 | stack->may_be_unowned);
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
    hold_list holds = lock_holds_of(join);
    output_waits(join, &holds, now, is_last);
    free(holds.items);
    drop_wakes(join);
    sweep(join);
}
