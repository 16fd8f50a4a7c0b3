#include "worker/tasks.h"

#include "base/clock.h"
#include "process/notes.h"
#include "worker/attachments.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    STACK_ROOM_BYTES = 1 << 20,
    /* Reading may take this much of overhead= and of max_cpu, as the threads need the rest. */
    READING_PERCENT = 50,
};

struct reading {
    struct task_reader reader;
    struct naming *naming;
    struct task_visitor visitor;
    frame_id group;
    struct composed stack;
    size_t count;
};

static void add_task(struct task_reader *reader, const struct wait *wait, bool is_runnable)
{
    struct reading *reading = (struct reading *)reader;
    struct composed *stack = &reading->stack;
    reader->walk->thread_name = NULL;
    compose_stack(reading->naming, reader->walk, stack);
    /* Above the process, whose own total is thus that of its threads. */
    if (!reader->walk->request->threads) {
        *ARRAY_PUSH(&stack->frames) = 0;
        frame_id *rest = stack->frames.items + stack->owners++;
        memmove(rest + 1, rest, (stack->frames.count - stack->owners) * sizeof(*rest));
    }
    frame_id *process = stack->frames.items + stack->owners - 2;
    process[1] = process[0];
    process[0] = reading->group;
    reading->count++;
    reading->visitor.visit(reading->visitor.context, stack, wait, is_runnable);
}

static void note_gaps(const struct reading *reading, const char *frame)
{
    const struct task_reader *reader = &reading->reader;
    size_t found = reading->count + reader->unreadable;
    if (reader->hidden)
        notes_add("Tasks may be missing from %s: %s.", frame, reader->hidden);
    if (found >= MAX_TASKS)
        notes_add("Only the first %d tasks of a process are under %s.", MAX_TASKS, frame);
}

/* They count all the same. */
static void add_unreadable(struct reading *reading)
{
    struct walk *walk = task_reader_begin(&reading->reader);
    walk->whole = false;
    for (size_t i = 0; i < reading->reader.unreadable; i++)
        add_task(&reading->reader, &(struct wait){ 0 }, false);
}

void tasks_read(struct naming *naming, struct walk *walk, struct process *process,
                struct task_visitor visitor)
{
    ARRAY_EACH (each, &process->attachments) {
        const struct attachment *attachment = *each;
        const struct runtime_waits *waits = attachment->runtime->waits;
        if (!waits || !walk->request->tasks || walk->request->tid)
            continue;
        AUTO(free) struct sample *sample = xmalloc(sizeof(*sample) + STACK_ROOM_BYTES);
        *sample = (struct sample){ .time_ns = clock_monotonic_ns(), .pid = process->pid };
        memcpy(sample->process_name, process->name, COMM_BYTES);
        walk->sample = sample;
        walk->process = process;
        struct reading reading = {
            { walk, sample, STACK_ROOM_BYTES, visitor.wants_waits, .add = add_task },
            naming,
            visitor,
            .group = naming_add_word(naming, FUNCTION_KIND_GROUP, waits->tasks_frame),
        };
        remote_forget(attachment->target.memory, attachment->memory_fd);
        waits->list_tasks(attachment->state, &reading.reader);
        note_gaps(&reading, waits->tasks_frame);
        add_unreadable(&reading);
        free(reading.stack.frames.items);
        walk->sample = NULL;
    }
}

struct counting {
    struct task_times *times;
    struct naming *naming;
    struct buffer key;
};

static void count_task(void *context, const struct composed *stack, const struct wait *wait,
                       bool is_runnable)
{
    (void)wait;
    struct counting *counting = context;
    struct task_times *times = counting->times;
    struct buffer *key = &counting->key;
    key->size = 0;
    buffer_add_u32(key, stack->pid);
    buffer_add_char(key, is_runnable);
    buffer_add(key, stack->frames.items, stack->frames.count * sizeof(frame_id));
    name_id id = names_intern(times->keys, key->data, key->size);
    if (id > times->stacks.count) {
        struct counted_tasks *added = ARRAY_PUSH(&times->stacks);
        *added = (struct counted_tasks){ composed_copy(stack), 0 };
        compose_reason(counting->naming, is_runnable ? CHARGE_RUNNABLE : CHARGE_SLEEPING,
                       &added->stack.frames);
    }
    times->stacks.items[id - 1].count++;
}

static void charge(struct task_times *times, struct tally *tally, uint64_t time_ns)
{
    if (time_ns <= times->charged_ns)
        return;
    uint64_t span_ns = (time_ns - times->charged_ns) / NS_PER_US * NS_PER_US;
    ARRAY_EACH (tasks, &times->stacks) {
        tally_add(tally, &tasks->stack,
                  &(struct feed_charge){
                      .from_ns = times->charged_ns,
                      .to_ns = time_ns,
                      .weight = span_ns * tasks->count,
                      .count = MAX(howmany(MIN(span_ns, NS_PER_SECOND), BLOCK_TICK_NS), 1) });
        times->weight += span_ns * tasks->count;
    }
    times->charged_ns += span_ns;
}

static void forget_stacks(struct task_times *times)
{
    ARRAY_EACH (tasks, &times->stacks)
        free(tasks->stack.frames.items);
    times->stacks.count = 0;
    names_free(take(&times->keys));
}

struct task_times task_times_begin(const struct worker_setup *setup, uint64_t time_ns)
{
    double allowed = (double)setup->arguments->budget.cpu_us_per_second * NS_PER_US / NS_PER_SECOND;
    double share = allowed > 0 ? MIN(allowed, setup->request->overhead) : setup->request->overhead;
    return (struct task_times){ .cpu_share = share * READING_PERCENT / 100, .charged_ns = time_ns };
}

void task_times_advance(struct task_times *times, struct tally *tally, struct walk *walk,
                        const struct map *processes, uint64_t time_ns)
{
    /* The first reading also stands for the moments before it. */
    if (times->readings)
        charge(times, tally, time_ns);
    uint64_t now = clock_monotonic_ns(), began_cpu_ns = clock_thread_cpu_ns();
    if (now < times->due_ns)
        return;
    forget_stacks(times);
    times->keys = names_new();
    struct counting counting = { times, .naming = tally->naming };
    MAP_EACH (entry, processes) {
        struct process *process = entry->value.pointer;
        if (*process->name)
            tasks_read(tally->naming, walk, process,
                       (struct task_visitor){ count_task, .context = &counting });
    }
    buffer_release(&counting.key);
    times->due_ns =
        now + (uint64_t)((double)(clock_thread_cpu_ns() - began_cpu_ns) / times->cpu_share);
    times->readings++;
}

void task_times_finish(struct task_times *times, struct tally *tally, uint64_t end_ns)
{
    charge(times, tally, end_ns);
    if (times->weight)
        notes_add("Tasks without a thread waited for %.1f s in all, as estimated from %" PRIu64
                  " %s. That is apart from the threads' own %.1f s; tasks=no leaves it out.",
                  (double)times->weight / NS_PER_SECOND, times->readings,
                  times->readings == 1 ? "reading" : "readings",
                  (double)(tally->weight - times->weight) / NS_PER_SECOND);
}
