#include "ipc/hold_slots.h"

#include "base/clock.h"
#include "ipc/futex.h"
#include "ipc/shared_memory.h"

#include <sys/param.h>

enum {
    CAPTURE_TIMEOUT_MS = 10
};

struct error *hold_slots_new(size_t cpu_count, int *fd, struct hold_slots **out)
{
    return shared_memory_map(fd, sizeof(**out) + (cpu_count + 1) * sizeof(struct mailbox), 0,
                             (void **)out);
}

/* Where a read from `sp` should stop, and where it should go on; or the top, twice. */
static void find_hole(const struct hold_slots *hold_slots, pid_t tid, uint64_t sp, uint64_t top,
                      uint64_t *start, uint64_t *end)
{
    const struct stack_hole *hole = &hold_slots->stack_holes[(uint32_t)tid % HOLD_SLOTS_STACK_TOPS];
    *start = hole->start;
    *end = hole->end;
    if (hole->top != top || *start <= sp || *end <= *start || *end >= top)
        *start = *end = top;
}

struct missing_stack hold_slots_missing_stack(const struct hold_slots *hold_slots, pid_t tid,
                                              uint64_t sp, size_t bytes)
{
    uint64_t top = hold_slots->stack_tops[(uint32_t)tid % HOLD_SLOTS_STACK_TOPS], start, end;
    uint64_t wished = hold_slots->deep_bytes, wanted = MIN(wished, SAMPLE_MAX_DEEP_BYTES);
    if (top > sp)
        wanted = MIN(wanted, top - sp);
    if (top == HOLD_SLOTS_SHALLOW || wanted <= bytes)
        return (struct missing_stack){ 0 };
    find_hole(hold_slots, tid, sp, top, &start, &end);
    if (start == end || top - sp > wanted || end - sp <= bytes)
        return (struct missing_stack){ .bytes = roundup(wanted - bytes, 8) };
    size_t near = roundup(MAX(start - sp, bytes) - bytes, 8), far = (top - end) & ~7UL;
    return (struct missing_stack){ near + far, far, end };
}

size_t hold_slots_used_stack(const struct hold_slots *hold_slots, pid_t tid, uint64_t sp,
                             size_t bytes)
{
    uint64_t top = hold_slots->stack_tops[(uint32_t)tid % HOLD_SLOTS_STACK_TOPS], start, end;
    find_hole(hold_slots, tid, sp, top, &start, &end);
    return start > sp && start - sp < bytes ? roundup(start - sp, 8) : bytes;
}

void mailbox_ask(struct mailbox *mailbox)
{
    mailbox->state = MAILBOX_ASKED;
    futex_wake(&mailbox->state);
}

void mailbox_await(struct mailbox *mailbox)
{
    struct timespec timeout = clock_timespec(CAPTURE_TIMEOUT_MS * NS_PER_MS);
    mailbox->awaited = true;
    if (mailbox->state == MAILBOX_ASKED)
        futex_wait(&mailbox->state, MAILBOX_ASKED, &timeout);
    mailbox->awaited = false;
}

struct answer mailbox_answer(const struct mailbox *mailbox)
{
    size_t bytes = mailbox->state == MAILBOX_IDLE ? mailbox->capture_bytes : 0;
    uint64_t time_ns = mailbox->captured_ns, now = clock_monotonic_ns();
    return (struct answer){ MIN(bytes, sizeof(mailbox->capture)), MIN(time_ns, now) };
}
