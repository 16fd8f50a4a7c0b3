/* Under Yama, a user may read the memory only of descendants. `record --local -- COMMAND` is the
 * ancestor of all that the command starts, and its collector is not. So the collector asks it, over
 * a socket on its standard input. PR_SET_PTRACER would cover the command, but not its children. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* In the collector. These return -1 with errno set, which is left as it was if nobody answers. */
int ancestor_open_memory(pid_t tid);
ssize_t ancestor_read_syscall(pid_t tid, char *out, size_t size);

/* Whether it is needed. It lends no privilege: the kernel lets this user read the same. */
bool ancestor_is_needed(void);

/* Answers one question. Returns false once the collector has gone. */
bool ancestor_answer(int socket);
