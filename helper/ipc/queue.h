/* The bounded queue in shared memory that carries the feed from the sampler to the worker. The
 * sampler reads nothing back but the worker's position, which it checks. */
#pragma once

#include "ipc/feed.h"

struct queue;

/* `fd` is as for shared_memory_map(). */
struct error *queue_new(int *fd, struct queue **out);
void queue_free(struct queue *queue);
DEFINE_AUTO(queue_free, struct queue *)

/* Appends a record of `size` bytes for the caller to fill, or returns NULL if there is no room.
 * Samples leave room for the other types, without which later samples could not be understood. */
void *queue_add(struct queue *queue, enum feed_type type, size_t size);

/* Appends `size` bytes and then `text`, if any, with its NUL. False if there is no room. */
bool queue_put(struct queue *queue, enum feed_type type, const void *fixed, size_t size,
               const char *text);

__attribute__((format(printf, 2, 3))) void queue_note(struct queue *queue, const char *format, ...);

/* Lets the worker see what has been added, and wakes it. */
void queue_publish(struct queue *queue);

/* Whether all that is unpublished is a run of samples of under `bytes`. Waking the worker, with its
 * caches cold, costs as much as unwinding some fifty of them. */
bool queue_can_wait(const struct queue *queue, size_t bytes);

/* How many bytes the worker has yet to finish with. */
size_t queue_backlog(const struct queue *queue);

/* Waits for the next record. It lasts until the next call. */
const void *queue_next(struct queue *queue, enum feed_type *type);
