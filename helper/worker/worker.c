#include "worker/worker.h"

#include "base/clock.h"
#include "channel/call.h"
#include "channel/output.h"
#include "symbols/elf_file.h"
#include "worker/attachments.h"
#include "worker/confine.h"
#include "worker/notes.h"
#include "worker/tally.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    LEAST_DEEP_BYTES = 256 << 10,
    /* Beyond this many, processes are examined when they are first sampled. */
    PREPARED_PROCESSES = 64,
};

struct worker {
    const struct worker_setup *setup;
    struct modules modules;
    struct map processes;
    struct attachments *attachments;
    struct naming naming;
    struct walk walk;
    struct composed stack;
    struct tally tally;
    uint64_t period_ns;
    uint64_t missed[SCRIPT_UNREADABLE + 1];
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
    map_set_pointer(&worker->processes, news->pid, process_new(news, parent, worker->naming.names));
}

static void add_mapping(struct worker *worker, const struct feed_mapping *news)
{
    struct process *process = map_pointer(&worker->processes, news->pid);
    if (process)
        process_map(process, &worker->modules, news);
}

static void prepare(struct worker *worker)
{
    size_t prepared = worker->setup->arguments->from_exec ? PREPARED_PROCESSES : 0;
    MAP_EACH (entry, &worker->processes)
        if (prepared++ < PREPARED_PROCESSES)
            attachments_examine(worker->attachments, entry->value.pointer, 0);
    call_make(worker->setup->calls, CALL_READY, 0, 0, NULL);
}

static void start(struct worker *worker, const struct feed_start *news)
{
    struct tally *tally = &worker->tally;
    worker->period_ns = news->weight_per_count;
    tally->wall_offset_ns = clock_wall_ns() - clock_monotonic_ns();
    tally->second = (news->time_ns + tally->wall_offset_ns) / NS_PER_SECOND;
    output_add(&(struct message){ .type = MESSAGE_STARTED,
                                  .time_ns = news->time_ns + tally->wall_offset_ns,
                                  .started = { news->target, news->weight_per_count } });
    output_flush();
}

/* Tells the holders how much of this thread's stack is needed, and starts them if it is more than
 * the kernel copies. */
static void learn_stack_extent(struct worker *worker, const struct walk *walk)
{
    struct board *board = worker->setup->board;
    const struct sample *sample = walk->sample;
    _Atomic uint64_t *top = &board->stack_tops[(uint32_t)sample->tid % BOARD_STACK_TOPS];
    uint64_t sp = sample->user.value[REGISTER_SP], wanted = walk->stack.missed - sp;
    if (walk->whole) {
        atomic_store_explicit(top, walk->registers.value[REGISTER_SP] + 64, memory_order_relaxed);
        return;
    }
    if (!walk->stack.missed || wanted >= SAMPLE_MAX_DEEP_BYTES || sample->flags & SAMPLE_32_BIT)
        return;
    if (walk->stack.missed >= *top)
        *top = 0;
    uint32_t before = board->deep_bytes;
    if (wanted + sizeof(uint64_t) > before)
        board->deep_bytes = MIN(MAX(8 * wanted, LEAST_DEEP_BYTES), SAMPLE_MAX_DEEP_BYTES);
    if (!before)
        call_make(worker->setup->calls, CALL_HOLD, 0, 0, NULL);
}

static void add_sample(struct worker *worker, const struct sample *sample)
{
    struct walk *walk = &worker->walk;
    walk->sample = sample;
    walk->process = map_pointer(&worker->processes, sample->pid);
    if (!walk->process)
        return;
    if (sample->flags & SAMPLE_32_BIT)
        notes_add("32-bit processes are not unwound: only their innermost function is shown.");
    bool has_user_frames = sample->user.known && walk->request->stacks != STACKS_KERNEL;
    if (has_user_frames) {
        attachments_examine(worker->attachments, walk->process, sample->time_ns);
        walk_run(walk);
    } else {
        walk->frames.count = 0;
        walk->miss = SCRIPT_NOT_MISSED;
        walk->whole = true;
    }
    /* First, so that no placeholder is in a stack that has yet to be tallied. */
    tally_advance(&worker->tally, sample->time_ns);
    compose_stack(&worker->naming, walk, &worker->stack);
    if (has_user_frames && (walk->whole || worker->stack.truncated))
        learn_stack_extent(worker, walk);
    tally_add(&worker->tally, walk, &worker->stack);
    worker->missed[walk->miss]++;
}

static void explain_emptiness(const struct request *request)
{
    if (request->stacks != STACKS_BOTH)
        notes_add("No sample was taken in %s mode; try stacks=both, or kind=offcpu to see where "
                  "the target waits.",
                  request->stacks == STACKS_USER ? "user" : "kernel");
    else
        notes_add("The target was idle: no sample found it on a CPU. Try kind=offcpu to see where "
                  "it waits%s.",
                  request->pids.count ? ", or comm= or unit= if its children do the work" : "");
}

static void explain_result(const struct worker *worker, const struct feed_end *end)
{
    const struct quality *quality = &worker->tally.quality;
    uint64_t sampled_ns = (quality->samples + quality->lost) * worker->period_ns;
    uint64_t unsampled_ns = end->counted_ns - MIN(sampled_ns, end->counted_ns);
    if (unsampled_ns > 20 * worker->period_ns && unsampled_ns > end->counted_ns / 10)
        notes_add("%" PRIu64 "%% of the target's CPU time has no sample, most likely in threads "
                  "that ended between two; raise hz=, or profile its cgroup.",
                  unsampled_ns * 100 / end->counted_ns);
    else if (!sampled_ns)
        explain_emptiness(worker->setup->request);
    if (worker->missed[SCRIPT_LATE])
        notes_add("%" PRIu64 " samples, under " FRAME_LATE ", have native frames only: the thread "
                  "ran on before its language frames could be read.",
                  worker->missed[SCRIPT_LATE]);
    if (worker->missed[SCRIPT_UNREADABLE])
        notes_add("%" PRIu64 " samples, under " FRAME_UNREADABLE ", have native frames only: the "
                  "runtime was between two states.",
                  worker->missed[SCRIPT_UNREADABLE]);
}

static void finish(struct worker *worker, const struct feed_end *end)
{
    struct tally *tally = &worker->tally;
    deferral_await(tally->deferral);
    tally_write(tally);
    deferral_release(tally->deferral, &tally->quality);
    output_add(&(struct message){ .type = *end->failure ? MESSAGE_PROGRESS : MESSAGE_FINISHED,
                                  .time_ns = end->progress.time_ns + tally->wall_offset_ns,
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
    case FEED_MAPPING:
        add_mapping(worker, record);
        break;
    case FEED_EXIT:
        forget_process(worker, *(const pid_t *)record);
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
    case FEED_NOTE:
        notes_add("%s", (const char *)record);
        break;
    case FEED_PROGRESS:
        worker->tally.quality.lost = progress->lost;
        tally_advance(&worker->tally, progress->time_ns);
        modules_sweep(&worker->modules);
        break;
    case FEED_END:
        worker->tally.quality.lost = progress->lost;
        explain_result(worker, record);
        finish(worker, record);
        return false;
    }
    return true;
}

void worker_run(const struct worker_setup *setup)
{
    elf_file_survive_truncation();
    struct error *err =
        confine(setup->arguments->user, (int[]){ setup->calls, setup->fetcher }, setup->broker);
    if (err) {
        output_failure(err);
        _exit(EXIT_SUCCESS);
    }
    const struct request *request = setup->request;
    struct names *names = names_new();
    struct worker worker = {
        .setup = setup,
        .modules = { .calls = setup->calls, .debug_dirs = setup->arguments->debug_dirs },
        .attachments = attachments_new(setup),
        .naming = { .names = names,
                    .options = { request->inlines, request->lines },
                    .calls = setup->calls },
        .walk = { .request = request, .names = names },
        .tally = { .names = names },
    };
    worker.modules.downloads = downloads_new(setup->fetcher, setup->arguments->debuginfod_wait_ms);
    worker.naming.deferral = worker.tally.deferral =
        deferral_new(worker.modules.downloads, &worker.naming);
    enum feed_type type;
    const void *record;
    do
        record = queue_next(setup->queue, &type);
    while (handle(&worker, type, record));
    /* Freeing gigabytes of debug information would only delay the result. */
    _exit(EXIT_SUCCESS);
}
