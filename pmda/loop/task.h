/* Work that touches a file system, and so may never end. A thread does it, with descriptors of its
 * own: one that is stuck cannot keep a pipe to pmcd or to a job open. */
#pragma once

#include "loop/wakeup.h"

#include <stdbool.h>

struct task;

/* `run` may use `data`, the configuration and the log, but no descriptor of the agent's. */
struct task *task_start(void (*run)(void *data), void *data);

/* Likewise, and what it leaves open stays open until the agent exits. */
struct task *task_start_holding(void (*run)(void *data), void *data);

/* If it has not finished, has the loop wake when it does. `wakeup` may be NULL. */
bool task_is_done(const struct task *task, struct wakeup *wakeup);

/* Waits while it makes progress, for `most_ms` at most. Returns whether it is done. */
bool task_await(const struct task *task, unsigned most_ms);

/* Frees a task that is done, and returns its data. Any other is left behind with its data, and the
 * result is NULL. Accepts NULL. */
void *task_end(struct task *task);

/* Whether any was left behind. The configuration must then stay. */
bool tasks_were_left(void);
