#include "worker/blame/wake_join.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    /* A job that is always on must not keep a sleep out of its archive for ever. */
    LONGEST_SLEEP_SECONDS = 300,
    PATIENCE_SECONDS = 3, /* for another sleep in the same place to show its waker */
    KEPT_WAKES_MS = 1000,
    LAST_MOMENT_MS = 2,
    RETAKEN_WITHIN_MS = 1000,
    LONGEST_BURST_MS = 50,
    BRIEF_SLEEP_US = 500,
};

struct sleep {
    struct shared_stack *stack, *waker;
    uint64_t time_ns, sp;
    uint64_t asleep_ns; /* it is known to have lasted until then */
    uint64_t left_ns, woken_ns;
    struct waited owed;
    bool at_switch, has_slept, is_discarded, is_learnt;
    bool ended_in_burst;  /* its wake-up was seen by chance */
    bool is_waker_hidden; /* if no wake-up is told, it was one that the job may not see */
};

static pid_t tid_of(const struct sleep *sleep)
{
    return sleep->stack->stack.tid;
}

static void sleep_free(struct sleep *sleep)
{
    shared_stack_free(sleep->stack);
    shared_stack_free(sleep->waker);
    free(sleep);
}

void wake_join_release(struct wake_join *join)
{
    ARRAY_EACH (sleep, &join->sleeps)
        sleep_free(*sleep);
    ARRAY_EACH (wake, &join->wakes)
        shared_stack_free(wake->waker);
    free(join->sleeps.items);
    free(join->wakes.items);
    map_release(&join->by_kept);
}

void wake_join_add_sleep(struct wake_join *join, const struct sample *sample,
                         struct shared_stack *stack)
{
    struct sleep *sleep = xmalloc(sizeof(*sleep));
    *sleep = (struct sleep){ shared_stack_use(stack),
                             .time_ns = sample->time_ns,
                             .left_ns = sample->time_ns,
                             .sp = sample->user.value[REGISTER_SP],
                             .at_switch = sample->flags & SAMPLE_AT_SWITCH,
                             .is_waker_hidden = sample->flags & SAMPLE_OF_OWN_WAKES };
    *ARRAY_PUSH(&join->sleeps) = sleep;
    map_set_pointer(&join->by_kept, sample->kept, sleep);
}

void wake_join_add_wake(struct wake_join *join, struct wake wake)
{
    shared_stack_use(wake.waker);
    *ARRAY_PUSH(&join->wakes) = wake;
}

void wake_join_charge(struct wake_join *join, const struct feed_charge *charge)
{
    struct sleep *sleep = map_pointer(&join->by_kept, charge->kept);
    if (!sleep)
        return;
    /* A sleep lasts until the thread runs again, as the thread itself would measure it. */
    sleep->has_slept |= charge->reason == CHARGE_SLEEPING || charge->reason == CHARGE_WOKEN ||
                        charge->reason == CHARGE_STACKLESS;
    if (!sleep->has_slept || charge->reason == CHARGE_PREEMPTED)
        return;
    if (charge->weight)
        waited_add(&sleep->owed, charge);
    else
        sleep->left_ns = charge->from_ns;
    if (charge_is_continuous(charge))
        sleep->asleep_ns = MAX(sleep->asleep_ns, charge->to_ns);
}

void wake_join_discard(struct wake_join *join, uint32_t kept)
{
    struct sleep *sleep = map_remove(&join->by_kept, kept);
    if (sleep)
        sleep->is_discarded = true;
}

static int compare_sleeps(const void *left, const void *right)
{
    const struct sleep *a = *(struct sleep *const *)left, *b = *(struct sleep *const *)right;
    return COMPARE(tid_of(a), tid_of(b)) ?: COMPARE(a->time_ns, b->time_ns);
}

static int compare_wakes(const void *left, const void *right)
{
    const struct wake *a = left, *b = right;
    return COMPARE(a->woken, b->woken) ?: COMPARE(a->time_ns, b->time_ns);
}

/* When the thread of the sleep at that index next left a CPU, by which time the sleep had ended. */
static uint64_t next_switch_ns(const struct wake_join *join, size_t index)
{
    struct sleep *const *sleeps = join->sleeps.items;
    for (size_t i = index + 1; i < join->sleeps.count && tid_of(sleeps[i]) == tid_of(sleeps[index]);
         i++)
        if (sleeps[i]->at_switch)
            return sleeps[i]->time_ns;
    return UINT64_MAX;
}

/* `next` is the index of the first wake-up that does not come before the sleep. */
static const struct wake *wake_of(const struct wake_join *join, size_t index, size_t next,
                                  uint64_t claimed_ns)
{
    const struct sleep *sleep = join->sleeps.items[index];
    const struct wake *after = next < join->wakes.count ? &join->wakes.items[next] : NULL;
    if (after && after->woken == tid_of(sleep) && after->time_ns < next_switch_ns(join, index) &&
        after->watched_ns <= MAX(sleep->time_ns, sleep->asleep_ns))
        return after;
    const struct wake *before = next ? &join->wakes.items[next - 1] : NULL;
    bool has_ended = sleep->is_discarded || next_switch_ns(join, index) != UINT64_MAX;
    return before && before->woken == tid_of(sleep) && sleep->at_switch && has_ended &&
                   before->time_ns != claimed_ns &&
                   before->time_ns + WAKE_EARLY_US * NS_PER_US > sleep->time_ns
               ? before
               : NULL;
}

static void find_wakers(struct wake_join *join)
{
    if (join->sleeps.count)
        qsort(join->sleeps.items, join->sleeps.count, sizeof(struct sleep *), compare_sleeps);
    if (join->wakes.count)
        qsort(join->wakes.items, join->wakes.count, sizeof(struct wake), compare_wakes);
    uint64_t claimed_ns = 0;
    for (size_t i = 0, next = 0; i < join->sleeps.count; i++) {
        struct sleep *sleep = join->sleeps.items[i];
        struct wake begun = { tid_of(sleep), .time_ns = sleep->time_ns };
        while (next < join->wakes.count && compare_wakes(&join->wakes.items[next], &begun) < 0)
            next++;
        const struct wake *wake = sleep->waker ? NULL : wake_of(join, i, next, claimed_ns);
        if (wake) {
            sleep->waker = shared_stack_use(wake->waker);
            sleep->woken_ns = wake->time_ns;
            sleep->ended_in_burst = wake->watched_ns + LONGEST_BURST_MS * NS_PER_MS > wake->time_ns;
        }
        claimed_ns = sleep->woken_ns ?: claimed_ns;
    }
}

/* A stack is taken again for its language frames, and when the job starts to poll. */
static void pass_on_to_retakes(struct wake_join *join)
{
    for (size_t i = 1; i < join->sleeps.count; i++) {
        struct sleep *first = join->sleeps.items[i - 1], *again = join->sleeps.items[i];
        if (tid_of(first) != tid_of(again) || first->sp != again->sp || again->at_switch ||
            first->waker || !first->is_discarded || !first->owed.weight ||
            first->asleep_ns + RETAKEN_WITHIN_MS * NS_PER_MS < again->time_ns)
            continue;
        waited_add(&again->owed, &(struct feed_charge){ .from_ns = first->owed.from_ns,
                                                        .to_ns = first->owed.to_ns,
                                                        .weight = first->owed.weight,
                                                        .count = first->owed.count });
        again->asleep_ns = MAX(again->asleep_ns, first->asleep_ns);
        first->owed = (struct waited){ 0 };
    }
}

/* One look at a busy thread stands for hundreds of its sleeps, and has the waker of only one. */
static bool is_single_look(const struct sleep *sleep)
{
    return !sleep->at_switch && !sleep->asleep_ns;
}

/* A snapshot is a sample by time already. A switch's is one by number, and so weighs its length. */
static void learn(struct wake_join *join, struct sleep *sleep)
{
    if (!sleep->waker || !sleep->has_slept ||
        ((sleep->at_switch || is_single_look(sleep)) && sleep->is_learnt))
        return;
    uint64_t weight = sleep->at_switch
                          ? MAX(sleep->woken_ns, sleep->left_ns + NS_PER_US) - sleep->left_ns
                      : is_single_look(sleep) ? BRIEF_SLEEP_US * NS_PER_US
                                              : sleep->owed.weight;
    causes_learn(join->causes, sleep->stack->place,
                 (struct cause){ sleep->waker, .weight = (double)weight });
    sleep->is_learnt = true;
}

/* Leaves the list empty if it is too early to tell. */
static void find_causes(struct wake_join *join, const struct sleep *sleep, uint64_t now,
                        bool is_last, cause_list *out)
{
    uint64_t age_seconds = (now - MIN(sleep->owed.from_ns, now)) / NS_PER_SECOND;
    bool goes_on = is_last ? sleep->asleep_ns + LAST_MOMENT_MS * NS_PER_MS >= now
                           : !sleep->is_discarded && sleep->asleep_ns == sleep->owed.to_ns;
    const cause_list *usual = causes_usual(join->causes, sleep->stack->place);
    if (usual && is_single_look(sleep) && sleep->ended_in_burst) {
        cause_list_add_scaled(out, usual, 1);
        return;
    }
    if (sleep->waker)
        cause_list_add(out, (struct cause){ sleep->waker, .weight = 1 });
    else if (goes_on && (is_last || age_seconds >= LONGEST_SLEEP_SECONDS))
        cause_list_add(out, (struct cause){ .word = FRAME_STILL_ASLEEP, .weight = 1 });
    else if (goes_on)
        return;
    else if (sleep->is_waker_hidden)
        cause_list_add(out, (struct cause){ .word = FRAME_OUTSIDE_TARGET, .weight = 1 });
    else if (usual)
        cause_list_add_scaled(out, usual, 1);
    else if (is_last || age_seconds >= PATIENCE_SECONDS)
        cause_list_add(out, (struct cause){ .word = FRAME_STACKLESS, .weight = 1 });
}

static void output(struct wake_join *join, struct sleep *sleep, uint64_t now, bool is_last)
{
    AUTO(cause_list_release) cause_list list = { 0 };
    find_causes(join, sleep, now, is_last, &list);
    if (!list.count)
        return;
    sleep->owed.waiter = sleep->stack;
    causes_divide(join->causes, &sleep->owed, &list);
    sleep->owed = (struct waited){ 0 };
}

void wake_join_flush(struct wake_join *join, uint64_t now, bool is_last)
{
    find_wakers(join);
    pass_on_to_retakes(join);
    ARRAY_EACH (sleep, &join->sleeps)
        learn(join, *sleep);
    size_t kept = 0;
    ARRAY_EACH (each, &join->sleeps) {
        struct sleep *sleep = *each;
        if (sleep->owed.weight)
            output(join, sleep, now, is_last);
        if (sleep->is_discarded && !sleep->owed.weight)
            sleep_free(sleep);
        else
            join->sleeps.items[kept++] = sleep;
    }
    join->sleeps.count = kept;

    kept = 0;
    ARRAY_EACH (wake, &join->wakes) {
        if (wake->time_ns + KEPT_WAKES_MS * NS_PER_MS > now)
            join->wakes.items[kept++] = *wake;
        else
            shared_stack_free(wake->waker);
    }
    join->wakes.count = kept;
}
