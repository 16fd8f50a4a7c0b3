#include "kinds/calls/timing.h"

#include "base/clock.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    MAX_OPEN_CALLS = 1 << 18,
    FEW_OUTLASTING = 10, /* any burst that is cut short leaves one of each busy thread */
};

struct timed_thread {
    uint64_t hits;     /* of probes */
    uint64_t ended_ns; /* the sum of its calls' weights */
    struct {
        struct call_mark mark;
        uint64_t weight; /* 0 once no twin can come */
        bool had_stack;
    } last;
};

struct open_call {
    pid_t pid, tid;
    struct call_mark mark;
    uint64_t start_ns;
    uint64_t hits, ended_ns; /* its thread's, at the start */
};

static struct timed_thread *thread_of(struct timing *timing, pid_t tid)
{
    struct timed_thread *thread = map_pointer(&timing->threads, tid);
    if (!thread)
        map_set_pointer(&timing->threads, tid, thread = xcalloc(1, sizeof(*thread)));
    return thread;
}

static uint64_t key_of(const struct sample *sample, struct call_mark mark)
{
    return sample->pid * 0x9e3779b97f4a7c15ULL + mark.place;
}

static bool same_mark(struct call_mark a, struct call_mark b)
{
    return a.place == b.place && a.caller == b.caller;
}

static void free_values(struct map *map)
{
    MAP_EACH (entry, map)
        free(entry->value.pointer);
    map_release(map);
}

static void abandon_all(struct timing *timing)
{
    *(timing->in_bursts ? &timing->outlasting : &timing->latency.unpaired) += timing->open.count;
    free_values(&timing->open);
    free_values(&timing->threads);
}

void timing_begin(struct timing *timing, const struct sample *sample, struct call_mark mark,
                  bool may_resume)
{
    if (timing->open.count >= MAX_OPEN_CALLS || timing->threads.count >= MAX_OPEN_CALLS)
        abandon_all(timing);
    struct timed_thread *thread = thread_of(timing, sample->tid);
    thread->hits++;
    thread->last.weight = 0;
    struct open_call *call = map_pointer(&timing->open, key_of(sample, mark));
    if (call && may_resume && same_mark(call->mark, mark))
        return;
    /* The call that was there has been left by longjmp() or an exception. */
    timing->latency.unpaired += call != NULL;
    if (!call)
        map_set_pointer(&timing->open, key_of(sample, mark), call = xmalloc(sizeof(*call)));
    *call = (struct open_call){ sample->pid,     sample->tid,  mark,
                                sample->time_ns, thread->hits, thread->ended_ns };
}

/* Returns its weight, which is at least 1 so that its stack is shown. */
static uint64_t close_call(struct timing *timing, struct timed_thread *thread,
                           const struct open_call *call, const struct sample *sample)
{
    struct latency *latency = &timing->latency;
    /* A coroutine may end on another thread than it began on. */
    bool stayed = call->tid == sample->tid && thread->hits >= call->hits;
    uint64_t hits = stayed ? thread->hits - call->hits : 0;
    uint64_t inner_ns = stayed ? thread->ended_ns - call->ended_ns : 0;
    uint64_t cost_ns = latency->cost_ns + hits * latency->overhead_ns / 2;
    uint64_t ns = MAX(sample->time_ns, call->start_ns + cost_ns) - call->start_ns - cost_ns;
    if (timing->in_bursts)
        *ARRAY_PUSH(&timing->in_burst) = ns;
    else
        latency_add(latency, ns, 1);
    timing->nested += inner_ns > 0;
    uint64_t weight = ns > inner_ns ? ns - inner_ns : 1;
    thread->ended_ns += weight;
    return weight;
}

enum ending timing_end(struct timing *timing, struct call_weights *call_weights,
                       const struct taken *taken, struct call_mark mark, enum charge_reason reason,
                       bool has_stack)
{
    const struct sample *sample = &taken->data->sample;
    struct timed_thread *thread = thread_of(timing, sample->tid);
    struct open_call *call = map_pointer(&timing->open, key_of(sample, mark));
    struct ended_call ended = { thread->last.weight, reason, mark.caller };
    enum ending ending = ENDING_UNKNOWN;
    if (call && call->pid == sample->pid && same_mark(call->mark, mark)) {
        ending = ENDING_FIRST;
        thread->last.weight = ended.weight = close_call(timing, thread, call, sample);
        thread->last.mark = mark;
        thread->last.had_stack = has_stack;
        free(map_remove(&timing->open, key_of(sample, mark)));
        call_weights_count(call_weights, sample, ended);
    } else if (ended.weight && same_mark(thread->last.mark, mark) &&
               thread->last.had_stack != has_stack) {
        ending = ENDING_TWIN;
        thread->last.weight = 0;
    }
    thread->hits += !has_stack;
    if (has_stack && ending != ENDING_UNKNOWN)
        call_weights_witness(call_weights, taken, ended);
    return ending;
}

void timing_repeat(struct timing *timing, double times)
{
    ARRAY_EACH (ns, &timing->in_burst) {
        timing->odd_calls += times;
        uint64_t calls = (uint64_t)timing->odd_calls;
        timing->odd_calls -= (double)calls;
        latency_add(&timing->latency, *ns, calls);
    }
}

void timing_reset(struct timing *timing, bool in_bursts)
{
    timing->in_bursts |= in_bursts;
    abandon_all(timing);
    timing->in_burst.count = 0;
    timing->in_bursts = in_bursts;
}

static void tell(const struct timing *timing, struct queue *queue, uint64_t time_ns)
{
    AUTO(free) char *text = latency_format(&timing->latency);
    queue_put(queue, FEED_LATENCY, &time_ns, sizeof(time_ns), text);
}

void timing_advance(struct timing *timing, struct queue *queue, uint64_t time_ns)
{
    if (time_ns < timing->next_told_ns)
        return;
    if (timing->next_told_ns)
        tell(timing, queue, timing->next_told_ns);
    timing->next_told_ns = clock_next_boundary(time_ns, NS_PER_SECOND);
}

void timing_follow(struct timing *timing, const struct ring_record *record)
{
    /* With an end and the next start both lost, two calls would pass for one. */
    if (record->header.type == PERF_RECORD_LOST)
        abandon_all(timing);
    if (record->header.type == PERF_RECORD_EXIT)
        free(map_remove(&timing->threads, record->by.tid));
}

void timing_finish(struct timing *timing, struct queue *queue, uint64_t end_ns)
{
    abandon_all(timing);
    tell(timing, queue, end_ns);
    if (timing->outlasting > FEW_OUTLASTING)
        queue_note(queue,
                   "%" PRIu64 " calls outlasted their burst and are left out, so long calls are "
                   "more common than shown; kind=offcpu finds the long waits.",
                   timing->outlasting);
}

void timing_release(struct timing *timing)
{
    free(timing->in_burst.items);
    free_values(&timing->open);
    free_values(&timing->threads);
}
