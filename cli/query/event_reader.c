#include "query/event_reader.h"

#include "history/selection.h"

#include <sys/param.h>

struct known_job {
    struct series_job series;
    const char *request; /* as it was known then */
    int value;           /* one that the query admits, or -1; a query of stacks admits no more */
};

void event_reader_release(struct event_reader *reader)
{
    MAP_EACH (entry, &reader->jobs) {
        series_job_release(&((struct known_job *)entry->value.pointer)->series);
        free(entry->value.pointer);
    }
    map_release(&reader->jobs);
    catalog_release(&reader->catalog);
}

static struct error *know_job(struct event_reader *reader, const struct listed_job *job,
                              struct known_job **out)
{
    struct known_job *known = *out = map_pointer(&reader->jobs, (uintptr_t)job);
    if (known && known->request == job->request)
        return NULL;
    if (!known)
        map_set_pointer(&reader->jobs, (uintptr_t)job, *out = known = xcalloc(1, sizeof(*known)));
    series_job_release(&known->series);
    series_job_init(&known->series, job, reader->host);
    known->request = job->request;
    known->value = -1;
    for (unsigned value = 0; value < known->series.value_count; value++) {
        bool admits;
        TRY(query_admits(reader->query, labels_in(&known->series.sets[value]), true, &admits));
        known->value = admits ? (int)value : known->value;
    }
    return NULL;
}

/* A damaged block leaves `block` without entries. */
static bool read_block(struct event_reader *reader, const struct listed_job *job,
                       const struct event *event, struct window window, struct block *block)
{
    struct selection selection = { .window = window, .needs_only_names = true };
    AUTO(error_free) struct error *damage = selection_read(&selection, job, event, block);
    const struct block_head *head = selection_head(job, event);
    if (damage) {
        reader->damaged_samples += head->after.samples - head->before.samples;
        block->entries.count = 0;
    }
    return !damage;
}

/* The last minutes of each host are asked for again and again, so each block's rollup is cached. */
static void roll_up(struct event_reader *reader, const struct listed_job *job,
                    const struct series_job *series, const struct event *event, struct rollup *out)
{
    const struct block_head *head = event->block;
    AUTO(buffer_release) struct buffer key = { 0 };
    if (head && !job->repeated_entries && !reader->rollup) {
        buffer_add_string(&key, "block");
        buffer_add_string(&key, reader->host);
        buffer_add_string(&key, job->id);
        buffer_add_u64(&key, head->number);
        buffer_add_u64(&key, head->entries);
        if (rollup_recall(&key, out))
            return;
    }
    AUTO(block_release) struct block block = { 0 };
    bool is_whole = read_block(reader, job, event, WINDOW_OPEN, &block);
    rollup_add_block(out, series, &block);
    if (key.size && is_whole)
        rollup_remember(&key, out);
}

static struct error *visit(void *context, const struct event *event)
{
    struct event_reader *reader = context;
    const struct listed_job *job = catalog_add_event(&reader->catalog, event);
    if (!job || (!event->block && event->metric != METRIC_EVENT_SAMPLES))
        return NULL;
    const struct block_head *head = selection_head(job, event);
    uint64_t from_ns = head ? head->start_ns : event->time_ns;
    uint64_t until_ns = head ? head->end_ns : event->time_ns + NS_PER_SECOND;
    reader->earliest_ns = MIN(reader->earliest_ns ?: UINT64_MAX, from_ns);
    if (!window_meets(reader->window, from_ns, until_ns))
        return NULL;
    struct known_job *known;
    TRY(know_job(reader, job, &known));
    if (known->value < 0 && !reader->rollup)
        return NULL;

    struct rollup_span span = { job->started_ns ?: from_ns, job->ended_ns,
                                .samples_whole_host = known->series.samples_whole_host };
    if (reader->query->shape == QUERY_STACKS) {
        AUTO(block_release) struct block block = { 0 };
        overlaps_add_span(tally_overlaps(reader->tally), job->id, span);
        read_block(reader, job, event, reader->window, &block);
        return tally_add_stacks(reader->tally, &known->series, known->value, &block);
    }
    AUTO(rollup_release) struct rollup part = { 0 };
    roll_up(reader, job, &known->series, event, &part);
    rollup_add_span(&part, job->id, span);
    if (!reader->rollup)
        return tally_add_rollup(reader->tally, &part, reader->window);
    rollup_add_part(reader->rollup, &part, reader->window);
    return NULL;
}

struct event_visitor event_reader_visitor(struct event_reader *reader)
{
    return (struct event_visitor){ visit, reader };
}

uint64_t event_reader_lost_samples(const struct event_reader *reader)
{
    uint64_t lost = reader->damaged_samples;
    ARRAY_EACH (each, &reader->catalog.jobs) {
        const struct listed_job *job = *each;
        if (!overlaps_job(tally_overlaps(reader->tally), job->id)->pids.count)
            continue;
        struct stretch first = { .end_ns = job->started_ns,
                                 .after.samples = job->readable_samples };
        struct stretch last = { .start_ns = job->ended_ns, .before = job->quality };
        lost += job->blocks.all.count ? seen_blocks_losses(&job->blocks, reader->window, first,
                                                           job->has_end ? &last : NULL)
                                            .lost
                                      : job->quality.lost;
    }
    return lost;
}
