/* The recorded stacks one by one, whether they came as records or in blocks. */
#pragma once

#include "archive/archives.h"
#include "history/selection.h"

struct stack_visitor {
    /* `stack` has the part that lies in the window: its count, weight and ticks. The ticks are of
     * the second that holds `time_ns`. An error ends the reading, and is passed on. */
    struct error *(*visit)(void *context, const struct listed_job *job, uint64_t time_ns,
                           const struct stack_message *stack);
    void *context;
    bool without_frames; /* leaves `stack->stack` NULL where that is quicker */
};

/* Set the first three, and release it after use. Each stack that the selection wants is visited
 * once, however often it comes; `selection.job` means every job that answers to it. */
struct stack_reader {
    struct selection selection;
    struct catalog *catalog; /* gathers the jobs that are met, and what has been seen of them */
    struct stack_visitor visitor;
    struct buffer text;
};

void stack_reader_release(struct stack_reader *reader);
DEFINE_AUTO_VALUE(stack_reader_release, struct stack_reader)

/* Reads only that part of the archives which the selection's window needs. */
struct error *stack_reader_read(struct stack_reader *reader, struct archives *archives);
