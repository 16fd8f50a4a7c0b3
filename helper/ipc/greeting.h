/* The sampler's first packet to the worker. The descriptors of the queue and of the hold slots come
 * with it. */
#pragma once

#include "request/request.h"

struct greeting {
    size_t cpu_count;
    enum request_stacks stacks; /* a kind may have changed the request's */
};
