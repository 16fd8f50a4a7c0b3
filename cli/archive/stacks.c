#include "archive/stacks.h"

static struct error *visit(void *context, const struct event *event)
{
    struct stack_reader *reader = context;
    const struct selection *selection = &reader->selection;
    const struct listed_job *job = catalog_add_event(reader->catalog, event);
    if (!job || !selection_matches_job(selection, job))
        return NULL;
    AUTO(block_release) struct block block = { 0 };
    AUTO(error_free) struct error *damage = selection_read(selection, job, event, &block);
    return damage || !block.entries.count
               ? NULL
               : reader->visitor.visit(reader->visitor.context, job, &block);
}

struct error *stack_reader_read(struct stack_reader *reader, struct archives *archives)
{
    return archives_read(archives, reader->selection.window,
                         (struct event_visitor){ visit, reader });
}
