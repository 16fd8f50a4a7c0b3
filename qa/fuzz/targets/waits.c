/* What dump, kind=wall and kind=lock read of a runtime: waits, locks and tasks. */
#include "fuzz/harness/scene.h"

#include "runtimes/native_locks.h"
#include "runtimes/postgres_locks.h"
#include "worker/native_waits.h"
#include "worker/tasks.h"

static void check_wait(const struct wait *wait)
{
    HOLDS(memchr(wait->what, 0, sizeof(wait->what)));
    HOLDS(memchr(wait->name, 0, sizeof(wait->name)));
}

static bool is_thread(const void *context, pid_t inner_tid)
{
    return inner_tid % 2;
}

static bool explain(const struct attachment *attachment, const struct walk *walk)
{
    const struct runtime_waits *waits = attachment->runtime->waits;
    struct wait wait = { 0 }, native = { 0 };
    if (waits && waits->explain)
        waits->explain(attachment->state, walk, walk->sample->inner_tid, &wait);
    if (wait.lock && waits->find_owner)
        waits->find_owner(attachment->state, wait.lock);
    native_wait_explain(
        &(struct native_waiter){ walk->sample, "", attachment->target.memory, is_thread }, &native);
    check_wait(&wait);
    check_wait(&native);
    return wait.lock;
}

/* Returns whether the thread awaits a lock that has a name. */
static bool read_locks(const struct lock_reader *reader, void *state, const struct sample *sample,
                       struct remote *memory)
{
    if (reader->prepare)
        reader->prepare(state);
    AUTO(buffer_release) struct buffer bytes = { 0 }, name = { 0 };
    remote_forget(memory, memory->fd);
    lock_capture_write(reader, state, &(struct contended_locks){ 0 }, sample, memory, &bytes);
    HOLDS(memory->reads < SCENE_MAX_HELD_READS);
    struct lock_capture capture;
    HOLDS(lock_capture_read(cursor_over(bytes.data, bytes.size), &capture));
    if (capture.thread.awaited && reader->add_name)
        reader->add_name(state, capture.thread.awaited, capture.thread.detail, &name);
    return name.size;
}

static void take_task(void *context, const struct composed *stack, const struct wait *wait,
                      bool is_runnable)
{
    check_wait(wait);
    HOLDS(stack->owners >= 2 && stack->owners <= stack->frames.count);
    *(bool *)context |= !stack->truncated && *wait->what;
}

static void read_waits(struct naming *naming, struct walk *walk, struct scene_result *result)
{
    result->reached = false;
    ARRAY_EACH (each, &walk->process->attachments) {
        const struct attachment *attachment = *each;
        struct remote *memory = attachment->target.memory;
        remote_forget(memory, attachment->memory_fd);
        result->reached |= explain(attachment, walk);
        if (attachment->runtime->locks)
            read_locks(attachment->runtime->locks, attachment->state, walk->sample, memory);
        read_locks(native_locks_runtime.locks, NULL, walk->sample, memory);
    }
    tasks_read(naming, walk, walk->process,
               (struct task_visitor){ take_task, &result->reached, true });
}

static void read_postgres(struct naming *naming, struct walk *walk, struct scene_result *result)
{
    result->reached = false;
    ARRAY_EACH (each, &walk->process->attachments)
        if ((*each)->runtime == &postgres_locks_runtime) {
            remote_forget((*each)->target.memory, (*each)->memory_fd);
            result->reached |= read_locks(postgres_locks_runtime.locks, (*each)->state,
                                          walk->sample, (*each)->target.memory);
        }
}

static const struct scene_reader waits_reader = { true, read_waits };
static const struct scene_reader postgres_reader = { true, read_postgres, "lock" };

SCENE_TARGET(go_waits, waits_reader)
SCENE_TARGET(hotspot_waits, waits_reader)
SCENE_TARGET(postgres_locks, postgres_reader)
SCENE_TARGET(python_waits, waits_reader)
