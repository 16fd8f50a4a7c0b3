/* Block I/O that is under way, from the moment that it is queued to its completion. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

/* A stretch of a device, in sectors of 512 bytes. One of no sectors flushes the device's cache. */
struct block_range {
    uint32_t device;
    uint64_t sector;
    uint32_t sectors;
};

struct block_request {
    struct block_range range;
    bool writes;
    uint32_t kept;
    uint64_t queued_ns;
    uint64_t stands_for; /* so many requests */
};

/* Set the first two, and leave the rest zero. */
struct block_requests {
    /* Gets each request once, with how long it took. */
    void (*end)(void *context, const struct block_request *request, uint64_t took_ns);
    void *context;
    ARRAY(struct block_request) open;
    struct map usual_ns; /* by device and direction */
    uint64_t timed, estimated;
};

void block_requests_release(struct block_requests *requests);

void block_requests_add(struct block_requests *requests, struct block_request request);

/* Requests are merged and split on their way, so this ends each one whose last sector it has. */
void block_requests_complete(struct block_requests *requests, struct block_range range,
                             uint64_t time_ns);

/* Ends those that were queued before `before_ns` and whose completion was not seen. Each is taken
 * to have lasted as long as usual, but no longer than until `now`. */
void block_requests_give_up(struct block_requests *requests, uint64_t before_ns, uint64_t now);
