#include "jobs/packer.h"

#include "base/clock.h"
#include "base/text.h"
#include "store/summary.h"

#include <sys/param.h>

void packer_release(struct packer *packer)
{
    block_writer_free(packer->writer);
    ARRAY_EACH (note, &packer->notes)
        free(*note);
    free(packer->notes.items);
}

void packer_open(struct packer *packer, uint64_t start_ns, uint64_t first_sequence)
{
    struct block_head *head = &packer->head;
    block_writer_free(packer->writer);
    packer->writer = block_writer_new(start_ns, head->job.scale);
    packer->opened_ns = head->end_ns = start_ns;
    head->number++;
    head->first_sequence = first_sequence;
    head->before = head->after;
    head->slowdown = packer->slowdown;
}

void packer_add(struct packer *packer, const struct block_stack *stack)
{
    block_writer_add(packer->writer, stack);
    packer->head.after.samples += stack->count;
    packer->head.end_ns = MAX(packer->head.end_ns, stack->time_ns - stack->time_ns % NS_PER_SECOND);
}

void packer_add_note(struct packer *packer, const char *text)
{
    AUTO(free) char *note = xstrndup(text, SUMMARY_MAX_NOTES_BYTES / 8);
    ARRAY_EACH (known, &packer->notes)
        if (text_equal(*known, note))
            return;
    if (packer->notes.count == BLOCK_MAX_NOTES) {
        free(packer->notes.items[0]);
        memmove(packer->notes.items, packer->notes.items + 1,
                --packer->notes.count * sizeof(char *));
    }
    *ARRAY_PUSH(&packer->notes) = take(&note);
}

struct error *packer_copy_to(const struct packer *packer, bool hurried, struct block_ring *ring)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct block_head head = packer->head;
    block_writer_encode(packer->writer, &head,
                        (struct block_extras){ packer->notes.items, packer->notes.count, hurried },
                        &bytes);
    return block_ring_add(ring, bytes.data, bytes.size);
}
