/* A process's root directory, and opening files below it without being led out of it. */
#pragma once

#include "os/identity.h"

#include <sys/stat.h>

/* Shared by the processes that have the same one, and usable after they have gone. */
struct root;

/* NULL if the process has gone. */
struct root *root_of_process(int process_dir);
struct root *root_share(struct root *root);
void root_release(struct root *root);

/* An O_PATH descriptor of a regular file. Symbolic links resolve as they do within the root. */
int root_locate(const struct root *root, const char *path, struct stat *status);

/* Opens for reading what an O_PATH descriptor refers to. Never waits for a lease. */
int root_reopen(int located);

/* Locates and opens a file with the rights of `who`, or with our own if we cannot take those on. */
int root_open_as(const struct root *root, const char *path, struct identity who);
