#include "archive/stacks.h"

void stack_reader_release(struct stack_reader *reader)
{
    buffer_release(&reader->text);
}

static struct error *visit_block(struct stack_reader *reader, const struct listed_job *job,
                                 const struct block_head *head)
{
    AUTO(block_release) struct block block = { 0 };
    AUTO(error_free) struct error *damage = block_decode(head, &block);
    for (size_t i = job->repeated_entries; !damage && i < block.entries.count; i++) {
        const struct block_entry *entry = &block.entries.items[i];
        struct stack_message stack = block_stack(&block, entry);
        if (!reader->visitor.without_frames || reader->selection.keys->comm)
            stack.stack = block_stack_text(&block, entry->leaf, &reader->text);
        if (selection_cut(&reader->selection, entry->time_ns, &stack))
            TRY(reader->visitor.visit(reader->visitor.context, job, entry->time_ns, &stack));
    }
    return NULL;
}

static struct error *visit(void *context, const struct event *event)
{
    struct stack_reader *reader = context;
    const struct selection *selection = &reader->selection;
    const struct listed_job *job = catalog_add_event(reader->catalog, event);
    if (!job || !selection_matches_job(selection, job))
        return NULL;
    if (event->block &&
        window_meets(selection->window, event->block->start_ns, event->block->end_ns))
        return visit_block(reader, job, event->block);
    struct stack_message stack;
    if (event->metric == METRIC_EVENT_SAMPLES && selection_take(selection, event, &stack))
        return reader->visitor.visit(reader->visitor.context, job, event->time_ns, &stack);
    return NULL;
}

struct error *stack_reader_read(struct stack_reader *reader, struct archives *archives)
{
    return archives_read(archives, reader->selection.window,
                         (struct event_visitor){ visit, reader });
}
