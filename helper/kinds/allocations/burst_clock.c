#include "kinds/allocations/burst_clock.h"

#include "base/memory.h"

#include <math.h>

enum {
    SHORTEST_GAP_NS = 10,
    DOUBT = 4, /* a disturbance may take this many times what it is thought to */
    CLEAN_TO_A_BRIEF_GAP = 3,
};

static struct timed_thread *advance(struct burst_clock *clock, struct moment at, bool was_running)
{
    struct timed_thread *thread = map_pointer(&clock->threads, at.tid);
    if (!thread) {
        map_set_pointer(&clock->threads, at.tid, thread = xmalloc(sizeof(*thread)));
        *thread = (struct timed_thread){ at.pid, .last_ns = clock->from_ns, .gap.disturbances = 1 };
    }
    uint64_t ran_ns =
        was_running && at.time_ns > thread->last_ns ? at.time_ns - thread->last_ns : 0;
    *(thread->in_probe ? &thread->slowed_ns : &thread->gap.ran_ns) += ran_ns;
    thread->last_ns = at.time_ns;
    thread->running = true;
    return thread;
}

static void close_gap(const struct burst_clock *clock, struct timed_thread *thread)
{
    double disturbed_ns = (double)(thread->gap.disturbances * clock->disturbance_ns);
    double ns = (double)thread->gap.ran_ns - (double)thread->gap.cost_ns - disturbed_ns;
    __auto_type sum = !thread->gap.disturbances   ? &thread->clean
                      : ns < DOUBT * disturbed_ns ? &thread->brief
                                                  : &thread->lengthy;
    /* The errors of clean gaps have either sign, and cancel. */
    sum->ns += thread->gap.disturbances ? fmax(ns, 0) : ns;
    sum->count++;
    thread->gap.ran_ns = thread->gap.cost_ns = thread->gap.disturbances = 0;
}

void burst_clock_stop(struct burst_clock *clock, struct moment at)
{
    struct timed_thread *thread = advance(clock, at, true);
    if (!thread->in_probe)
        close_gap(clock, thread);
    thread->in_probe = true;
}

void burst_clock_resume(struct burst_clock *clock, struct moment at, uint64_t cost_ns)
{
    burst_clock_stop(clock, at);
    struct timed_thread *thread = map_pointer(&clock->threads, at.tid);
    thread->in_probe = false;
    thread->gap.cost_ns = cost_ns;
    thread->slowed_ns += cost_ns;
}

void burst_clock_disturb(struct burst_clock *clock, struct moment at, bool was_running,
                         bool is_running)
{
    if (at.time_ns < clock->from_ns)
        return;
    struct timed_thread *thread = advance(clock, at, was_running);
    thread->running = is_running;
    thread->gap.disturbances += was_running;
}

void burst_clock_end(struct burst_clock *clock, uint64_t until_ns)
{
    MAP_EACH (entry, &clock->threads) {
        struct timed_thread *thread = entry->value.pointer;
        advance(clock, (struct moment){ thread->pid, (pid_t)entry->key, until_ns },
                thread->running);
        thread->gap.disturbances++;
        close_gap(clock, thread);
        double clean_ns = fmax(thread->clean.ns, thread->clean.count * SHORTEST_GAP_NS);
        /* The first gap and the last are parts, and make one together. */
        double brief_ns = thread->clean.count > CLEAN_TO_A_BRIEF_GAP * thread->brief.count
                              ? fmax(thread->brief.count - 1, 0) * clean_ns / thread->clean.count
                              : fmax(thread->brief.ns, thread->brief.count * SHORTEST_GAP_NS);
        thread->unslowed_ns = clean_ns + brief_ns + thread->lengthy.ns;
    }
}

void burst_clock_release(struct burst_clock *clock)
{
    MAP_EACH (entry, &clock->threads)
        free(entry->value.pointer);
    map_release(&clock->threads);
}
