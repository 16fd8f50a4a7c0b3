/* Finding asyncio's tasks. Until 3.13 a WeakSet in asyncio.tasks has them all. From 3.14 on, each
 * thread's state has a list of those that are written in C. */
#pragma once

#include "runtimes/python/threads.h"

typedef ARRAY(uint64_t) python_object_list;

/* Set the first two, and leave the rest zero. */
struct python_task_list {
    const struct python_build *build;
    struct remote *memory;
    uint64_t modules_searched; /* how many there were, when asyncio was not among them */
    uint64_t weak_set;
    uint32_t coroutine_offset; /* in a task that is written in C, once that is known */
};

/* Appends each task. Some may have finished. False if the list changed meanwhile, so that some may
 * be missing. */
bool python_task_list_read(struct python_task_list *list, python_object_list *out);

/* Appends the members of a set or a list, or nothing for any other object. */
void python_members_add(const struct python_layout *layout, struct remote *memory,
                        uint64_t container, python_object_list *out);

struct python_task {
    uint64_t coroutine;
    uint64_t future; /* that it waits for; 0 if it is ready to run */
};

/* False if that is no task. */
bool python_task_read(struct python_task_list *list, uint64_t task, struct python_task *out);
