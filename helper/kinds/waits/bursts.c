#include "kinds/waits/bursts.h"

#include "base/clock.h"
#include "kinds/waits/wake_events.h"

#include <sched.h>
#include <sys/param.h>

enum {
    BURST_SAMPLES = 24, /* of a thread */
    BURST_EVENTS = 64,
    BURST_CLOCK_US = 250,
    COLD_SAMPLES = 2, /* the first of a burst */
    HOLDER_US = 30, /* after a switch, in which the holder of the thread that left takes the CPU */
    WAKE_US = 20,   /* around a tick, in which the collector has a CPU too */
};

void bursts_begin(struct bursts *bursts, const pid_list *tids, size_t first, uint64_t clock_span_ns)
{
    struct waits *waits = bursts->table->waits;
    struct sampler *sampler = waits->sampler;
    /* In turns, as the clock would mostly find the cost of sampling switches. */
    bursts->has_clock = !waits->samples_switches || (waits->with_cpu && !bursts->has_clock);
    struct event_source source =
        bursts->has_clock
            ? source_cpu_clock(MAX(BURST_CLOCK_US * NS_PER_US, clock_span_ns / BURST_SAMPLES))
            : source_switches();
    source.limit = BURST_SAMPLES;
    source.both_modes = source.switches = true;
    struct event_plan own_plan = sampler->plan;
    bool was_held = sampler->events->held;
    sampler->events->held = sampler->drainer.holders;
    sampler->plan.source_count = 0;
    sampler->plan.inherit = sampler->plan.from_exec = false;
    plan_add(&sampler->plan, source);
    if (waits->wakes && !bursts->has_clock) {
        wake_events_set_burst(waits->wakes, true);
        if (wake_events_are_own(waits->wakes))
            plan_add(&sampler->plan, wake_events_source(waits->wakes));
    }

    size_t most = MAX(BURST_EVENTS / sampler->cpus.count, 2);
    for (size_t i = 0; i < tids->count && bursts->attached.count < most; i++) {
        struct watched *thread =
            thread_table_find(bursts->table, tids->items[(first + i) % tids->count]);
        if (thread && thread->has_run) {
            thread->has_run = false;
            thread->burst_samples = 0;
            waits_attach_thread(waits, &thread->files);
            *ARRAY_PUSH(&bursts->attached) = thread->files.tid;
        }
    }
    sampler->plan = own_plan;
    sampler->events->held = was_held;
    bursts->under_way = true;
}

static void add_wait(struct waits *waits, struct watched *thread, uint64_t time_ns)
{
    uint64_t length_ns = time_ns - MIN(thread->left_ns, time_ns);
    /* A look misses only the last moments of a sleep, however long that is. */
    uint64_t weight =
        thread->preempted ? length_ns : MIN(length_ns, watched_blind_ns(waits, thread));
    if (waits->wakes && !thread->preempted)
        drainer_charge(&waits->sampler->drainer,
                       (struct feed_charge){ thread->leaving, CHARGE_SLEEPING, thread->left_ns,
                                             thread->left_ns, .is_spread = true });
    pool_add(waits, &thread->switched,
             (struct candidate){ thread->leaving, weight, length_ns, thread->preempted });
    thread->leaving = 0;
    thread->left_ns = 0;
}

void bursts_end(struct bursts *bursts)
{
    struct waits *waits = bursts->table->waits;
    if (!bursts->under_way)
        return;
    uint64_t now = clock_monotonic_ns();
    if (waits->wakes)
        wake_events_set_burst(waits->wakes, false);
    sampler_detach(waits->sampler);
    bursts->under_way = false;
    ARRAY_EACH (tid, &bursts->attached) {
        struct watched *thread = thread_table_find(bursts->table, *tid);
        if (thread && thread->leaving && thread->left_ns)
            add_wait(waits, thread, now);
        if (thread)
            waits_replace(waits, &thread->leaving, 0);
    }
    bursts->attached.count = 0;
}

static struct watched *thread_of(const struct bursts *bursts, pid_t pid, pid_t tid)
{
    struct watched *thread = thread_table_find(bursts->table, tid);
    return thread && thread->files.pid == pid ? thread : NULL;
}

bool bursts_sample(struct bursts *bursts, const struct taken *taken)
{
    struct waits *waits = bursts->table->waits;
    struct sample *sample = &taken->data->sample;
    struct watched *thread = thread_of(bursts, sample->pid, sample->tid);
    if (!thread)
        return false;
    if (!taken->event->at_switch) {
        pool_add(waits, &thread->running,
                 (struct candidate){ drainer_keep(&waits->sampler->drainer, sample), 1, 0, false });
        return true;
    }
    /* An event that has had its last sample no longer reports the thread's return. */
    bool usable = bursts->under_way && ++thread->burst_samples < BURST_SAMPLES;
    waits_replace(waits, &thread->leaving,
                  usable ? drainer_keep(&waits->sampler->drainer, sample) : 0);
    thread->left_ns = 0;
    thread->sampled_ns = sample->time_ns;
    return usable;
}

/* Whether the collector lengthened the wait by much more than a hasty thread's waits last. */
static bool is_spoilt(const struct bursts *bursts, const struct watched *thread, uint64_t end_ns,
                      size_t ring)
{
    const struct events *events = bursts->table->waits->sampler->events;
    bool displaced = events->rings[ring].cpu.number == bursts->own_cpu &&
                     thread->left_ns < bursts->slept_ns && end_ns > bursts->woke_ns;
    return thread->is_hasty && (displaced || thread->burst_samples <= COLD_SAMPLES);
}

void bursts_record(struct bursts *bursts, const struct ring_record *record, size_t ring)
{
    struct waits *waits = bursts->table->waits;
    struct watched *thread =
        ring_is_switch(record) ? thread_of(bursts, record->by.pid, record->by.tid) : NULL;
    if (!thread)
        return;
    uint64_t time_ns = record->by.time_ns, sampling_ns = map_number(&bursts->sampling_ns, ring);
    if (!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
        thread->arrived_ns = time_ns;
    /* It would have run on, but for the collector. */
    if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT &&
        waits->sampler->drainer.holders &&
        thread->sampled_ns < thread->arrived_ns + HOLDER_US * NS_PER_US)
        waits_replace(waits, &thread->leaving, 0);
    if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
        sampling_ns += thread->sampled_ns ? time_ns - MIN(thread->sampled_ns, time_ns) : 0;
        map_set_number(&bursts->sampling_ns, ring, sampling_ns);
        thread->sampled_ns = 0;
        thread->left_ns = time_ns;
        thread->left_ring = ring;
        thread->sampling_ns = sampling_ns;
        thread->preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    } else if (thread->leaving && is_spoilt(bursts, thread, time_ns, ring)) {
        waits_replace(waits, &thread->leaving, 0);
    } else if (thread->leaving && thread->left_ns) {
        /* The samples of the threads that had its CPU meanwhile can take as long as their work. */
        add_wait(waits, thread,
                 time_ns - (ring == thread->left_ring ? sampling_ns - thread->sampling_ns : 0));
    }
}

void bursts_note_tick(struct bursts *bursts)
{
    bursts->own_cpu = sched_getcpu();
    bursts->woke_ns = bursts->table->waits->sampler->drainer.drained_ns - WAKE_US * NS_PER_US;
    bursts->slept_ns = clock_monotonic_ns() + WAKE_US * NS_PER_US;
}

void bursts_release(struct bursts *bursts)
{
    free(bursts->attached.items);
    map_release(&bursts->sampling_ns);
}
