#include "worker/blame/blame.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/notes.h"
#include "worker/blame/interrupts.h"
#include "worker/blame/lock_waits.h"
#include "worker/blame/wake_join.h"

#include <inttypes.h>

struct blame {
    bool of_locks;
    const struct request *request;
    struct tally *tally;
    struct naming *naming;
    struct hold_slots *hold_slots;
    struct causes causes;
    struct lock_join lock_join;
    struct lock_waits lock_waits;
    struct wake_join wake_join;
    struct composed joined;
    uint64_t unknown_ns, unsampled_ns; /* the waits whose other side is one of those words */
    uint64_t charged_ns;               /* all of the threads' time */
};

static void add_word(struct blame *blame, const char *word, struct composed *stack)
{
    frame_id frame = naming_add_word(blame->naming, FUNCTION_KIND_STATE, word);
    *ARRAY_PUSH(&stack->frames) = frame;
}

static void output(void *context, const struct waited *part, const struct cause *cause)
{
    struct blame *blame = context;
    struct composed *joined = &blame->joined;
    frame_list frames = joined->frames;
    *joined = part->waiter->stack;
    frames.count = 0;
    ARRAY_EACH (frame, &part->waiter->stack.frames)
        *ARRAY_PUSH(&frames) = *frame;
    *ARRAY_PUSH(&frames) = blame->naming->other_side;
    joined->frames = frames;
    if (cause->stack) {
        const struct composed *other = &cause->stack->stack;
        ARRAY_EACH (frame, &other->frames)
            if (frame_table_get(&blame->naming->table, *frame)->function.kind !=
                FUNCTION_KIND_GROUP)
                *ARRAY_PUSH(&joined->frames) = *frame;
        compose_reason(blame->naming, cause->reason, &joined->frames);
        joined->truncated |= other->truncated;
    } else {
        add_word(blame, cause->word, joined);
        blame->unknown_ns += text_equal(cause->word, FRAME_UNKNOWN_HOLDER) ? part->weight : 0;
        blame->unsampled_ns += text_equal(cause->word, FRAME_STACKLESS) ? part->weight : 0;
    }
    tally_add(blame->tally, joined,
              &(struct feed_charge){ .from_ns = part->from_ns,
                                     .to_ns = part->to_ns,
                                     .weight = part->weight,
                                     .count = part->count });
}

struct blame *blame_new(const struct request *request, struct tally *tally,
                        struct hold_slots *hold_slots)
{
    if (!request->kind->other_side)
        return NULL;
    struct blame *blame = xmalloc(sizeof(*blame));
    *blame = (struct blame){ text_equal(request->kind->other_side, FRAME_HELD_BY),
                             request,
                             tally,
                             tally->naming,
                             hold_slots,
                             .causes = { output, blame },
                             .lock_join.causes = &blame->causes,
                             .lock_waits = { tally->naming, &blame->lock_join },
                             .wake_join.causes = &blame->causes };
    blame->naming->other_side =
        naming_add_word(blame->naming, FUNCTION_KIND_STATE, request->kind->other_side);
    return blame;
}

static void add_wake(struct blame *blame, const struct sample *sample, const struct composed *stack)
{
    AUTO(shared_stack_free) struct shared_stack *waker = shared_stack_new(stack, 0);
    struct wake wake = { sample->woken, sample->time_ns, sample->watched_ns, waker,
                         sample->waker_watched_ns };
    if (blame->of_locks)
        lock_join_add_wake(&blame->lock_join, wake);
    else
        wake_join_add_wake(&blame->wake_join, wake);
}

/* Returns false if the sample's own thread is the waker. */
static bool add_interrupt(struct blame *blame, const struct sample *sample)
{
    struct composed stack = { 0 };
    bool shows_kernel =
        blame->request->stacks != STACKS_USER && blame->request->frames != FRAMES_SCRIPT;
    bool is_interrupt = interrupt_frames(blame->naming, sample, shows_kernel, &stack.frames);
    /* A wait for a lock that times out has seen no release. */
    if (is_interrupt && !blame->of_locks)
        add_wake(blame, sample, &stack);
    free(stack.frames.items);
    return is_interrupt;
}

void blame_add_anonymous(struct blame *blame, const struct sample *sample)
{
    if (add_interrupt(blame, sample))
        return;
    struct composed stack = { 0 };
    add_word(blame, FRAME_OTHER_PROCESS, &stack);
    add_wake(blame, sample, &stack);
    free(stack.frames.items);
}

void blame_add_sample(struct blame *blame, const struct walk *walk, struct composed *stack)
{
    const struct sample *sample = walk->sample;
    if (sample->woken) {
        if (blame->of_locks)
            drop_kernel_frames(blame->naming, stack);
        if (!add_interrupt(blame, sample))
            add_wake(blame, sample, stack);
    } else if (blame->of_locks) {
        lock_waits_add(&blame->lock_waits, walk, stack);
        if (sample->weight)
            blame_charge(blame, &(struct feed_charge){ sample->kept, CHARGE_PLAIN, sample->time_ns,
                                                       sample->time_ns, .weight = sample->weight,
                                                       .count = 1 });
        if (blame->lock_waits.met_unowned && !blame->hold_slots->wants_wakes)
            blame->hold_slots->wants_wakes = true;
    } else {
        AUTO(shared_stack_free)
        struct shared_stack *sleeper =
            shared_stack_new(stack, place_of_stack(blame->naming, stack));
        wake_join_add_sleep(&blame->wake_join, sample, sleeper);
    }
}

void blame_charge(struct blame *blame, const struct feed_charge *charge)
{
    blame->charged_ns += charge->weight;
    if (blame->of_locks)
        lock_join_charge(&blame->lock_join, charge);
    else
        wake_join_charge(&blame->wake_join, charge);
}

void blame_discard(struct blame *blame, uint32_t kept)
{
    if (blame->of_locks)
        lock_join_discard(&blame->lock_join, kept);
    else
        wake_join_discard(&blame->wake_join, kept);
}

static void flush(struct blame *blame, uint64_t now, bool is_last)
{
    blame->lock_join.sees_wakes = blame->hold_slots->has_wakes;
    if (blame->of_locks)
        lock_join_flush(&blame->lock_join, now, is_last);
    else
        wake_join_flush(&blame->wake_join, now, is_last);
    causes_age(&blame->causes);
}

void blame_advance(struct blame *blame, uint64_t time_ns)
{
    if (tally_is_past(blame->tally, time_ns))
        flush(blame, time_ns, false);
}

static uint64_t percent_of(uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)part * 100 / whole) : 0;
}

void blame_finish(struct blame *blame, uint64_t end_ns)
{
    flush(blame, end_ns, true);
    uint64_t unknown = percent_of(blame->unknown_ns, blame->tally->weight);
    uint64_t unsampled = percent_of(blame->unsampled_ns, blame->tally->weight);
    uint64_t stackless = percent_of(blame->lock_join.unread_ns, blame->charged_ns);
    if (unknown)
        notes_add("%" PRIu64 "%% of the time is under " FRAME_UNKNOWN_HOLDER ": those locks do not "
                  "record their holders, and no release of them was seen.",
                  unknown);
    if (unsampled && blame->of_locks)
        notes_add("For %" PRIu64 "%% of the time the holder is " FRAME_STACKLESS ": it is outside "
                  "the target or has ended, or no sample fell while it held the lock. A longer "
                  "job or a higher hz= sees more.",
                  unsampled);
    else if (unsampled)
        notes_add("For %" PRIu64 "%% of the time the waker is " FRAME_STACKLESS ": there were too "
                  "many wake-ups to take each. A longer job or a higher overhead= sees more.",
                  unsampled);
    if (stackless)
        notes_add("The total may be too low: for %" PRIu64
                  "%% of the threads' time no whole stack was "
                  "taken, and waits for locks in that time are missing. A longer job or a higher "
                  "overhead= sees more.",
                  stackless);
}
