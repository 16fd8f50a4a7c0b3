#include "kinds/calls/call_rate.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "targets/process_access.h"

#include <fcntl.h>
#include <sys/param.h>

#define DECAY 0.9
/* The estimated cost is taken to be right within this factor. */
#define COST_DOUBT 3.0
#define MOST_SLOWING 30.0
#define MOST_MISSES 3

struct calling_thread {
    pid_t pid, tid;
    uint64_t cost_ns, calls, calls_in_proc_io;
};

void call_rate_release(struct call_rate *rate)
{
    MAP_EACH (entry, &rate->threads)
        free(entry->value.pointer);
    map_release(&rate->threads);
}

static struct calling_thread *thread_of(struct call_rate *rate, const struct sample *sample)
{
    struct calling_thread *thread = map_pointer(&rate->threads, sample->tid);
    if (!thread) {
        map_set_pointer(&rate->threads, sample->tid, thread = xmalloc(sizeof(*thread)));
        *thread = (struct calling_thread){ .pid = sample->pid, .tid = sample->tid };
    }
    return thread;
}

void call_rate_spend(struct call_rate *rate, const struct sample *sample, uint64_t cost_ns)
{
    thread_of(rate, sample)->cost_ns += cost_ns;
}

void call_rate_count(struct call_rate *rate, const struct sample *sample, bool in_proc_io)
{
    struct calling_thread *thread = thread_of(rate, sample);
    thread->calls++;
    thread->calls_in_proc_io += in_proc_io;
}

static bool read_calls(const struct call_rate *rate, uint64_t *calls)
{
    char text[256];
    const char *reads =
        rate->tid && process_read(rate->pid, rate->tid, PROC_IO, text, sizeof(text)) > 0
            ? strstr(text, "syscr: ")
            : NULL;
    const char *writes = reads ? strstr(reads, "syscw: ") : NULL;
    if (writes)
        *calls = strtoull(reads + strlen("syscr: "), NULL, 10) * !rate->only_writes +
                 strtoull(writes + strlen("syscw: "), NULL, 10) * !rate->only_reads;
    return writes;
}

static void compare_with(struct call_rate *rate, const struct calling_thread *thread)
{
    if (thread->tid != rate->tid)
        rate->in_bursts = rate->in_pauses = 0;
    rate->pid = thread->pid;
    rate->tid = thread->tid;
}

double call_rate_end_burst(struct call_rate *rate, uint64_t length_ns)
{
    static const struct calling_thread none;
    const struct calling_thread *busiest = &none;
    MAP_EACH (entry, &rate->threads) {
        const struct calling_thread *thread = entry->value.pointer;
        busiest = thread->cost_ns > busiest->cost_ns ? thread : busiest;
    }
    const struct calling_thread *compared = map_pointer(&rate->threads, rate->tid) ?: &none;
    bool comparable = busiest->calls && busiest->calls_in_proc_io * 10 >= busiest->calls * 9;
    /* Its idle bursts must count as its idle pauses do, so it is not given up at once. */
    rate->misses = busiest->cost_ns > 2 * compared->cost_ns ? rate->misses + 1 : 0;
    if (comparable && (!rate->read_ns || rate->misses > MOST_MISSES))
        compare_with(rate, compared = busiest);
    rate->last_in_burst = (double)compared->calls_in_proc_io / (double)length_ns;
    rate->read_ns = read_calls(rate, &rate->read_calls) ? clock_monotonic_ns() : 0;

    double length = (double)length_ns, cost = (double)busiest->cost_ns;
    double least = MAX((double)(busiest->calls * rate->least_cycle_ns), length / MOST_SLOWING);
    double unslowed = length - cost;
    if (comparable && rate->in_pauses > 0)
        unslowed = MAX(length * rate->in_bursts / rate->in_pauses, length - cost * COST_DOUBT);
    else
        rate->was_too_fast |= unslowed < least;
    call_rate_release(rate);
    return MIN(MAX(unslowed, least), length);
}

void call_rate_end_pause(struct call_rate *rate)
{
    uint64_t calls = 0, now = clock_monotonic_ns();
    if (!rate->read_ns || !read_calls(rate, &calls))
        return;
    rate->in_bursts = rate->in_bursts * DECAY + rate->last_in_burst;
    rate->in_pauses = rate->in_pauses * DECAY +
                      (double)(calls - rate->read_calls) / (double)(now - rate->read_ns);
}
