/* A process's root directory, and opening files below it through the monitor. */
#pragma once

#include "base/error.h"
#include "os/identity.h"

#include <stdint.h>
#include <sys/stat.h>

/* Shared by the processes that have the same one, and usable after they have gone. */
struct root;

struct root *root_of_self(void);

/* Also gives the process's first stack pointer. ERROR_DENIED if the job may not read it. */
struct error *root_of_process(pid_t tid, struct root **out, uint64_t *stack_start);

struct root *root_share(struct root *root);
void root_release(struct root *root);

/* As this process sees it; NULL for NULL. */
const char *root_path(const struct root *root);

/* The rest return -1 with errno set, which is ETIMEDOUT if a file system does not answer. A job
 * with an owner gets that owner's rights, whatever `who` is. */

/* An O_PATH descriptor of a file of code, or of a JIT's names. Symbolic links resolve as they do
 * within the root. */
int root_locate(const struct root *root, const char *path, struct identity who);

/* Opens for reading what an O_PATH descriptor refers to. */
int root_reopen(int located, struct identity who);

/* Both of those. */
int root_open_as(const struct root *root, const char *path, struct identity who);

/* What the kernel has cached: the device, inode, size and times. It never waits. */
bool root_stat_cached(int fd, struct stat *status);
