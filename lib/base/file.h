/* Reading and writing whole files. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Appends the file at `path`, relative to `dir` (or AT_FDCWD). More than `limit` bytes is an
 * ERROR_LIMIT. */
struct error *file_read(int dir, const char *path, size_t limit, struct buffer *into);

/* Likewise for the rest of an open file, or for -1 after a failure to open it. */
struct error *file_read_open(int fd, const char *path, size_t limit, struct buffer *into);

/* For small files of /proc and /sys: the first `size` - 1 bytes as a string, less a final line
 * break. On failure returns false with errno set, and `out` is "". */
bool file_read_text(int dir, const char *path, char *out, size_t size);

/* The number that a file of /proc or /sys holds, or `fallback`. */
long file_read_number(const char *path, long fallback);

/* Writes everything, through short writes and signals. On failure returns false with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Puts a new file that only its owner can read in place of whatever is at `path`. On failure
 * returns false with errno set. */
bool file_write_private(const char *path, const void *bytes, size_t size);

/* Takes an exclusive flock(), waiting so long for it. On failure returns false with errno set. */
bool file_lock(int fd, unsigned wait_ms);

/* Whether a large file is nearly all holes: it costs its maker nothing, and its reader hours. */
bool file_is_hollow(const struct stat *status);

/* Makes a directory with exactly that mode, and its parents with 0755, unless it exists. */
struct error *file_make_directory(const char *path, mode_t mode);
