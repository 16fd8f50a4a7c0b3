#include "perf/holder.h"

#include "base/clock.h"
#include "ipc/futex.h"
#include "perf/scheduling.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum {
    THREAD_STACK_BYTES = 256 << 10,
    COMPARED_BYTES = 512,
    WAKE_AT_BYTES = 4 << 20,
    MAX_WAITING_BYTES = 64 << 20,
    BURSTY_WAKE_AT_PART = 4, /* of a ring */
    /* Several threads may have left the CPU before its holder could run. */
    MAX_AT_ONCE = 4,
};

struct holder {
    struct holders *all;
    const struct ring *ring;
    struct mailbox *mailbox;
    pthread_t thread;
    _Atomic uint32_t tid; /* 0 until it runs */
    bool running;
    _Atomic bool realtime;
    _Atomic uint64_t examined;     /* the position up to which it is done with the ring */
    _Atomic(struct hold *) newest; /* a stack that the holder pushes to */
    /* The hold whose capture the worker is making. Whoever takes it from here completes it. */
    _Atomic(struct hold *) unanswered;
    _Atomic uint64_t unanswered_position; /* until it is published; then UINT64_MAX */
    _Atomic uint64_t questions;
    struct hold *oldest; /* the drainer's, in order */
};

struct holders {
    struct events *events;
    struct hold_slots *hold_slots;
    const struct pid_set *admitted;
    struct target_memory *memory;
    int wake_fd, stop_fd;
    bool bursty, some_are_ordinary;
    _Atomic size_t waiting_bytes;
    size_t count;
    struct holder each[];
};

static bool stack_top_unchanged(const struct holder *holder, const struct ring_sample *taken)
{
    uint8_t sampled[COMPARED_BYTES], live[COMPARED_BYTES];
    const struct sample *sample = &taken->sample;
    size_t size = MIN(sizeof(live), sample->stack_bytes);
    ring_copy(holder->ring, taken->stack_position, sampled, size);
    return target_memory_read(holder->all->memory, sample->pid, sample->user.value[REGISTER_SP],
                              live, size) == size &&
           memcmp(live, sampled, size) == 0;
}

static size_t waiting_size(const struct hold *hold)
{
    return hold->room_bytes + hold->deep_bytes + hold->capture_bytes;
}

static void publish(struct holder *holder, struct hold *hold)
{
    size_t size = waiting_size(hold);
    hold->next = holder->newest;
    while (!atomic_compare_exchange_weak(&holder->newest, &hold->next, hold))
        continue;
    if (atomic_fetch_add(&holder->all->waiting_bytes, size) + size > WAKE_AT_BYTES)
        eventfd_write(holder->all->wake_fd, 1);
}

/* Completes the unanswered hold with what the mailbox has now. The drainer may be the caller, and
 * the holder may then ask again at any moment. */
static void take_answer(struct holder *holder)
{
    uint64_t question = holder->questions;
    struct hold *hold = atomic_exchange(&holder->unanswered, NULL);
    if (!hold)
        return;
    struct answer answer = mailbox_answer(holder->mailbox);
    size_t before = hold->room_bytes + hold->deep_bytes;
    hold->sample = xreallocarray(hold->sample, 1, before + answer.bytes);
    memcpy((uint8_t *)hold->sample + before, holder->mailbox->capture, answer.bytes);
    atomic_thread_fence(memory_order_acquire);
    hold->capture_bytes = holder->questions == question ? answer.bytes : 0;
    hold->end_ns = hold->capture_bytes ? MAX(hold->end_ns, answer.time_ns) : hold->end_ns;
    uint64_t position = hold->position;
    if (hold->capture_bytes || hold->deep_bytes)
        publish(holder, hold);
    else
        hold_free(hold);
    atomic_compare_exchange_strong(&holder->unanswered_position, &position, UINT64_MAX);
}

static void await_answer(struct holder *holder)
{
    if (!holder->unanswered)
        return;
    mailbox_await(holder->mailbox);
    take_answer(holder);
}

/* The worker's thread runs as soon as the holder sleeps, and the sampled one straight after that.
 * To wait for the answer here would keep it off its CPU for one more switch. */
static void ask_worker(struct holder *holder, struct ring_sample *taken, struct hold *hold)
{
    struct sample *sample = &taken->sample;
    sample->stack_bytes = hold_slots_used_stack(
        holder->all->hold_slots, sample->tid, sample->user.value[REGISTER_SP], sample->stack_bytes);
    holder->questions++;
    ring_copy_sample(holder->ring, taken, holder->mailbox->sample);
    mailbox_ask(holder->mailbox);
    holder->unanswered_position = hold->position;
    holder->unanswered = hold;
}

static void read_deep(struct target_memory *memory, const struct sample *sample,
                      struct missing_stack missing, struct hold *hold)
{
    uint8_t *rest = (uint8_t *)hold->sample + hold->room_bytes;
    uint64_t sp = sample->user.value[REGISTER_SP];
    size_t near = target_memory_read_stack(memory, sample->pid, sp, sp + sample->stack_bytes, rest,
                                           missing.bytes - missing.far_bytes) &
                  ~7UL;
    hold->far_start = missing.far_start;
    hold->far_bytes = target_memory_read_stack(memory, sample->pid, sp, missing.far_start,
                                               rest + near, missing.far_bytes) &
                      ~7UL;
    hold->deep_bytes = near + hold->far_bytes;
}

static void hold_thread(struct holder *holder, const struct ring_record *record,
                        uint64_t sample_type, struct hold facts)
{
    struct holders *all = holder->all;
    struct ring_sample taken;
    if (!pid_set_has(all->admitted, record->by.pid) || all->waiting_bytes > MAX_WAITING_BYTES ||
        !ring_read_sample(holder->ring, record, sample_type, &taken) || !taken.sample.user.known)
        return;
    await_answer(holder);
    bool asks = pid_set_has(&all->hold_slots->wants_capture, record->by.pid) &&
                holder->mailbox->state == MAILBOX_IDLE;
    struct missing_stack missing =
        hold_slots_missing_stack(all->hold_slots, taken.sample.tid,
                                 taken.sample.user.value[REGISTER_SP], taken.sample.stack_bytes);
    if (!asks && !missing.bytes)
        return;

    const struct sample *sample = &taken.sample;
    struct hold *hold = xmalloc(sizeof(*hold));
    *hold = facts;
    hold->position = record->position;
    hold->room_bytes = sample_size(sample);
    hold->sample = xmalloc(hold->room_bytes + missing.bytes);
    /* Only an ordinary holder can be a little late. A system call may write to the stack anyway. */
    hold->stack_unchanged = !hold->realtime && !(sample->flags & SAMPLE_IN_KERNEL) &&
                            stack_top_unchanged(holder, &taken);
    read_deep(all->memory, sample, missing, hold);
    hold->end_ns = clock_monotonic_ns();
    if (asks)
        ask_worker(holder, &taken, hold);
    else
        publish(holder, hold);
}

struct sighting {
    struct ring_record record;
    struct event_facts event;
};

/* Only the newest sample can still be of the thread that this wake-up displaced. Those taken at a
 * switch are good for as long as their threads stay away. */
static void examine_ring(struct holder *holder, uint64_t waiting_since_ns)
{
    struct hold facts = { .begin_ns = clock_monotonic_ns(), .realtime = holder->realtime };
    uint64_t head = ring_head(holder->ring), tail = ring_tail(holder->ring),
             seen = holder->examined;
    struct sighting latest[MAX_AT_ONCE], next;
    size_t count = 0;
    for (uint64_t at = MAX(seen, tail); ring_peek_sample(holder->ring, at, head, &next.record);
         at = next.record.position + next.record.header.size)
        if (events_try_facts(holder->all->events, next.record.by.event_id, &next.event) &&
            next.event.sample_type & PERF_SAMPLE_STACK_USER)
            latest[count++ % MAX_AT_ONCE] = next;

    size_t last_displaced = 0;
    for (size_t i = count - MIN(count, MAX_AT_ONCE); i < count; i++)
        if (!latest[i % MAX_AT_ONCE].event.at_switch)
            last_displaced = i;
    for (size_t i = count - MIN(count, MAX_AT_ONCE); i < count; i++) {
        const struct sighting *one = &latest[i % MAX_AT_ONCE];
        facts.at_switch = one->event.at_switch;
        facts.waited = one->record.by.time_ns >= waiting_since_ns;
        if (facts.at_switch || (i == last_displaced && facts.waited))
            hold_thread(holder, &one->record, one->event.sample_type, facts);
    }
    holder->examined = head;
    /* Records of switches can fill a ring at any rate of samples. */
    if (head - tail > holder->ring->size / (holder->all->bursty ? BURSTY_WAKE_AT_PART : 2))
        eventfd_write(holder->all->wake_fd, 1);
}

static void *run_holder(void *argument)
{
    struct holder *holder = argument;
    holder->tid = gettid();
    futex_wake(&holder->tid);
    struct pollfd waits[] = { { holder->ring->fd, POLLIN, 0 },
                              { holder->all->stop_fd, POLLIN, 0 } };
    for (;;) {
        uint64_t waiting_since_ns = clock_monotonic_ns();
        if (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) < 0 || waits[1].revents ||
            waits[0].revents & ~POLLIN)
            break;
        examine_ring(holder, waiting_since_ns);
    }
    await_answer(holder);
    holder->examined = UINT64_MAX;
    return NULL;
}

struct affinity {
    cpu_set_t set[8]; /* for as many CPUs as the kernel allows */
};

static struct affinity only_cpu(int number)
{
    struct affinity affinity = { 0 };
    CPU_SET_S(number, sizeof(affinity), affinity.set);
    return affinity;
}

static void start_holder(struct holder *holder)
{
    struct affinity affinity = only_cpu(holder->ring->cpu.number);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof(affinity), affinity.set);
    holder->examined = ring_head(holder->ring);
    holder->running = pthread_create(&holder->thread, &attributes, run_holder, holder) == 0;
    pthread_attr_destroy(&attributes);
}

static void make_realtime(struct holder *holder)
{
    while (!holder->tid)
        futex_wait(&holder->tid, 0, NULL);
    holder->realtime = scheduling_pin((pid_t)holder->tid, -1, true);
    holder->all->some_are_ordinary |= !holder->realtime;
}

bool holders_want_memory(const struct holders *holders, const struct sample *sample)
{
    return (holders->some_are_ordinary &&
            pid_set_has(&holders->hold_slots->wants_capture, sample->pid)) ||
           (sample->user.known &&
            hold_slots_missing_stack(holders->hold_slots, sample->tid,
                                     sample->user.value[REGISTER_SP], sample->stack_bytes)
                .bytes);
}

struct holders *holders_start(struct events *events, struct hold_slots *hold_slots,
                              const struct pid_set *admitted, struct target_memory *memory,
                              int wake_fd)
{
    struct holders *all = xcalloc(1, sizeof(*all) + events->ring_count * sizeof(struct holder));
    all->events = events;
    all->bursty = events->plan->bursty;
    all->hold_slots = hold_slots;
    all->admitted = admitted;
    all->memory = memory;
    all->wake_fd = wake_fd;
    all->stop_fd = eventfd(0, EFD_CLOEXEC);
    all->count = events->ring_count;
    for (size_t i = 0; i < all->count; i++) {
        struct holder *holder = &all->each[i];
        *holder = (struct holder){ .all = all,
                                   .ring = &events->rings[i],
                                   .mailbox = &hold_slots->mailboxes[i],
                                   .unanswered_position = UINT64_MAX };
        if (!holder->ring->cpu.isolated && !holder->ring->cpu.offline && all->stop_fd >= 0)
            start_holder(holder);
    }
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].running)
            make_realtime(&all->each[i]);
    return all;
}

void holders_stop(struct holders *holders)
{
    eventfd_write(holders->stop_fd, 1);
    for (struct holder *one = holders->each; one < holders->each + holders->count; one++) {
        if (one->running)
            pthread_join(one->thread, NULL);
        one->running = false;
    }
}

void holders_free(struct holders *holders)
{
    if (!holders)
        return;
    holders_stop(holders);
    for (size_t i = 0; i < holders->count; i++)
        holders_take(holders, i, UINT64_MAX);
    close(holders->stop_fd);
    free(holders);
}

struct holder_counts holders_count(const struct holders *holders)
{
    struct holder_counts counts = { 0 };
    for (const struct holder *one = holders->each; one < holders->each + holders->count; one++) {
        counts.realtime += one->realtime;
        counts.ordinary += one->running && !one->realtime;
        counts.isolated += one->ring->cpu.isolated;
        counts.unreachable += !one->running && !one->ring->cpu.isolated && !one->ring->cpu.offline;
    }
    return counts;
}

int holders_pin_partner(const struct holders *holders, size_t ring, pid_t tid)
{
    if (ring == holders->count)
        return 0;
    if (ring > holders->count || !holders->each[ring].running)
        return -ENODEV;
    const struct holder *holder = &holders->each[ring];
    return scheduling_pin(tid, holder->ring->cpu.number, holder->realtime) ? 0 : -errno;
}

bool holders_busy_with(struct holders *holders, size_t ring, uint64_t position)
{
    struct holder *holder = &holders->each[ring];
    if (!holder->running)
        return false;
    if (holder->examined <= position)
        return true;
    if (holder->unanswered_position == position && holder->mailbox->state == MAILBOX_IDLE)
        take_answer(holder);
    return holder->unanswered_position == position;
}

struct hold *holders_take(struct holders *holders, size_t ring, uint64_t position)
{
    struct holder *holder = &holders->each[ring];
    for (;;) {
        if (!holder->oldest) {
            for (struct hold *hold = atomic_exchange(&holder->newest, NULL), *next; hold;
                 hold = next) {
                next = hold->next;
                hold->next = holder->oldest;
                holder->oldest = hold;
            }
        }
        struct hold *hold = holder->oldest;
        if (!hold || hold->position > position)
            return NULL;
        holder->oldest = hold->next;
        holders->waiting_bytes -= waiting_size(hold);
        if (hold->position == position)
            return hold;
        hold_free(hold);
    }
}
