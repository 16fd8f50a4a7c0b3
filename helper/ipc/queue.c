#include "ipc/queue.h"

#include "base/memory.h"
#include "ipc/futex.h"
#include "ipc/shared_memory.h"

#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Only the pages that a backlog reaches take memory: an empty queue starts again from its top. */
static const size_t QUEUE_BYTES = 128 << 20;
static const size_t SAMPLE_ROOM_BYTES = 112 << 20;
static const size_t POSITIONS_BYTES = 64 << 10; /* whole pages of any size */
static const size_t KEPT_BYTES = 16 << 20;
static const size_t PREFETCHED_BYTES = 1536;

struct record {
    uint32_t size; /* with this header and padding */
    uint32_t type;
};

/* Positions count bytes for ever. `origin` is one that lies at the start of the memory. */
struct positions {
    _Atomic uint64_t head, origin, tail;
    _Atomic uint32_t publications;
};

struct queue {
    struct positions *shared;
    uint8_t *bytes;                   /* mapped twice in a row, so that no record wraps */
    uint64_t head, origin, published; /* the sampler's own */
    bool has_news;                    /* unpublished, besides samples */
    uint64_t tail;                    /* the worker's own */
};

struct error *queue_new(int *fd, struct queue **out)
{
    AUTO(queue_free) struct queue *queue = xcalloc(1, sizeof(*queue));
    TRY(shared_memory_map(fd, POSITIONS_BYTES + QUEUE_BYTES, QUEUE_BYTES, (void **)&queue->shared));
    queue->bytes = (uint8_t *)queue->shared + POSITIONS_BYTES;
    if (mmap(queue->bytes + QUEUE_BYTES, QUEUE_BYTES, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, *fd, POSITIONS_BYTES) == MAP_FAILED)
        return error_errno("cannot map the queue of samples");
    *out = take(&queue);
    return NULL;
}

void queue_free(struct queue *queue)
{
    if (queue && queue->shared)
        munmap(queue->shared, POSITIONS_BYTES + 2 * QUEUE_BYTES);
    free(queue);
}

static void restart_from_top(struct queue *queue)
{
    if (queue->head - queue->origin > KEPT_BYTES)
        madvise(queue->bytes + KEPT_BYTES, QUEUE_BYTES - KEPT_BYTES, MADV_REMOVE);
    queue->origin = queue->head;
    atomic_store(&queue->shared->origin, queue->origin);
}

void *queue_add(struct queue *queue, enum feed_type type, size_t size)
{
    size = roundup(sizeof(struct record) + size, sizeof(uint64_t));
    uint64_t used = queue->head - atomic_load(&queue->shared->tail);
    size_t room = type == FEED_SAMPLE ? SAMPLE_ROOM_BYTES
                  : type == FEED_END  ? QUEUE_BYTES
                                      : QUEUE_BYTES - 65536;
    if (used > room || size > room - used)
        return NULL;
    if (!used)
        restart_from_top(queue);
    struct record *record = (void *)(queue->bytes + (queue->head - queue->origin) % QUEUE_BYTES);
    *record = (struct record){ size, type };
    queue->head += size;
    queue->has_news |= type != FEED_SAMPLE && type != FEED_CHARGE && type != FEED_DISCARD &&
                       type != FEED_ALLOCATION;
    return record + 1;
}

bool queue_put(struct queue *queue, enum feed_type type, const void *fixed, size_t size,
               const char *text)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    uint8_t *record = queue_add(queue, type, size + text_size);
    if (record && size)
        memcpy(record, fixed, size);
    if (record && text)
        memcpy(record + size, text, text_size);
    return record;
}

void queue_note(struct queue *queue, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    queue_put(queue, FEED_NOTE, NULL, 0, text);
}

void queue_publish(struct queue *queue)
{
    if (queue->published == queue->head)
        return;
    queue->published = queue->head;
    queue->has_news = false;
    atomic_store(&queue->shared->head, queue->head);
    atomic_fetch_add(&queue->shared->publications, 1);
    futex_wake(&queue->shared->publications);
}

bool queue_can_wait(const struct queue *queue, size_t bytes)
{
    return !queue->has_news && queue->head - queue->published < bytes;
}

size_t queue_backlog(const struct queue *queue)
{
    return queue->head - atomic_load(&queue->shared->tail);
}

const void *queue_next(struct queue *queue, enum feed_type *type)
{
    struct positions *shared = queue->shared;
    atomic_store_explicit(&shared->tail, queue->tail, memory_order_release);
    for (;;) {
        uint32_t seen = atomic_load(&shared->publications);
        if (atomic_load(&shared->head) != queue->tail)
            break;
        futex_wait(&shared->publications, seen, NULL);
    }
    const struct record *record =
        (void *)(queue->bytes + (queue->tail - atomic_load(&shared->origin)) % QUEUE_BYTES);
    queue->tail += record->size;
    /* The sampler wrote the next one long ago, and perhaps on another CPU. */
    memory_prefetch((const uint8_t *)record + record->size, PREFETCHED_BYTES);
    *type = record->type;
    return record + 1;
}
