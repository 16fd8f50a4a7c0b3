#include "query/host_query.h"

#include "common/shared_cache.h"
#include "query/event_reader.h"

#include "base/text.h"

#include <sys/param.h>

/* Archives are rolled up in slices, so that a long window needs none of them read again. */
#define SLICE_NS NS_PER_HOUR
/* By then a slice has all its records: an agent keeps them for a pmlogger for 15 minutes. */
#define SETTLING_NS (30 * NS_PER_MINUTE)
/* How much older than its archive a record may be, as archives_read() has it. */
#define BACKLOG_NS (6 * NS_PER_HOUR)

struct reading {
    const struct query *query;
    struct queried_host host;
    struct archives archives; /* borrows the host's */
    struct window logged, window;
    struct tally *tally;
    uint64_t lost_samples;
};

static void reading_release(struct reading *reading)
{
    reading->archives.all.count = 0;
    archives_release(&reading->archives);
    tally_free(reading->tally);
}
DEFINE_AUTO_VALUE(reading_release, struct reading)

static struct window common_part(struct window a, struct window b)
{
    return (struct window){ MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns) };
}

/* It changes with the archives that the slice is read from. */
static void name_slice(const struct reading *reading, struct window slice, struct buffer *key)
{
    buffer_add_string(key, "slice");
    buffer_add_string(key, reading->host.name);
    buffer_add_u64(key, slice.start_ns);
    ARRAY_EACH (archive, &reading->archives.all) {
        if (archive->start_ns > slice.end_ns + BACKLOG_NS + SETTLING_NS ||
            archive->end_ns + NS_PER_DAY < slice.start_ns)
            continue;
        buffer_add_string(key, archive->name);
        buffer_add_u64(key, archive->start_ns);
        buffer_add_u64(key,
                       MIN(archive->end_ns, MAX(slice.end_ns, archive->start_ns) + SETTLING_NS));
    }
}

static struct error *roll_up(struct reading *reading, struct window slice, const struct buffer *key,
                             struct rollup *rollup)
{
    AUTO(event_reader_release)
    struct event_reader reader = { reading->query, reading->host.name, slice, .rollup = rollup };
    /* With a list of its own, which tells whether this slice had a problem. */
    struct archives archives = { .all = reading->archives.all };
    struct error *err = archives_read(&archives, slice, event_reader_visitor(&reader));
    if (!err && !archives.problems.count)
        rollup_remember(key, rollup);
    ARRAY_EACH (problem, &archives.problems)
        *ARRAY_PUSH(&reading->archives.problems) = *problem;
    free(archives.problems.items);
    return err;
}

/* Unless it `waits`, it leaves a slice that another query is rolling up. */
static struct error *read_slice(struct reading *reading, uint64_t start_ns, bool waits,
                                bool *is_read)
{
    struct window slice = { start_ns, start_ns + SLICE_NS };
    AUTO(buffer_release) struct buffer key = { 0 };
    AUTO(rollup_release) struct rollup rollup = { 0 };
    name_slice(reading, slice, &key);
    if (!rollup_recall(&key, &rollup)) {
        if (!shared_cache_claim(&key, waits))
            return NULL;
        struct error *err =
            rollup_recall(&key, &rollup) ? NULL : roll_up(reading, slice, &key, &rollup);
        shared_cache_unclaim(&key);
        TRY(err);
    }
    *is_read = true;
    return tally_add_rollup(reading->tally, &rollup, common_part(slice, reading->window));
}

/* Of the slices before `until_ns`, those that the window needs. Leaves the rest of the window. */
static struct error *read_slices(struct reading *reading, uint64_t until_ns, struct window *rest)
{
    uint64_t first_ns = reading->logged.start_ns - MIN(reading->logged.start_ns, BACKLOG_NS);
    first_ns = MAX(first_ns, rest->start_ns) / SLICE_NS * SLICE_NS;
    until_ns = MIN(until_ns, rest->end_ns + SLICE_NS - 1) / SLICE_NS * SLICE_NS;
    if (reading->query->shape == QUERY_STACKS || rest->end_ns - rest->start_ns < 2 * SLICE_NS ||
        until_ns <= first_ns)
        return NULL;
    size_t count = (until_ns - first_ns) / SLICE_NS;
    AUTO(free) bool *is_read = xcalloc(count, sizeof(*is_read));
    for (size_t i = 0; i < 2 * count; i++)
        if (!is_read[i % count])
            TRY(read_slice(reading, first_ns + i % count * SLICE_NS, i >= count,
                           &is_read[i % count]));
    rest->start_ns = until_ns;
    return NULL;
}

static struct error *read_once(struct reading *reading)
{
    AUTO(event_reader_release)
    struct event_reader reader = { reading->query, reading->host.name, reading->window,
                                   .tally = reading->tally };
    if (reading->host.agent)
        TRY(agent_read_events(reading->host.agent, event_reader_visitor(&reader)));
    /* What the agent has given must meet the same reader again, to be known as a repeat. */
    uint64_t settled_ns = reading->logged.end_ns - MIN(reading->logged.end_ns, SETTLING_NS);
    TRY(read_slices(reading, MIN(settled_ns, reader.earliest_ns ?: UINT64_MAX), &reader.window));
    if (reader.window.start_ns < reader.window.end_ns)
        TRY(archives_read(&reading->archives, reader.window, event_reader_visitor(&reader)));
    if (reading->query->shape == QUERY_STACKS)
        reading->lost_samples = event_reader_lost_samples(&reader);
    return NULL;
}

static void choose_archives(struct reading *reading)
{
    reading->logged.start_ns = UINT64_MAX;
    ARRAY_EACH (archive, &reading->host.archives->all) {
        if (!archive->has_records || !text_equal(archive->host, reading->host.name))
            continue;
        *ARRAY_PUSH(&reading->archives.all) = *archive;
        reading->logged.start_ns = MIN(reading->logged.start_ns, archive->start_ns);
        reading->logged.end_ns = MAX(reading->logged.end_ns, archive->end_ns);
    }
    if (reading->window.end_ns != UINT64_MAX)
        return;
    uint64_t end_ns = reading->host.agent ? clock_wall_ns() : reading->logged.end_ns;
    end_ns -= end_ns % NS_PER_SECOND;
    reading->window = (struct window){ end_ns - MIN(end_ns, NS_PER_HOUR), end_ns + SETTLING_NS };
}

struct error *host_query(const struct query *query, struct queried_host host,
                         struct query_result *result)
{
    AUTO(reading_release)
    struct reading reading = { query, host, .window = query->window,
                               .tally = tally_new(query, result) };
    choose_archives(&reading);
    TRY(read_once(&reading));
    if (tally_start_over(reading.tally)) {
        if (host.agent)
            TRY(agent_reconnect(host.agent));
        TRY(read_once(&reading));
    }
    tally_commit(reading.tally);
    result->lost_samples += reading.lost_samples;
    ARRAY_EACH (problem, &reading.archives.problems)
        names_intern_text(result->problems, *problem);
    return NULL;
}
