#pragma once

#include "blocks/ring.h"
#include "collector/arguments.h"
#include "request/request.h"

/* An accepted request. */
struct job_spec {
    struct request *request;
    struct collector_arguments arguments; /* `restricted`, `owner`, `expected` and `budget` */
    bool administrator;                   /* asked for it */
    struct block_ring *continuous; /* the ring of the continuous request that it serves, or NULL */
    struct {
        struct block_ring blocks;
        uint64_t from_ns;
    } recent; /* for from= */
};

void job_spec_release(struct job_spec *spec);
DEFINE_AUTO_VALUE(job_spec_release, struct job_spec)
