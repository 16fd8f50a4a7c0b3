/* What a runtime can tell of waiting: what a blocked thread waits for, and the tasks that wait
 * without a thread. The target runs on while these are read. */
#pragma once

#include "process/walk.h"

#include <stdio.h>

enum {
    WAIT_TEXT_BYTES = 200,
    MAX_TASKS = 1 << 20, /* of one process */
};

/* All zeros says nothing. Threads and tasks are known by their runtime's own numbers. */
struct wait {
    uint64_t self;
    char name[WALK_THREAD_NAME_BYTES]; /* the runtime's, for the thread or task */

    char what[WAIT_TEXT_BYTES]; /* "a condition variable", or the name of a lock */
    uint64_t lock;              /* its address, if it is a lock */
    /* Who holds the lock, or else whose end is awaited. One of them is set, or neither. */
    uint64_t owner;
    pid_t owner_tid; /* in the process's own namespace */
    bool held_by_readers;
    bool is_timed; /* it will give up */
    bool polls;    /* it wakes now and then, only to wait again */
    bool has_fd;
    int fd;
};

#define WAIT_DESCRIBE(wait, ...) snprintf((wait)->what, sizeof((wait)->what), __VA_ARGS__)

#define WAITS_FOR_CONDITION "a condition variable"
#define WAITS_FOR_THREAD "a thread to end"
#define WAITS_FOR_TIMER "a timer"

struct task_reader {
    /* Its sample has the process's names, and room for this much stack. */
    struct walk *walk;
    struct sample *sample;
    size_t stack_room;
    bool wants_waits; /* else only the stacks are used */

    /* Takes a task whose frames are those of `walk`. */
    void (*add)(struct task_reader *reader, const struct wait *wait, bool is_runnable);
    size_t unreadable;  /* tasks that were found, and changed while they were read */
    const char *hidden; /* why there may be others, that cannot be found; or NULL */
};

/* For a runtime that adds a task's frames itself. */
static inline struct walk *task_reader_begin(struct task_reader *reader)
{
    reader->walk->frames.count = 0;
    reader->walk->miss = SCRIPT_NOT_MISSED;
    reader->walk->whole = true;
    return reader->walk;
}

/* All but the first two are optional. */
struct runtime_waits {
    const char *tasks_frame;
    void (*list_tasks)(void *state, struct task_reader *reader);

    /* Before all threads' stacks are taken. No capture() runs meanwhile. */
    void (*survey)(void *state);

    /* Just after the walk of a thread. It leaves `what` empty unless the wait is the runtime's. */
    void (*explain)(void *state, const struct walk *walk, pid_t inner_tid, struct wait *out);

    /* For a lock that does not record its owner; 0 if that is unknown. */
    uint64_t (*find_owner)(void *state, uint64_t lock);
};
