#include "kinds/allocations/allocator_calls.h"

#include <sys/param.h>

/* No allocator grants more, and a request for it must not swamp the graph. */
#define MOST_BYTES (1ULL << 40)

enum {
    MOST_NESTED_BYTES = 1024, /* of stack, between an allocator's function and one that it calls */
};

struct open_call {
    struct feed_allocation block; /* `kept` is 0 unless its return is awaited */
    uint64_t sp, pc;
    uint32_t caller;
    uint64_t freed; /* the address that it freed last, unless it has allocated since */
};

static struct open_call *call_of(struct allocator_calls *calls, pid_t tid)
{
    struct open_call *open = map_pointer(&calls->open, tid);
    if (!open)
        map_set_pointer(&calls->open, tid, open = xcalloc(1, sizeof(*open)));
    return open;
}

static struct feed_allocation event_of(const struct sample *sample, enum allocation_event event,
                                       uint64_t address)
{
    return (struct feed_allocation){ event,   sample->pid,  sample->tid, .time_ns = sample->time_ns,
                                     address, .objects = 1, .times = 1 };
}

static struct feed_allocation block_of(const struct sample *sample, enum probe_role role)
{
    struct feed_allocation block = event_of(sample, BLOCK_ALLOCATED, 0);
    const struct registers *registers = &sample->user;
    unsigned size_at = role == ROLE_ALLOCATES ? 0 : 1;
    if (role == ROLE_ALLOCATES_THIRD || role >= ROLE_JAVA_BUFFER)
        size_at = 2;
    block.bytes = probe_argument(registers, size_at);
    if (role == ROLE_ALLOCATES_ARRAY &&
        __builtin_mul_overflow(block.bytes, probe_argument(registers, 0), &block.bytes))
        block.bytes = 0;
    /* The object that did not fit stands for all that fill the new buffer. */
    if (role == ROLE_JAVA_BUFFER)
        block.objects = MAX(block.bytes / MAX(probe_argument(registers, 3), 1), 1);
    block.bytes = block.bytes < MOST_BYTES ? block.bytes : 0;
    return block;
}

/* delete and realloc() may go on to free(). */
static void add_free(struct allocator_calls *calls, const struct sample *sample, bool is_resize)
{
    struct open_call *open = call_of(calls, sample->tid);
    uint64_t address = probe_argument(&sample->user, 0);
    struct feed_allocation freed = event_of(sample, BLOCK_FREED, address);
    freed.is_resize = is_resize;
    if (address && address != open->freed && calls->pairs)
        *ARRAY_PUSH(&calls->events) = freed;
    open->freed = address;
}

/* As when realloc() goes on to malloc(). Without probes on returns, only a jump can be told here;
 * the worker finds the other cases in the stack. */
static bool is_nested(const struct open_call *open, const struct open_call *call)
{
    if (open->pc == call->pc)
        return false;
    if (open->sp == call->sp && open->caller == call->caller)
        return open->block.kept || open->block.bytes == call->block.bytes;
    return open->block.kept && call->sp < open->sp && open->sp - call->sp < MOST_NESTED_BYTES;
}

static bool enter(struct allocator_calls *calls, struct sample *sample, struct uprobe_hit hit)
{
    enum probe_role role = hit.flags >> PROBE_ROLE_SHIFT;
    struct open_call *open = call_of(calls, sample->tid);
    struct open_call call = { block_of(sample, role), hit.sp, sample->user.value[REGISTER_PC],
                              hit.caller, .freed = 0 };
    if (is_nested(open, &call))
        return false;
    drainer_discard(calls->drainer, open->block.kept);
    *open = call;
    call.block.is_resize =
        role == ROLE_REALLOCATES && call.block.bytes && probe_argument(&sample->user, 0);
    if (role == ROLE_REALLOCATES)
        add_free(calls, sample, call.block.is_resize);
    if (!call.block.bytes)
        return false;
    call.block.kept = drainer_keep(calls->drainer, sample);
    if (calls->pairs && hit.flags & PROBE_HAS_RETURNS)
        open->block = call.block;
    else
        *ARRAY_PUSH(&calls->events) = call.block;
    return true;
}

static void leave(struct allocator_calls *calls, const struct sample *sample, struct uprobe_hit hit)
{
    struct open_call *open = map_pointer(&calls->open, sample->tid);
    if (!open || open->sp != hit.sp || open->caller != hit.caller)
        return;
    open->block.address = probe_result(&sample->user);
    open->block.time_ns = sample->time_ns;
    if (open->block.kept && open->block.address)
        *ARRAY_PUSH(&calls->events) = open->block;
    else
        drainer_discard(calls->drainer, open->block.kept);
    *open = (struct open_call){ 0 };
}

bool allocator_calls_hit(struct allocator_calls *calls, struct sample *sample,
                         struct uprobe_hit hit)
{
    enum probe_role role = hit.flags >> PROBE_ROLE_SHIFT;
    if (role == ROLE_RETURNS)
        leave(calls, sample, hit);
    else if (role == ROLE_FREES)
        add_free(calls, sample, false);
    else
        return enter(calls, sample, hit);
    return false;
}

void allocator_calls_fault(struct allocator_calls *calls, struct sample *sample, uint64_t address)
{
    struct feed_allocation page = event_of(sample, PAGE_TOUCHED, address);
    page.times = (double)sample->weight;
    page.kept = drainer_keep(calls->drainer, sample);
    *ARRAY_PUSH(&calls->events) = page;
}

void allocator_calls_take_fingerprints(struct allocator_calls *calls, uint64_t from_ns)
{
    struct tracker *tracker = calls->drainer->tracker;
    AUTO(map_release) struct map seen_later = { 0 };
    for (size_t i = calls->events.count; i-- && calls->events.items[i].time_ns >= from_ns;) {
        struct feed_allocation *event = &calls->events.items[i];
        uint8_t bytes[FINGERPRINT_BYTES];
        size_t size = MIN(event->bytes, sizeof(bytes));
        if (event->event == BLOCK_ALLOCATED && !map_number(&seen_later, event->address) &&
            target_memory_read(&tracker->memory, event->pid, event->address, bytes, size) == size)
            event->fingerprint = allocation_fingerprint(bytes, size);
        if (event->event == BLOCK_FREED)
            map_set_number(&seen_later, event->address, 1);
    }
}

void allocator_calls_interrupt(struct allocator_calls *calls, uint64_t time_ns)
{
    MAP_EACH (entry, &calls->open) {
        struct open_call *open = entry->value.pointer;
        drainer_discard(calls->drainer, open->block.kept);
        free(open);
    }
    map_release(&calls->open);
    *ARRAY_PUSH(&calls->events) = (struct feed_allocation){ BLOCKS_UNWATCHED, .time_ns = time_ns };
}

void allocator_calls_forget_thread(struct allocator_calls *calls, pid_t tid)
{
    AUTO(free) struct open_call *open = map_remove(&calls->open, tid);
    if (open)
        drainer_discard(calls->drainer, open->block.kept);
}

void allocator_calls_send(struct allocator_calls *calls, uint64_t before_ns)
{
    struct feed_allocation *events = calls->events.items;
    size_t sent = 0;
    for (; sent < calls->events.count && events[sent].time_ns < before_ns; sent++)
        calls->drainer->lost.in_queue += !queue_put(calls->drainer->queue, FEED_ALLOCATION,
                                                    &events[sent], sizeof(*events), NULL);
    calls->events.count -= sent;
    if (sent)
        memmove(events, events + sent, calls->events.count * sizeof(*events));
}

void allocator_calls_release(struct allocator_calls *calls)
{
    MAP_EACH (entry, &calls->open)
        free(entry->value.pointer);
    map_release(&calls->open);
    free(calls->events.items);
}
