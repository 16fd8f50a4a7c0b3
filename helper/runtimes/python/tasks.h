/* The stacks of asyncio's waiting tasks. A task's stack is its chain of awaits, below the stack of
 * the task that awaits it, if one does. */
#pragma once

#include "runtimes/python/task_list.h"

void python_tasks_list(struct python_task_list *list, struct task_reader *reader);
