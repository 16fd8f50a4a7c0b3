#include "worker/worker.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/call.h"
#include "ipc/greeting.h"
#include "ipc/output.h"
#include "model/latency.h"
#include "monitor/protocol.h"
#include "os/privilege.h"
#include "process/notes.h"
#include "symbols/elf_file.h"
#include "worker/attachments.h"
#include "worker/blame/blame.h"
#include "worker/dump.h"
#include "worker/memory_job.h"
#include "worker/pending_stacks.h"
#include "worker/probing.h"
#include "worker/stack_bounds.h"
#include "worker/tally.h"
#include "worker/tasks.h"
#include "worker/writeback.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    /* Beyond this many, processes are examined when they are first sampled. */
    PREPARED_PROCESSES = 64,
    NOTED_MISSED_PERCENT = 2,
};

struct worker {
    const struct worker_setup *setup;
    struct modules modules;
    struct map processes;
    struct attachments *attachments;
    struct naming naming;
    struct names *cgroups;
    struct walk walk;
    struct composed stack;
    struct tally tally;
    struct pending_stacks kept;
    struct probing *probing;   /* for function= */
    struct memory_job *memory; /* for kind=alloc and heap */
    struct dump *dump;         /* for kind=dump */
    bool times_tasks;          /* in kind=wall */
    struct task_times task_times;
    struct blame *blame; /* for kind=lock and offwake */
    bool saw_calls;
    uint64_t weight_per_count;
};

static void forget_process(struct worker *worker, pid_t pid)
{
    struct process *process = map_remove(&worker->processes, pid);
    if (process)
        attachments_detach(worker->attachments, process);
    process_free(process);
}

static void add_process(struct worker *worker, const struct feed_process *news)
{
    forget_process(worker, news->pid);
    const struct process *parent = map_pointer(&worker->processes, news->forked_from);
    map_set_pointer(&worker->processes, news->pid, process_new(news, parent, worker->cgroups));
    if (worker->memory)
        memory_job_add_process(worker->memory, news);
}

static void move_process(struct worker *worker, const struct feed_process *news)
{
    struct process *process = map_pointer(&worker->processes, news->pid);
    if (process)
        process_set_cgroup(process, news, worker->cgroups);
}

static void fail_on(struct error *err)
{
    if (!err)
        return;
    output_failure(err);
    _exit(EXIT_SUCCESS);
}

static void seek_function(struct worker *worker, const struct process *process)
{
    ARRAY_EACH (mapping, &process->mappings.sorted)
        fail_on(probing_search(worker->probing, mapping->module));
}

static void prepare_probes(struct worker *worker)
{
    MAP_EACH (entry, &worker->processes)
        seek_function(worker, entry->value.pointer);
    if (!probing_commit(worker->probing))
        fail_on(probing_failure(worker->probing));
}

static void add_mapping(struct worker *worker, const struct feed_mapping *news)
{
    struct process *process = map_pointer(&worker->processes, news->pid);
    if (process)
        process_map(process, &worker->modules, news);
    if (worker->memory)
        memory_job_add_mapping(worker->memory, news);
    /* Once a command has started, the first of its files to have the function is probed. */
    if (process && worker->probing && worker->weight_per_count) {
        seek_function(worker, process);
        probing_commit(worker->probing);
    }
}

static void prepare(struct worker *worker)
{
    if (worker->probing && !worker->setup->arguments->from_exec)
        prepare_probes(worker);
    if (worker->memory)
        fail_on(memory_job_prepare(worker->memory));
    size_t prepared = worker->setup->arguments->from_exec ? PREPARED_PROCESSES : 0;
    MAP_EACH (entry, &worker->processes)
        if (prepared++ < PREPARED_PROCESSES)
            attachments_examine(worker->attachments, entry->value.pointer, 0);
    call_make(worker->setup->calls, CALL_READY, 0, 0, NULL);
}

static void start(struct worker *worker, const struct feed_start *news)
{
    struct tally *tally = &worker->tally;
    worker->weight_per_count = tally->weight_per_count = news->weight_per_count;
    worker->task_times = task_times_begin(worker->setup, news->time_ns);
    tally->wall_offset_ns = clock_wall_offset_ns();
    tally->second = (news->time_ns + tally->wall_offset_ns) / NS_PER_SECOND;
    output_add(&(struct message){ .type = MESSAGE_STARTED,
                                  .time_ns = news->time_ns + tally->wall_offset_ns,
                                  .started = { news->target, news->weight_per_count } });
    if (worker->memory)
        memory_job_start(worker->memory);
    output_flush();
}

static void advance(struct worker *worker, uint64_t time_ns)
{
    if (worker->blame)
        blame_advance(worker->blame, time_ns);
    tally_advance(&worker->tally, time_ns);
}

static void add_sample(struct worker *worker, const struct sample *sample)
{
    struct walk *walk = &worker->walk;
    if (worker->blame && sample->flags & SAMPLE_ANONYMOUS)
        blame_add_anonymous(worker->blame, sample);
    walk->sample = sample;
    walk->thread_name = NULL;
    walk->process = map_pointer(&worker->processes, sample->pid);
    if (!walk->process)
        return;
    memcpy(walk->process->name, sample->process_name, COMM_BYTES);
    if (sample->flags & SAMPLE_32_BIT)
        notes_add("32-bit processes are not unwound: only their innermost function is shown.");
    bool has_user_frames = sample->user.known && walk->request->stacks != STACKS_KERNEL;
    if (has_user_frames) {
        if (!(sample->flags & SAMPLE_OF_OUTSIDER))
            attachments_examine(worker->attachments, walk->process, sample->time_ns);
        walk_run(walk);
    } else {
        walk->frames.count = 0;
        walk->miss = SCRIPT_NOT_MISSED;
        walk->whole = true;
    }
    if (sample->flags & SAMPLE_OF_CLOCK && !probing_cut_walk(worker->probing, walk))
        return;
    if (worker->memory && !memory_job_edit_walk(worker->memory, walk))
        return;
    if (sample->weight)
        advance(worker, sample->time_ns);
    compose_stack(&worker->naming, walk, &worker->stack);
    worker->stack.writes_back =
        sample->flags & SAMPLE_OF_DISK_WRITE && writeback_is_in(&worker->naming, sample);
    if (has_user_frames && !(sample->flags & SAMPLE_OF_OUTSIDER) &&
        (walk->whole || worker->stack.truncated) &&
        stack_bounds_learn(worker->setup->hold_slots, walk))
        call_make(worker->setup->calls, CALL_HOLD, 0, 0, NULL);
    if (worker->blame) {
        blame_add_sample(worker->blame, walk, &worker->stack);
        return;
    }
    if (worker->dump)
        dump_add_stack(worker->dump, &worker->stack);
    else if (sample->kept)
        pending_stacks_add(&worker->kept, sample->kept, &worker->stack);
    if (sample->weight)
        tally_add(&worker->tally, &worker->stack,
                  &(struct feed_charge){ .from_ns = sample->time_ns,
                                         .to_ns = sample->time_ns,
                                         .weight = sample->weight,
                                         .count = 1 });
}

static void add_charge(struct worker *worker, const struct feed_charge *charge)
{
    advance(worker, charge->from_ns + (charge->to_ns - charge->from_ns) / 2);
    if (worker->blame)
        blame_charge(worker->blame, charge);
    struct composed *stack = pending_stacks_find(&worker->kept, charge->kept);
    if (!stack)
        return;
    size_t depth = stack->frames.count;
    struct feed_charge own = *charge;
    if (stack->writes_back) {
        own.reason = CHARGE_SYNC;
        own.weight = 0;
    }
    compose_reason(&worker->naming, own.reason, &stack->frames);
    tally_add(&worker->tally, stack, &own);
    stack->frames.count = depth;
}

static void add_allocation(struct worker *worker, const struct feed_allocation *event)
{
    memory_job_add(worker->memory, event, pending_stacks_find(&worker->kept, event->kept));
    pending_stacks_discard(&worker->kept, event->kept);
}

static void add_latency(struct worker *worker, const struct feed_latency *news)
{
    struct latency latency;
    worker->saw_calls = latency_parse(news->text, &latency) && (latency.count || latency.unpaired);
    output_add(&(struct message){ MESSAGE_LATENCY, news->time_ns + worker->tally.wall_offset_ns,
                                  .text = news->text });
}

static void explain_emptiness(const struct request *request, bool is_command)
{
    if (request->kind->is_dump)
        notes_add("The target has no thread that may be read.");
    else if (request->min_wait_ns)
        notes_add("No wait was as long as minwait=; lower it.");
    else if (text_equal(request->kind->name, "lock"))
        notes_add("No thread waited for a lock. Try kind=offcpu to see what else the target waits "
                  "for.");
    else if (request->kind->unit == UNIT_COUNT)
        notes_add("The target caused no %s%s.",
                  request->event ? request->event : request->kind->count_name,
                  request->period > 1 ? ", or fewer than period=" : "");
    else if (request->kind != profile_kinds)
        notes_add("The target did nothing that kind=%s measures; try kind=cpu.",
                  request->kind->name);
    else if (request->stacks != STACKS_BOTH)
        notes_add("No sample was taken in %s mode; try stacks=both, or kind=offcpu to see where "
                  "the target waits.",
                  request->stacks == STACKS_USER ? "user" : "kernel");
    else if (is_command)
        notes_add("The command used too little CPU time for a sample. Raise hz=, or try "
                  "kind=offcpu to see where it waits.");
    else
        notes_add("The target was idle: no sample found it on a CPU. Try kind=offcpu to see where "
                  "it waits%s.",
                  request->children ? "" : ", or children=yes if its children do the work");
}

/* A few are always missed, and the profile's counts tell of those. */
static void note_missed(const struct tally *tally, enum script_miss why, const char *frame,
                        const char *reason)
{
    uint64_t samples = tally->missed[why];
    if (samples && 100 * samples >= NOTED_MISSED_PERCENT * tally->quality.samples)
        notes_add("%" PRIu64 " %s, under %s, %s native frames only: %s.", samples,
                  samples == 1 ? "sample" : "samples", frame, samples == 1 ? "has" : "have",
                  reason);
}

/* Such as that of many threads that each ran for less than a period, and have not ended. */
static void add_unsampled(struct worker *worker, const struct feed_end *end, uint64_t weight)
{
    uint64_t count = weight / worker->weight_per_count;
    bool is_time = worker->setup->request->kind->unit != UNIT_COUNT;
    compose_unsampled(&worker->naming, is_time ? FRAME_UNSAMPLED : FRAME_STACKLESS, &worker->stack);
    tally_add(&worker->tally, &worker->stack,
              &(struct feed_charge){ .from_ns = end->progress.time_ns,
                                     .to_ns = end->progress.time_ns,
                                     .weight = count * worker->weight_per_count,
                                     .count = count });
}

static void explain_result(struct worker *worker, const struct feed_end *end)
{
    const struct quality *quality = &worker->tally.quality;
    const struct request *request = worker->setup->request;
    uint64_t usual =
        quality->samples ? worker->tally.weight / quality->samples : worker->weight_per_count;
    uint64_t sampled =
        worker->tally.weight + quality->lost * (request->kind->unit == UNIT_COUNT ? 1 : usual);
    uint64_t unsampled = end->counted - MIN(sampled, end->counted);
    /* Any more is no time of the target's: the clock runs on while a hypervisor has the CPU. */
    if (request->kind->unit != UNIT_COUNT)
        unsampled = MIN(unsampled, end->counters * usual);
    bool falls_short = unsampled > 20 * worker->weight_per_count && unsampled > end->counted / 10;
    if (falls_short)
        add_unsampled(worker, end, unsampled);
    if (falls_short && request->kind->unit == UNIT_COUNT)
        notes_add("%" PRIu64 " of the target's %" PRIu64 " events are under " FRAME_STACKLESS
                  ", most likely from threads that had few.",
                  unsampled, end->counted);
    else if (falls_short)
        notes_add("%" PRIu64 "%% of the target's CPU time is under " FRAME_UNSAMPLED
                  " with no process, most likely from threads that each ran little or started "
                  "many others; raise hz=, or profile its cgroup as root.",
                  unsampled * 100 / end->counted);
    else if (worker->probing && !worker->saw_calls)
        probing_explain_silence(worker->probing);
    else if (!sampled && !worker->memory && !worker->saw_calls)
        explain_emptiness(request, worker->setup->arguments->from_exec);
    note_missed(&worker->tally, SCRIPT_LATE, FRAME_LATE,
                "the thread ran on before its language frames could be read");
    note_missed(&worker->tally, SCRIPT_UNREADABLE, FRAME_UNREADABLE,
                "the runtime was between two states");
}

static void finish(struct worker *worker, const struct feed_end *end)
{
    struct tally *tally = &worker->tally;
    MAP_EACH (entry, &worker->processes)
        attachments_note_failure(entry->value.pointer);
    pending_symbols_await(tally->pending_symbols);
    tally_write(tally);
    output_add(&(struct message){
        .type = *end->failure ? MESSAGE_PROGRESS : MESSAGE_FINISHED,
        .time_ns = MAX(end->progress.time_ns + tally->wall_offset_ns, tally->latest_ns),
        .quality = tally->quality });
    if (*end->failure)
        output_failure(error_new(end->failure_kind, "%s", end->failure));
    output_flush();
}

/* Returns false after the last record. */
static bool handle(struct worker *worker, enum feed_type type, const void *record)
{
    const struct feed_progress *progress = record;
    switch (type) {
    case FEED_PROCESS:
        add_process(worker, record);
        break;
    case FEED_CGROUP:
        move_process(worker, record);
        break;
    case FEED_MAPPING:
        add_mapping(worker, record);
        break;
    case FEED_EXIT:
        forget_process(worker, *(const pid_t *)record);
        if (worker->memory)
            memory_job_exit(worker->memory, *(const pid_t *)record);
        break;
    case FEED_PREPARED:
        prepare(worker);
        break;
    case FEED_START:
        start(worker, record);
        break;
    case FEED_SAMPLE:
        add_sample(worker, record);
        break;
    case FEED_CHARGE:
        add_charge(worker, record);
        break;
    case FEED_DISCARD:
        if (worker->blame)
            blame_discard(worker->blame, *(const uint32_t *)record);
        pending_stacks_discard(&worker->kept, *(const uint32_t *)record);
        break;
    case FEED_ALLOCATION:
        add_allocation(worker, record);
        break;
    case FEED_NOTE:
        notes_add("%s", (const char *)record);
        break;
    case FEED_SLOWDOWN:
        output_add(&(struct message){ MESSAGE_SLOWDOWN, .slowdown = *(const unsigned *)record });
        break;
    case FEED_LATENCY:
        add_latency(worker, record);
        break;
    case FEED_THREAD:
        dump_add_thread(worker->dump, record);
        break;
    case FEED_DUMP:
        dump_step(worker->dump, record);
        break;
    case FEED_PROGRESS:
        worker->tally.quality.lost = progress->lost;
        if (worker->memory)
            memory_job_progress(worker->memory, progress->time_ns);
        if (worker->times_tasks && worker->tally.quality.samples + worker->kept.by_number.count)
            task_times_advance(&worker->task_times, &worker->tally, &worker->walk,
                               &worker->processes, progress->time_ns);
        advance(worker, progress->time_ns);
        naming_follow_modules(&worker->naming, progress->time_ns);
        modules_sweep(&worker->modules, progress->time_ns);
        break;
    case FEED_END:
        worker->tally.quality.lost = progress->lost;
        if (worker->memory)
            memory_job_finish(worker->memory, progress->time_ns);
        task_times_finish(&worker->task_times, &worker->tally, progress->time_ns);
        if (worker->blame)
            blame_finish(worker->blame, progress->time_ns);
        explain_result(worker, record);
        finish(worker, record);
        return false;
    }
    return true;
}

__attribute__((noreturn)) static void work(const struct worker_setup *setup)
{
    const struct request *request = setup->request;
    struct worker worker = {
        .setup = setup,
        .modules = { .calls = setup->calls, .debug_dirs = setup->arguments->debug_dirs },
        .attachments = attachments_new(setup),
        /* inlines=no is how users spare reading DWARF. */
        .naming = { .options = { request->inlines, request->inlines || request->lines },
                    .shows_lines = request->lines,
                    .calls = setup->calls },
        .cgroups = names_new(),
        .walk = { .request = request, .table = &worker.naming.table },
        .probing = request->function ? probing_new(request->function, setup->calls) : NULL,
    };
    worker.modules.downloads = downloads_new(setup->fetcher, setup->arguments->debuginfod_wait_ms);
    worker.tally = (struct tally){ &worker.naming, worker.cgroups,
                                   .pending_symbols = pending_symbols_new(worker.modules.downloads,
                                                                          &worker.naming) };
    worker.memory = memory_job_new(setup, &worker.tally, &worker.processes);
    worker.times_tasks = request->tasks && text_equal(request->kind->name, "wall");
    if (request->kind->is_dump)
        worker.dump =
            dump_new(setup, &worker.processes, worker.attachments, &worker.tally, &worker.walk);
    worker.blame = blame_new(request, &worker.tally, setup->hold_slots);
    enum feed_type type;
    const void *record;
    do
        record = queue_next(setup->queue, &type);
    while (handle(&worker, type, record));
    /* Freeing gigabytes of debug information would only delay the result. */
    _exit(EXIT_SUCCESS);
}

struct error *worker_confine(void)
{
    elf_file_survive_truncation();
    return privilege_give_up((struct confinement){
        REACH_NOTHING, KEEPING(STDOUT_FILENO, COLLECTOR_ARGUMENTS_FD, COMPANION_FD, FETCHER_FD) });
}

int worker_run(const struct collector_arguments *arguments)
{
    struct worker_setup setup = { .arguments = arguments,
                                  .calls = COMPANION_FD,
                                  .fetcher = fcntl(FETCHER_FD, F_GETFD) < 0 ? -1 : FETCHER_FD };
    struct greeting greeting;
    struct packet_fds fds;
    if (packet_receive(COMPANION_FD, &greeting, sizeof(greeting), &fds) < 0 || fds.count != 2)
        return EXIT_FAILURE;
    struct request *request = request_new();
    fail_on(request_parse(request, arguments->request));
    request->stacks = greeting.stacks;
    setup.request = request;
    setup.mailbox_count = greeting.cpu_count + 1;
    fail_on(queue_new(&fds.items[0], &setup.queue));
    fail_on(hold_slots_new(greeting.cpu_count, &fds.items[1], &setup.hold_slots));
    packet_fds_close(&fds);
    work(&setup);
}
