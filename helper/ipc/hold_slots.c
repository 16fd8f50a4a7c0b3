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

size_t hold_slots_missing_stack(const struct hold_slots *hold_slots, pid_t tid, uint64_t sp,
                                size_t bytes)
{
    uint64_t top = hold_slots->stack_tops[(uint32_t)tid % HOLD_SLOTS_STACK_TOPS];
    if (top == HOLD_SLOTS_SHALLOW)
        return 0;
    uint64_t wished = hold_slots->deep_bytes, wanted = MIN(wished, SAMPLE_MAX_DEEP_BYTES);
    if (top > sp)
        wanted = MIN(wanted, top - sp);
    return wanted > bytes ? roundup(wanted - bytes, 8) : 0;
}

size_t hold_slots_used_stack(const struct hold_slots *hold_slots, pid_t tid, uint64_t sp,
                             size_t bytes)
{
    uint64_t top = hold_slots->stack_tops[(uint32_t)tid % HOLD_SLOTS_STACK_TOPS];
    return top > sp && top - sp < bytes ? roundup(top - sp, 8) : bytes;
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
