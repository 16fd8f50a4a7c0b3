#include "worker/dump.h"

#include "base/text.h"
#include "ipc/call.h"
#include "process/notes.h"
#include "process/variables.h"
#include "worker/native_waits.h"
#include "worker/tasks.h"
#include "worker/waiters.h"

#include <inttypes.h>

enum {
    CALLERS = 4,       /* of a system call, that tell which sort of lock made it */
    NOTED_WAITERS = 4, /* of a cycle */
};

struct dump {
    const struct worker_setup *setup;
    const struct map *processes;
    struct attachments *attachments;
    struct tally *tally;
    struct walk *walk;

    struct waiters waiters;
    struct names *texts;
    struct map lock_names; /* in `texts`, by address, of the process whose memory is open */
    pid_t memory_pid;
    int memory_fd;
    struct remote memory;
    unsigned rounds;
};

struct dump *dump_new(const struct worker_setup *setup, const struct map *processes,
                      struct attachments *attachments, struct tally *tally, struct walk *walk)
{
    struct dump *dump = xmalloc(sizeof(*dump));
    *dump =
        (struct dump){ setup,          processes, attachments, tally, walk, .texts = names_new(),
                       .memory_fd = -1 };
    return dump;
}

void dump_add_thread(struct dump *dump, const struct feed_thread *news)
{
    const struct process *process = map_pointer(dump->processes, news->pid);
    if (process)
        waiters_add(&dump->waiters, (struct waiter){ news->pid, news->tid, news->inner_tid,
                                                     .cgroup = process->cgroup });
}

static void turn_to_process(struct dump *dump, pid_t pid)
{
    if (dump->memory_pid != pid) {
        if (dump->memory_fd >= 0)
            close(dump->memory_fd);
        dump->memory_pid = pid;
        dump->memory_fd =
            pid ? call_make(dump->setup->calls, CALL_OPEN_MEMORY, pid, 0, NULL).fd : -1;
        map_release(&dump->lock_names);
    }
    remote_forget(&dump->memory, dump->memory_fd);
}

static void add_callers(struct dump *dump, struct buffer *out)
{
    const struct walk *walk = dump->walk;
    frame_list frames = { 0 };
    for (size_t i = 0; i < walk->frames.count && i < CALLERS; i++)
        if (walk->frames.items[i].role == FRAME_NATIVE)
            naming_add_native(dump->tally->naming, walk, &walk->frames.items[i], &frames);
    ARRAY_EACH (frame, &frames)
        buffer_printf(out, "%s;", frame_table_get(walk->table, *frame)->function.name);
    free(frames.items);
}

static bool is_thread(const void *context, pid_t inner_tid)
{
    const struct dump *dump = context;
    return waiters_find_inner(&dump->waiters, waiters_find(&dump->waiters, dump->walk->sample->tid),
                              inner_tid);
}

static void name_native_lock(struct dump *dump, struct wait *wait)
{
    name_id known = map_number(&dump->lock_names, wait->lock);
    if (!known) {
        AUTO(buffer_release) struct buffer name = { 0 };
        if (!process_variable_name(dump->walk->process, wait->lock, &name))
            buffer_printf(&name, "%s at 0x%" PRIx64, wait->what, wait->lock);
        known = names_intern_text(dump->texts, buffer_text(&name));
        map_set_number(&dump->lock_names, wait->lock, known);
    }
    WAIT_DESCRIBE(wait, "%s", names_text(dump->texts, known));
}

static void explain(struct dump *dump, const struct waiter *waiter, struct wait *wait)
{
    const struct walk *walk = dump->walk;
    ARRAY_EACH (each, &walk->process->attachments) {
        const struct runtime_waits *waits = (*each)->runtime->waits;
        remote_forget((*each)->target.memory, (*each)->memory_fd);
        if (waits && waits->explain && !*wait->what)
            waits->explain((*each)->state, walk, waiter->inner_tid, wait);
    }
    if (*wait->what || !(walk->sample->flags & SAMPLE_OF_BLOCKED) || !walk->sample->user.known)
        return;
    AUTO(buffer_release) struct buffer callers = { 0 };
    add_callers(dump, &callers);
    turn_to_process(dump, waiter->pid);
    native_wait_explain(&(struct native_waiter){ walk->sample, buffer_text(&callers), &dump->memory,
                                                 is_thread, dump },
                        wait);
    if (wait->lock)
        name_native_lock(dump, wait);
}

static uint64_t find_owner(const struct process *process, uint64_t lock)
{
    uint64_t owner = 0;
    ARRAY_EACH (each, &process->attachments) {
        const struct runtime_waits *waits = (*each)->runtime->waits;
        if (waits && waits->find_owner && !owner)
            owner = waits->find_owner((*each)->state, lock);
    }
    return owner;
}

static void take_wait(struct dump *dump, struct waiter *waiter, const struct composed *stack,
                      const struct wait *wait)
{
    uint64_t owner = wait->owner;
    if (wait->lock && !owner && !wait->owner_tid && waiter->tid)
        owner = find_owner(dump->walk->process, wait->lock);
    bool is_same = waiter->stack.frames.count == stack->frames.count &&
                   waiter->lock == wait->lock && waiter->owner == owner &&
                   waiter->owner_tid == wait->owner_tid;
    waiter->repeats = is_same ? waiter->repeats + 1 : 0;
    free(waiter->stack.frames.items);
    waiter->stack = composed_copy(stack);
    if (*wait->name)
        strncpy(waiter->stack.thread, wait->name, sizeof(waiter->stack.thread));
    waiter->what = names_intern_text(dump->texts, wait->what);
    waiter->self = wait->self;
    waiter->lock = wait->lock;
    waiter->owner = owner;
    waiter->owner_tid = wait->owner_tid;
    waiter->held_by_readers = wait->held_by_readers;
    waiter->is_timed = wait->is_timed;
    waiter->polls = wait->polls || !waiter->tid;
    waiter->has_fd = wait->has_fd;
    waiter->fd = wait->fd;
}

void dump_add_stack(struct dump *dump, const struct composed *stack)
{
    const struct sample *sample = dump->walk->sample;
    struct waiter *waiter = waiters_find(&dump->waiters, sample->tid);
    /* Stacks that are cut short at a frame that cannot be unwound would be so again. */
    bool is_complete =
        !stack->miss && (!stack->truncated || (dump->rounds > 1) || sample->flags & SAMPLE_UNSEEN);
    if (!waiter || waiter->pid != sample->pid || (waiter->is_complete && !is_complete))
        return;
    struct wait wait = { 0 };
    explain(dump, waiter, &wait);
    take_wait(dump, waiter, stack, &wait);
    bool is_blocked = sample->flags & SAMPLE_OF_BLOCKED;
    waiter->stood_still = waiter->is_blocked && is_blocked && waiter->arrivals == sample->arrivals;
    waiter->is_complete = is_complete;
    waiter->is_blocked = is_blocked;
    waiter->arrivals = sample->arrivals;
    waiter->state = is_blocked || sample->user.known || sample->kernel_depth ? sample->state : '?';
}

static void add_task(void *context, const struct composed *stack, const struct wait *wait,
                     bool is_runnable)
{
    struct dump *dump = context;
    struct waiter *waiter = waiters_find_task(&dump->waiters, stack->pid, wait->self);
    /* A second reading only confirms cycles. */
    if (dump->rounds > 1 && !(waiter && waiter->in_cycle))
        return;
    waiter = waiter ?: waiters_add(&dump->waiters, (struct waiter){ .pid = stack->pid });
    take_wait(dump, waiter, stack, wait);
    waiter->is_complete = true;
    waiter->is_blocked = !is_runnable;
}

static void read_tasks(struct dump *dump)
{
    AUTO(map_release) struct map pids = { 0 };
    ARRAY_EACH (waiter, &dump->waiters.all)
        if (dump->rounds == 1 ? waiter->stack.frames.count > 0
                              : !waiter->tid && waiter->in_cycle && !waiter->is_deadlocked)
            map_set_number(&pids, waiter->pid, 1);
    MAP_EACH (entry, &pids) {
        struct process *process = map_pointer(dump->processes, entry->key);
        if (process)
            tasks_read(dump->tally->naming, dump->walk, process,
                       (struct task_visitor){ add_task, dump, true });
    }
}

static void survey(struct dump *dump, uint64_t time_ns, bool only_wanted)
{
    AUTO(map_release) struct map pids = { 0 };
    ARRAY_EACH (waiter, &dump->waiters.all)
        if (!only_wanted || pid_set_has(&dump->setup->hold_slots->wants_again, waiter->tid))
            map_set_number(&pids, waiter->pid, 1);
    MAP_EACH (entry, &pids) {
        struct process *process = map_pointer(dump->processes, entry->key);
        if (!process)
            continue;
        attachments_examine(dump->attachments, process, time_ns);
        attachments_survey(dump->attachments, process);
    }
}

/* Returns whether a cycle of tasks alone is yet to be confirmed. */
static bool ask_for_retakes(struct dump *dump)
{
    bool of_tasks = false, of_threads = false;
    waiters_link(&dump->waiters);
    ARRAY_EACH (waiter, &dump->waiters.all) {
        bool again = !waiter->is_complete || (waiter->in_cycle && !waiter->is_deadlocked);
        pid_set_put(&dump->setup->hold_slots->wants_again, waiter->tid, again && waiter->tid);
        *(waiter->tid ? &of_threads : &of_tasks) |= again;
    }
    return of_tasks && !of_threads;
}

static void end_round(struct dump *dump, uint64_t time_ns)
{
    enum {
        MAX_READINGS = 3
    };
    for (int i = 0; i < MAX_READINGS; i++) {
        dump->rounds++;
        read_tasks(dump);
        if (!ask_for_retakes(dump))
            break;
    }
    survey(dump, time_ns, true);
}

static void add_name(const struct waiter *waiter, struct buffer *out)
{
    buffer_add_text(out, waiter->stack.thread);
    if (waiter->tid)
        buffer_printf(out, "%stid %d", *waiter->stack.thread ? ", " : "", waiter->tid);
}

/* One that seems to wait for itself has just been given the lock. */
static const struct waiter *awaited_by(const struct waiter *waiter)
{
    return waiter->awaited == waiter && !waiter->is_deadlocked ? NULL : waiter->awaited;
}

static void add_holder(const struct waiter *waiter, struct buffer *out)
{
    if (awaited_by(waiter))
        add_name(waiter->awaited, out);
    else if (waiter->awaited || waiter->lock_changes_hands)
        buffer_add_text(out, "several threads in turn");
    else if (waiter->owner_tid)
        buffer_printf(out, "tid %d, which has ended or is not in the dump", waiter->owner_tid);
    else
        buffer_add_text(out, waiter->held_by_readers ? "readers" : "an unknown thread");
}

static void note_deadlock(struct dump *dump, struct waiter *first, struct map *noted)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    add_name(first, &text);
    size_t count = 0;
    for (struct waiter *each = first; !map_number(noted, (uintptr_t)each); each = each->awaited) {
        map_set_number(noted, (uintptr_t)each, 1);
        if (count++ >= NOTED_WAITERS)
            continue;
        buffer_printf(&text, "%s waits for ", count > 1 ? ", which" : each->tid ? "," : "");
        const char *what = names_text(dump->texts, each->what);
        if (each->lock)
            buffer_printf(&text, "the %s%.100s, held by ", strstr(what, " at 0x") ? "" : "lock ",
                          what);
        else
            buffer_add_text(&text, "the end of ");
        if (each->awaited == each)
            buffer_add_text(&text, "itself");
        else
            add_name(each->awaited, &text);
    }
    if (count > NOTED_WAITERS)
        buffer_printf(&text, ", and so on through %zu threads", count);
    notes_add(NOTE_DEADLOCK "pid %d: %s.", first->pid, buffer_text(&text));
}

static void add_word(struct dump *dump, struct waiter *waiter, const char *word)
{
    frame_id frame = naming_add_word(dump->tally->naming, FUNCTION_KIND_STATE, word);
    *ARRAY_PUSH(&waiter->stack.frames) = frame;
}

static void add_phrase(struct dump *dump, struct waiter *waiter, const char *start,
                       const char *rest)
{
    AUTO(free) char *word = xasprintf("%s%s]", start, rest);
    add_word(dump, waiter, word);
}

static void add_wait(struct dump *dump, struct waiter *waiter)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    const char *what = names_text(dump->texts, waiter->what);
    if (waiter->lock) {
        add_phrase(dump, waiter, FRAME_LOCK, what);
        add_holder(waiter, &text);
        add_phrase(dump, waiter, FRAME_HOLDER, buffer_text(&text));
    } else if (awaited_by(waiter)) {
        buffer_add_text(&text, "the end of ");
        add_name(waiter->awaited, &text);
        add_phrase(dump, waiter, FRAME_WAITS_FOR, buffer_text(&text));
    } else if (*what) {
        add_phrase(dump, waiter, FRAME_WAITS_FOR, what);
    }
    if (waiter->has_fd) {
        buffer_printf(&text, "%d", waiter->fd);
        add_phrase(dump, waiter, FRAME_DESCRIPTOR, buffer_text(&text));
    }
    if (waiter->is_deadlocked)
        add_word(dump, waiter, FRAME_DEADLOCK);
}

static void add_state(struct dump *dump, struct waiter *waiter)
{
    if (waiter->state == '?')
        add_word(dump, waiter, FRAME_STACKLESS);
    if (waiter->state == 'D')
        add_word(dump, waiter, FRAME_UNINTERRUPTIBLE);
    if (waiter->state == 'T' || waiter->state == 't')
        add_word(dump, waiter, FRAME_STOPPED);
    add_word(dump, waiter,
             waiter->is_blocked                    ? FRAME_SLEEPING
             : waiter->tid && waiter->state != '?' ? FRAME_RUNNING
                                                   : FRAME_RUNNABLE);
}

static void end(struct dump *dump, uint64_t time_ns)
{
    AUTO(map_release) struct map noted = { 0 };
    waiters_link(&dump->waiters);
    tally_advance(dump->tally, time_ns);
    ARRAY_EACH (waiter, &dump->waiters.all) {
        pid_set_put(&dump->setup->hold_slots->wants_again, waiter->tid, false);
        if (!waiter->stack.frames.count)
            continue;
        if (waiter->is_deadlocked && !map_number(&noted, (uintptr_t)waiter))
            note_deadlock(dump, waiter, &noted);
        if (waiter->is_blocked)
            add_wait(dump, waiter);
        add_state(dump, waiter);
        /* Tasks' names are kept only where they tell who holds what. */
        if (!waiter->tid && !waiter->is_awaited)
            memset(waiter->stack.thread, 0, sizeof(waiter->stack.thread));
        tally_add(
            dump->tally, &waiter->stack,
            &(struct feed_charge){ .from_ns = time_ns, .to_ns = time_ns, .weight = 1, .count = 1 });
    }
    waiters_release(&dump->waiters);
    turn_to_process(dump, 0);
    names_free(dump->texts);
    dump->texts = names_new();
    dump->rounds = 0;
}

void dump_step(struct dump *dump, const struct feed_dump *news)
{
    if (news->step == DUMP_BEGIN)
        survey(dump, news->time_ns, false);
    else if (news->step == DUMP_ROUND_END)
        end_round(dump, news->time_ns);
    else
        end(dump, news->time_ns);
}
