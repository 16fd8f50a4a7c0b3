/* kind=cpu: each sample of the CPU clock weighs its period.
 *
 * A thread's own clock starts anew with each thread, so one that ends within a period is never
 * sampled. The kernel tells how long it ran as it exits, and what has no sample of that goes to
 * FRAME_UNSAMPLED under its process. Where that is much, the job moves to each CPU's clock, which
 * runs on from one thread to the next. */
#include "base/clock.h"
#include "model/frame.h"
#include "sampler/sampler.h"

#include <sys/param.h>

enum {
    MAX_REMEMBERED = 1 << 18,
    MOVE_AFTER_PERIODS = 3,
    MOVE_AT_PERCENT = 5,
};

struct cpu_time {
    struct sampler *sampler;
    struct map sampled_ns; /* by thread and ring */
    int64_t owed_ns;       /* less than a period, and not charged yet */
    uint64_t all_ns, unsampled_ns;
    bool tried_moving;
};

static struct error *plan(struct sampler *sampler, void **state)
{
    struct cpu_time *cpu = *state = xcalloc(1, sizeof(*cpu));
    cpu->sampler = sampler;
    struct event_source clock = source_cpu_clock(sampler->plan.period_ns);
    /* The count is of both modes, so it says nothing of the time in one. */
    clock.reports_exits = sampler->plan.stacks == STACKS_BOTH;
    plan_add(&sampler->plan, clock);
    sampler->weight_per_count = sampler->plan.period_ns;
    return NULL;
}

static void release(void *state)
{
    struct cpu_time *cpu = state;
    map_release(&cpu->sampled_ns);
    free(cpu);
}

static uint64_t key_of(pid_t tid, size_t ring)
{
    return (uint64_t)ring << 32 | tid;
}

static bool take_sample(void *state, const struct taken *taken)
{
    struct cpu_time *cpu = state;
    const struct sample *sample = &taken->data->sample;
    cpu->all_ns += sample->weight;
    if (cpu->sampler->scope.per_cpu)
        return true;
    /* Threads that were there before the job never report, and so are never taken out. */
    if (cpu->sampled_ns.count >= MAX_REMEMBERED)
        map_release(&cpu->sampled_ns);
    uint64_t key = key_of(sample->tid, taken->ring);
    map_set_number(&cpu->sampled_ns, key, map_number(&cpu->sampled_ns, key) + sample->weight);
    return true;
}

/* Whole periods go to the thread that completes them, which is as fair as sampling is. */
static void charge_owed(struct cpu_time *cpu, pid_t pid, pid_t tid, uint64_t time_ns)
{
    struct drainer *drainer = &cpu->sampler->drainer;
    int64_t period_ns = (int64_t)cpu->sampler->plan.period_ns;
    if (cpu->owed_ns < period_ns)
        return;
    struct sample bare = { .time_ns = time_ns, .pid = pid, .tid = tid };
    uint32_t kept = drainer_keep_own(drainer, &bare), count = cpu->owed_ns / period_ns;
    uint64_t weight = count * period_ns;
    drainer_charge(drainer, (struct feed_charge){ kept, CHARGE_UNSAMPLED, time_ns, time_ns, weight,
                                                  .count = count });
    drainer_discard(drainer, kept);
    cpu->owed_ns %= period_ns;
    cpu->unsampled_ns += kept ? weight : 0;
    cpu->all_ns += kept ? weight : 0;
}

static void take_exit(void *state, const struct ring_record *record, struct cursor body,
                      size_t ring)
{
    struct cpu_time *cpu = state;
    if (record->header.type != PERF_RECORD_READ)
        return;
    pid_t pid = cursor_u32(&body), tid = cursor_u32(&body);
    int64_t ran_ns = (int64_t)cursor_u64(&body);
    int64_t sampled_ns = (int64_t)map_number(&cpu->sampled_ns, key_of(tid, ring));
    map_remove(&cpu->sampled_ns, key_of(tid, ring));
    /* It is below 0 if the thread took over a relative's clock, as the kernel does to save work.
     * More than a period is of samples that were lost, or that the caller may not have. */
    cpu->owed_ns += MIN(ran_ns - sampled_ns, ran_ns % (int64_t)cpu->sampler->plan.period_ns);
    charge_owed(cpu, pid, tid, record->by.time_ns);
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    (void)now, (void)next_ns;
    struct cpu_time *cpu = state;
    struct sampler *sampler = cpu->sampler;
    if (cpu->tried_moving || cpu->unsampled_ns < MOVE_AFTER_PERIODS * sampler->plan.period_ns ||
        cpu->unsampled_ns * 100 < MOVE_AT_PERCENT * cpu->all_ns)
        return NULL;
    cpu->tried_moving = true;
    pid_list pids = { 0 };
    MAP_EACH (entry, &sampler->tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        if (process->admitted && !process->exit_ns && !tracked_has_gone(process))
            *ARRAY_PUSH(&pids) = process->pid;
    }
    AUTO(free) pid_t *owned = pids.items;
    return sampler_move_to_cpus(sampler, &pids);
}

static void finish(void *state, uint64_t end_ns)
{
    (void)end_ns;
    const struct cpu_time *cpu = state;
    /* Not as a share, since the worker may yet add to the total. */
    if (cpu->unsampled_ns * 100 / MAX(cpu->all_ns, 1) >= MOVE_AT_PERCENT)
        queue_note(cpu->sampler->queue,
                   "%.2f s of CPU time is under " FRAME_UNSAMPLED ": processes and threads "
                   "ended between two samples. For their stacks, raise hz=, or profile their "
                   "cgroup as root.",
                   (double)cpu->unsampled_ns / NS_PER_SECOND);
}

const struct kind cpu_kind = { "cpu",
                               plan,
                               release,
                               .sample = take_sample,
                               .record = take_exit,
                               .tick = tick,
                               .finish = finish,
                               .adds_up = true,
                               .has_rate = true };
