#include "loop/task.h"

#include "base/cleanup.h"
#include "os/stall.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum {
    STACK_BYTES = 512 << 10,
    /* Far longer than a disk takes, and short enough that pmcd's clients hardly notice. */
    BLOCKED_MS = 100,
};

struct task {
    void (*run)(void *data);
    void *data;
    bool holds;
    int done_fd; /* or -1 if there is no thread */
    pthread_t thread;
    _Atomic pid_t tid;
    _Atomic bool done;
};

static bool some_were_left;

static void *run_thread(void *argument)
{
    struct task *task = argument;
    int done_fd = task->done_fd;
    bool holds = task->holds;
    task->tid = gettid();
    if (close_range(done_fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
        close_range(STDERR_FILENO + 1, done_fd - 1, 0);
        close_range(STDIN_FILENO, STDOUT_FILENO, 0);
    }
    task->run(task->data);
    task->done = true;
    eventfd_write(done_fd, 1);
    if (!holds)
        return NULL;
    for (;;)
        poll(NULL, 0, -1);
}

static struct task *start(struct task model)
{
    struct task *task = xmalloc(sizeof(*task));
    *task = model;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    task->done_fd = eventfd(0, EFD_CLOEXEC);
    /* With nothing left to make a thread from, it is better done here than not at all. */
    if (task->done_fd < 0 || pthread_create(&task->thread, &attributes, run_thread, task) != 0) {
        close_at_scope_end(&task->done_fd);
        task->done_fd = -1;
        task->run(task->data);
        task->done = true;
    }
    pthread_attr_destroy(&attributes);
    return task;
}

struct task *task_start(void (*run)(void *data), void *data)
{
    return start((struct task){ run, data, .holds = false });
}

struct task *task_start_holding(void (*run)(void *data), void *data)
{
    return start((struct task){ run, data, .holds = true });
}

bool task_is_done(const struct task *task, struct wakeup *wakeup)
{
    bool done = task->done;
    if (!done && wakeup)
        wakeup_on(wakeup, task->done_fd, POLLIN);
    return done;
}

bool task_await(const struct task *task, unsigned most_ms)
{
    /* Until the thread has run there is no tid, and it counts as runnable. */
    for (unsigned waited_ms = 0; !task->tid && !task->done && waited_ms < most_ms; waited_ms++)
        poll(&(struct pollfd){ task->done_fd, POLLIN, 0 }, 1, 1);
    return task->done || stall_await(task->done_fd, task->tid, BLOCKED_MS, most_ms);
}

void *task_end(struct task *task)
{
    some_were_left |= task && !task->done;
    if (!task || !task->done)
        return NULL;
    /* Until it has written there, the descriptor may be shared with it. */
    if (task->done_fd >= 0) {
        eventfd_read(task->done_fd, &(eventfd_t){ 0 });
        pthread_detach(task->thread);
        close(task->done_fd);
    }
    void *data = task->data;
    free(task);
    return data;
}

bool tasks_were_left(void)
{
    return some_were_left;
}
