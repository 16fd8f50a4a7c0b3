/* What one process's functions are called, so that a held thread need not wait for the same strings
 * to be read again. Any thread may use it, and none ever waits.
 *
 * A key is made of addresses, which a new function can inherit from a dead one. So a description is
 * trusted only after it has been read unchanged many times, is still read again now and then, and
 * is never trusted once it has changed. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct name_cache;

struct name_cache *name_cache_new(void);
/* For keys of several addresses that are reused only by chance, and not by the next function to be
 * made. Two equal readings are then enough. */
void name_cache_trust_sooner(struct name_cache *name_cache);

void name_cache_free(struct name_cache *name_cache);

/* Appends the description, or returns false: then read it, and tell name_cache_learn(). */
bool name_cache_recall(struct name_cache *name_cache, uint64_t key, struct buffer *out);

void name_cache_learn(struct name_cache *name_cache, uint64_t key, const void *description,
                      size_t size);
