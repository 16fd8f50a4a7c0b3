/* A cache in memory that a process shares with those that it forks later. Any of them may be killed
 * at any time. When it is full, the oldest values go. Until it is opened, it keeps nothing. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/* For the rest of the process's life. Memory is taken only as it fills. */
struct error *shared_cache_open(size_t bytes);

/* Appends the value. */
bool shared_cache_get(const struct buffer *key, struct buffer *value);

void shared_cache_put(const struct buffer *key, const struct buffer *value);

/* Keeps other processes from computing the same value. A process has one claim at a time. Unless it
 * `waits`, it returns false if another one has it. */
bool shared_cache_claim(const struct buffer *key, bool waits);
void shared_cache_unclaim(const struct buffer *key);
