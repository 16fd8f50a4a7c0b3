/* Waiting for a thread's answer, but not for one that is stuck in the kernel. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Waits until `fd` is readable. Returns false once `thread` has slept for `blocked_ms` without
 * waking, or after `most_ms` in all. So a thread that only lacks a CPU gets longer. */
bool stall_await(int fd, pid_t thread, unsigned blocked_ms, unsigned most_ms);
