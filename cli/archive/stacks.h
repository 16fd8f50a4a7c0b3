/* The recorded stacks block by block, whether they came as records or in blocks. */
#pragma once

#include "archive/archives.h"
#include "history/selection.h"

struct stack_visitor {
    /* `block` has the part of its entries that is wanted. An error ends the reading, and is passed
     * on. */
    struct error *(*visit)(void *context, const struct listed_job *job, const struct block *block);
    void *context;
};

/* Each stack that the selection wants is visited
 * once, however often it comes; `selection.job` means every job that answers to it. */
struct stack_reader {
    struct selection selection;
    struct catalog *catalog; /* gathers the jobs that are met, and what has been seen of them */
    struct stack_visitor visitor;
};

/* Reads only that part of the archives which the selection's window needs. */
struct error *stack_reader_read(struct stack_reader *reader, struct archives *archives);
