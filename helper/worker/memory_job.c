#include "worker/memory_job.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/notes.h"
#include "runtimes/hotspot/hotspot.h"
#include "worker/allocator_probing.h"
#include "worker/attachments.h"
#include "worker/memory_notes.h"

#include <sys/param.h>

enum {
    SHORTEST_PAUSE_MS = 50,
    LOOKS_TAKE_ONE_IN = 50,
    /* It takes some bursts to learn which stacks touch the allocator's memory. */
    ARENA_PERIOD_MS = 3000,
    /* A job ends this soon after its target, whose memory is then shown as it last was. */
    LAST_MOMENTS_MS = 1000,
    NESTED_FRAMES = 4,
    CLASS_NAME_BYTES = 1024,
};

struct memory_job {
    struct memory_means means;
    struct allocator_probing probing;
    struct map *processes;
    struct map memories;         /* by pid */
    struct memory_findings gone; /* of kind=alloc's processes that have ended */
    bool is_heap, is_command, has_started;
    uint64_t look_ns, arenas_ns;
};

struct memory_job *memory_job_new(const struct worker_setup *setup, struct tally *tally,
                                  struct map *processes)
{
    if (!profile_kind_is_memory(setup->request->kind))
        return NULL;
    bool is_heap = text_equal(setup->request->kind->name, "heap");
    struct memory_job *job = xmalloc(sizeof(*job));
    *job = (struct memory_job){ { setup->request, setup->calls, xcalloc(1, sizeof(struct remote)),
                                  .charges.tally = tally },
                                { .calls = setup->calls, .is_heap = is_heap },
                                processes,
                                .is_heap = is_heap,
                                .is_command = setup->arguments->from_exec };
    return job;
}

static void cover(struct memory_job *job, pid_t pid)
{
    struct memory_process *memory = map_pointer(&job->memories, pid);
    struct process *process = map_pointer(job->processes, pid);
    if (memory && process)
        memory->traits |= allocator_probing_cover(&job->probing, process);
}

static void forget(struct memory_job *job, pid_t pid)
{
    struct memory_process *memory = map_remove(&job->memories, pid);
    if (memory && !job->is_heap) {
        memory_process_charge_arenas(memory, &job->means);
        memory_notes_gather(&job->gone, memory);
    }
    memory_process_free(memory);
}

/* After a ring has overflowed, a process that is known is told of again. */
void memory_job_add_process(struct memory_job *job, const struct feed_process *news)
{
    const struct memory_process *known = map_pointer(&job->memories, news->pid);
    if (known && !known->exit_ns && !news->forked_from)
        return;
    forget(job, news->pid);
    map_set_pointer(&job->memories, news->pid,
                    memory_process_new(news->pid, news->forked_from == news->pid));
    struct memory_process *parent =
        news->forked_from == news->pid ? NULL : map_pointer(&job->memories, news->forked_from);
    if (parent && job->has_started) {
        parent->account.forks++;
        cover(job, news->pid);
    }
}

void memory_job_add_mapping(struct memory_job *job, const struct feed_mapping *news)
{
    if (job->has_started && news->file)
        cover(job, news->pid);
}

void memory_job_exit(struct memory_job *job, pid_t pid)
{
    struct memory_process *memory = map_pointer(&job->memories, pid);
    if (memory && job->is_heap)
        memory->exit_ns = clock_monotonic_ns();
    else
        forget(job, pid);
}

static void look_at_each(struct memory_job *job,
                         void (*look)(struct memory_process *, struct process *,
                                      struct memory_means *))
{
    MAP_EACH (entry, &job->memories) {
        struct process *process = map_pointer(job->processes, entry->key);
        if (process)
            look(entry->value.pointer, process, &job->means);
    }
}

static struct memory_findings findings_of(const struct memory_job *job, bool with_ended)
{
    struct memory_findings findings = job->gone;
    findings.has_probes = job->probing.has_probes;
    findings.was_refused = job->probing.was_refused;
    MAP_EACH (entry, &job->memories) {
        const struct memory_process *memory = entry->value.pointer;
        if (with_ended || !memory->exit_ns)
            memory_notes_gather(&findings, memory);
    }
    return findings;
}

struct error *memory_job_prepare(struct memory_job *job)
{
    if (job->is_command)
        return NULL;
    MAP_EACH (entry, &job->memories)
        cover(job, (pid_t)entry->key);
    look_at_each(job, memory_process_look);
    struct memory_findings findings = findings_of(job, true);
    return job->is_heap || !job->memories.count
               ? NULL
               : memory_notes_refusal(&findings, job->means.request);
}

void memory_job_start(struct memory_job *job)
{
    job->has_started = true;
    job->arenas_ns = clock_monotonic_ns() + ARENA_PERIOD_MS * NS_PER_MS;
    if (job->is_command)
        return;
    look_at_each(job, memory_process_start);
    struct memory_findings findings = findings_of(job, true);
    if (!job->is_heap)
        memory_notes_of_alloc(&findings);
}

static void look(struct memory_job *job)
{
    uint64_t now = clock_monotonic_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    look_at_each(job, memory_process_look);
    bool is_last = job->means.is_last_look, takes_arenas = is_last || now >= job->arenas_ns;
    ARRAY(pid_t) ended = { 0 };
    MAP_EACH (entry, &job->memories) {
        struct memory_process *memory = entry->value.pointer;
        if (!job->is_heap)
            memory_process_charge_go(memory, &job->means);
        if (!job->is_heap && takes_arenas)
            memory_process_charge_arenas(memory, &job->means);
        if (!is_last && memory->exit_ns && memory->exit_ns + LAST_MOMENTS_MS * NS_PER_MS < now &&
            !map_pointer(job->processes, entry->key))
            *ARRAY_PUSH(&ended) = memory->pid;
    }
    ARRAY_EACH (pid, &ended)
        forget(job, *pid);
    free(ended.items);
    if (takes_arenas)
        job->arenas_ns = now + ARENA_PERIOD_MS * NS_PER_MS;
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    job->look_ns = now + MAX(cost_ns * LOOKS_TAKE_ONE_IN, SHORTEST_PAUSE_MS * NS_PER_MS);
}

void memory_job_progress(struct memory_job *job, uint64_t time_ns)
{
    job->means.charges.time_ns = time_ns;
    if (clock_monotonic_ns() >= job->look_ns)
        look(job);
}

static void finish_heap(struct memory_job *job)
{
    bool some_run = false;
    MAP_EACH (entry, &job->memories)
        some_run |= !((const struct memory_process *)entry->value.pointer)->exit_ns;
    struct memory_summary summary = { 0 };
    MAP_EACH (entry, &job->memories) {
        struct memory_process *memory = entry->value.pointer;
        if (!some_run || !memory->exit_ns)
            memory_process_charge_held(memory, &job->means, &summary);
    }
    struct memory_findings findings = findings_of(job, !some_run);
    findings.has_ended = !some_run;
    memory_notes_of_heap(&findings, &summary);
}

void memory_job_finish(struct memory_job *job, uint64_t time_ns)
{
    job->means.charges.time_ns = time_ns;
    job->means.is_last_look = true;
    look(job);
    if (job->is_heap) {
        finish_heap(job);
        return;
    }
    struct memory_findings findings = findings_of(job, true);
    AUTO(error_free) struct error *err = memory_notes_refusal(&findings, job->means.request);
    if (err) {
        notes_add("Nothing was measured: %s.", err->message);
        return;
    }
    memory_notes_of_alloc(&findings);
    memory_notes_total_alloc(&findings, job->means.charges.bytes);
}

/* The JVM's own frames give way to the object's class. */
static void end_in_class(struct walk *walk)
{
    char name[CLASS_NAME_BYTES] = "";
    ARRAY_EACH (each, &walk->process->attachments)
        if ((*each)->runtime == &hotspot_runtime)
            hotspot_class_name((*each)->state, probe_argument(&walk->sample->user, 0), name,
                               sizeof(name));
    struct walked_frame *frames = walk->frames.items;
    size_t first = 0;
    while (first < walk->frames.count && frames[first].role != FRAME_SCRIPT)
        first++;
    if (first == walk->frames.count)
        first = 1;
    walk->frames.count -= first - 1;
    memmove(frames + 1, frames + first, (walk->frames.count - 1) * sizeof(*frames));
    *frames = (struct walked_frame){ .role = FRAME_SCRIPT, .name = walk_script_label(walk, name) };
}

static bool is_go_code(const struct walked_frame *frame)
{
    struct go_function function;
    return frame->site &&
           image_go_function(module_image(frame->module), frame->site->named_at, &function);
}

bool memory_job_edit_walk(struct memory_job *job, struct walk *walk)
{
    const struct memory_process *memory = map_pointer(&job->memories, walk->sample->pid);
    if (!memory || !walk->frames.count)
        return memory;
    const struct walked_frame *frames = walk->frames.items;
    if (walk->sample->flags & SAMPLE_OF_FAULT)
        return job->is_heap ? !is_go_code(frames) : memory->traits & TRAIT_INTERPRETER;
    bool is_java;
    allocator_probing_has(&job->probing, frames, &is_java);
    if (is_java) {
        end_in_class(walk);
        return true;
    }
    /* One function of an allocator may call another. With returns probed, the sampler knows. */
    for (size_t i = 1; !job->is_heap && i < MIN(walk->frames.count, NESTED_FRAMES); i++)
        if (allocator_probing_has(&job->probing, &frames[i], &is_java))
            return false;
    /* So that a table of functions lists the callers, and not malloc() alone. */
    if (walk->frames.count > 1)
        memmove(walk->frames.items, frames + 1, --walk->frames.count * sizeof(*frames));
    return job->is_heap || !(memory->traits & TRAIT_JAVA);
}

static struct survivor survivor_of(struct memory_job *job, const struct feed_allocation *event,
                                   const struct composed *stack)
{
    struct survivor survivor = memory_charges_number(&job->means.charges, stack);
    survivor.address = event->address;
    survivor.bytes = event->bytes;
    survivor.times = event->times;
    survivor.fingerprint = event->fingerprint;
    return survivor;
}

static void add_block(struct memory_job *job, struct memory_process *memory,
                      const struct feed_allocation *event, const struct composed *stack)
{
    if (stack && !job->is_heap)
        memory_charges_add(&job->means.charges, stack,
                           (struct memory_amount){ (double)event->bytes * event->times,
                                                   (double)event->objects * event->times, 1 });
    if (!event->address || !(job->is_heap || memory->traits & TRAIT_INTERPRETER))
        return;
    if (stack && event->is_resize)
        heap_account_end_resize(&memory->account, event->tid, survivor_of(job, event, stack));
    else if (stack)
        heap_account_allocate(&memory->account, survivor_of(job, event, stack));
    else
        heap_account_free(&memory->account, event->address, 1, false);
}

static void add_page(struct memory_job *job, struct memory_process *memory,
                     const struct feed_allocation *event, const struct composed *stack)
{
    if (!job->is_heap && !residency_may_be_new(&memory->residency, event->address))
        return;
    struct survivor page = survivor_of(job, event, stack);
    /* V8's space for young objects is rewritten all the time, by those who have made it grow. A
     * file's page is not read, as that might wait for its file system. */
    if (job->is_heap && !(memory->traits & (TRAIT_MOVES_YOUNG | TRAIT_OPAQUE_HEAP)) &&
        residency_is_held(&memory->residency, event->address))
        page.marks = memory_process_marks(memory, event->address);
    heap_account_touch(&memory->account, event->tid, page);
}

void memory_job_add(struct memory_job *job, const struct feed_allocation *event,
                    const struct composed *stack)
{
    struct memory_process *memory = map_pointer(&job->memories, event->pid);
    job->means.charges.time_ns = event->time_ns;
    if (event->event == BLOCKS_UNWATCHED)
        MAP_EACH (entry, &job->memories)
            ((struct memory_process *)entry->value.pointer)->account.watch++;
    if (!memory)
        return;
    if (event->event == BLOCK_ALLOCATED)
        add_block(job, memory, event, stack);
    else if (event->event == BLOCK_FREED && event->is_resize)
        heap_account_begin_resize(&memory->account, event->tid, event->address, event->times);
    else if (event->event == BLOCK_FREED)
        heap_account_free(&memory->account, event->address, event->times, event->is_early);
    else if (stack)
        add_page(job, memory, event, stack);
    memory_job_progress(job, event->time_ns);
}
