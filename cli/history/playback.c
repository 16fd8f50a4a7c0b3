#include "history/playback.h"

#include "history/latency_cut.h"
#include "pcp/pcp_options.h"

#include "base/clock.h"
#include "base/text.h"
#include "collector/assembly.h"
#include "metrics/records.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

struct playback {
    const struct selection *selection;
    struct catalog wanted;
    struct assembly *assembly;
    struct map latencies; /* a struct latency_cut for each wanted job that timed calls */
    bool expects_no_end;
    struct quality counted; /* of the samples taken, as their stacks show; lost to damage */
    uint64_t lost_in_details,
        lost_outside; /* what details tell of, and the part outside the window */
};

struct playback *playback_new(const struct selection *selection)
{
    struct playback *playback = xcalloc(1, sizeof(*playback));
    playback->selection = selection;
    playback->assembly = assembly_new(selection->keys, selection->detail);
    return playback;
}

void playback_free(struct playback *playback)
{
    if (!playback)
        return;
    MAP_EACH (entry, &playback->latencies) {
        latency_cut_release(entry->value.pointer);
        free(entry->value.pointer);
    }
    map_release(&playback->latencies);
    catalog_release(&playback->wanted);
    assembly_free(playback->assembly);
    free(playback);
}

void playback_want(struct playback *playback, const struct listed_job *job)
{
    struct catalog *wanted = &playback->wanted;
    struct listed_job *copy = catalog_job(wanted, job->id);
    copy->request = catalog_keep(wanted, job->request);
    copy->target = catalog_keep(wanted, job->target);
    copy->host = catalog_keep(wanted, job->host);
    copy->kind = catalog_keep(wanted, job->kind);
    copy->name = catalog_keep(wanted, job->name);
    copy->started_ns = copy->ended_ns = job->started_ns;
}

__attribute__((format(printf, 2, 3))) static void note(struct playback *playback,
                                                       const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = xvasprintf(format, args);
    va_end(args);
    error_free(assembly_add(playback->assembly, &(struct message){ MESSAGE_NOTE, .text = text }));
}

static void add_stacks(struct playback *playback, const struct listed_job *job,
                       const struct event *event)
{
    const struct block_head *head = selection_head(job, event);
    AUTO(block_release) struct block block = { 0 };
    AUTO(error_free) struct error *damage = selection_read(playback->selection, job, event, &block);
    if (damage && head) {
        note(playback, "Job %s has a gap from %s to %s: %s.", job->id,
             pcp_zoned_time(head->start_ns).text, pcp_zoned_time(head->end_ns).text,
             damage->message);
        playback->counted.lost += head->after.samples - head->before.samples;
        return;
    }
    struct assembly *assembly = playback->assembly;
    assembly_add_block(assembly, &block, job->id, job->host, &playback->counted);
    if (event->block && block.entries.count)
        assembly->slowdown = MAX(assembly->slowdown, event->block->slowdown);
    if (head && !event->block) {
        uint64_t lost = head->after.lost - head->before.lost;
        playback->lost_in_details += lost;
        playback->lost_outside +=
            window_meets(playback->selection->window, head->start_ns, head->end_ns) ? 0 : lost;
    }
}

static void take_latency(struct playback *playback, const struct listed_job *job,
                         const struct event *event)
{
    struct latency_cut *cut = map_pointer(&playback->latencies, (uintptr_t)job);
    if (!cut)
        map_set_pointer(&playback->latencies, (uintptr_t)job, cut = xcalloc(1, sizeof(*cut)));
    latency_cut_take(cut, playback->selection->window, event->time_ns,
                     event->text[METRIC_PARAM_LATENCY]);
}

static struct error *visit(void *context, const struct event *event)
{
    struct playback *playback = context;
    const struct listed_job *job = catalog_lookup(&playback->wanted, event->text[METRIC_PARAM_JOB]);
    if (!job || !catalog_add_event(&playback->wanted, event))
        return NULL;
    if (*event->text[METRIC_PARAM_LATENCY])
        take_latency(playback, job, event);
    struct message message = { .time_ns = event->time_ns };
    if (event->block || event->metric == METRIC_EVENT_SAMPLES) {
        add_stacks(playback, job, event);
    } else if (text_equal(event->text[METRIC_PARAM_EVENT], RECORD_ORIGIN)) {
        message.type = MESSAGE_ORIGIN;
        message.origin.frame = event->text[METRIC_PARAM_FRAME];
        message.origin.path = event->text[METRIC_PARAM_PATH];
        message.origin.build_id = event->text[METRIC_PARAM_BUILD_ID];
        message.origin.address = event->number[METRIC_PARAM_ADDRESS];
    }
    return message.type ? assembly_add(playback->assembly, &message) : NULL;
}

struct event_visitor playback_visitor(struct playback *playback)
{
    return (struct event_visitor){ visit, playback };
}

bool playback_saw_end(const struct playback *playback, const char *id)
{
    return catalog_lookup(&playback->wanted, id)->has_end;
}

bool playback_saw_any(const struct playback *playback, const char *id)
{
    const struct listed_job *job = catalog_lookup(&playback->wanted, id);
    return job->blocks.all.count || job->seen.runs.count ||
           (job->has_end && !job->records && !job->quality.samples);
}

void playback_expect_no_end(struct playback *playback)
{
    playback->expects_no_end = true;
}

/* Records are numbered second by second, so those between two others are of their seconds.
 * Returns how many of them the window may lack. */
static uint64_t note_gap(struct playback *playback, const struct listed_job *job, uint64_t records,
                         uint64_t from_ns, uint64_t to_ns)
{
    const struct selection *selection = playback->selection;
    if (!records || from_ns - from_ns % NS_PER_SECOND >= selection->window.end_ns ||
        to_ns - to_ns % NS_PER_SECOND + NS_PER_SECOND <= selection->window.start_ns)
        return 0;
    note(playback, "Job %s has a gap: %" PRIu64 " %s missing, from %s to %s.", job->id, records,
         records == 1 ? "record is" : "records are", pcp_zoned_time(from_ns).text,
         pcp_zoned_time(to_ns).text);
    return records;
}

/* An idle job's blocks have no entries, but show that none are missing then. */
static uint64_t gap_end_ns(const struct listed_job *job, const struct sequence_run *next)
{
    uint64_t end_ns = next ? next->first_ns : job->ended_ns;
    const struct stretch *blocks = job->blocks.all.items;
    for (size_t i = job->blocks.all.count; i--;) {
        bool adjoins = i + 1 < job->blocks.all.count
                           ? blocks[i].number + 1 == blocks[i + 1].number
                           : blocks[i].after.samples == job->quality.samples;
        if (blocks[i].start_ns < end_ns && (blocks[i].entries || !adjoins))
            break;
        end_ns = MIN(end_ns, blocks[i].start_ns);
    }
    return end_ns;
}

/* A day's archive has only that day of a job without end, and the agent only its last minutes.
 * Unless a time before that was asked for, this is no gap. Returns the first block, or NULL. */
static const struct stretch *later_beginning(const struct playback *playback,
                                             const struct listed_job *job)
{
    const struct stretch *first = job->blocks.all.items;
    bool is_later = job->blocks.all.count && first->number > 1 && !job->has_start &&
                    !job->readable_samples && !playback->selection->window.start_ns;
    return is_later ? first : NULL;
}

/* Returns the share of the job's missing records that are missing from the window. */
static double note_gaps(struct playback *playback, const struct listed_job *job)
{
    uint64_t last = 0, last_ns = job->started_ns, seen = 0, missing_here = 0;
    const struct stretch *later = later_beginning(playback, job);
    if (later) {
        note(playback, "Job %s began at %s, but its records here begin at %s.", job->id,
             pcp_zoned_time(job->started_ns).text, pcp_zoned_time(later->start_ns).text);
        last = later->first_sequence - 1;
        last_ns = later->start_ns;
    }
    ARRAY_EACH (run, &job->seen.runs) {
        missing_here +=
            note_gap(playback, job, run->first - last - 1, last_ns, gap_end_ns(job, run));
        seen += run->last - run->first + 1;
        last = run->last;
        last_ns = run->last_ns;
    }
    if (job->records > last)
        missing_here +=
            note_gap(playback, job, job->records - last, last_ns, gap_end_ns(job, NULL));
    if (!job->has_end && !playback->expects_no_end &&
        playback->selection->window.end_ns > job->ended_ns)
        note(playback, "Job %s is unfinished: its records go no further than %s.", job->id,
             pcp_zoned_time(job->ended_ns).text);
    return missing_here ? (double)missing_here / (MAX(job->records, last) - seen) : 0;
}

static void note_outcome(struct playback *playback, const struct listed_job *job)
{
    if (job_has_failed(job))
        note(playback, "Job %s failed: %s", job->id, job->error);
    AUTO(free) char *notes = xstrdup(job->notes);
    for (char *rest = notes, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            note(playback, "%s", line);
}

static struct quality count_losses(struct playback *playback, const struct listed_job *job)
{
    double share = note_gaps(playback, job);
    if (job->blocks.all.count) {
        struct stretch first = { .end_ns = job->started_ns,
                                 .after.samples = job->readable_samples };
        const struct stretch *later = later_beginning(playback, job);
        if (later)
            first.after = later->before;
        struct stretch last = { .start_ns = job->ended_ns, .before = job->quality };
        return seen_blocks_losses(&job->blocks, playback->selection->window, first,
                                  job->has_end ? &last : NULL);
    }
    uint64_t missing = job->quality.samples - MIN(job->samples_seen, job->quality.samples);
    /* As a double, a damaged count may round up to more than it can hold. */
    double lost = (double)missing * share;
    return (struct quality){ .lost = job->quality.lost +
                                     (lost < (double)missing ? (uint64_t)lost : missing) };
}

static void count_quality(struct playback *playback, struct quality *quality)
{
    struct quality totals = { 0 };
    bool missing = false, has_blocks = false;
    quality->lost = playback->counted.lost;
    ARRAY_EACH (each, &playback->wanted.jobs) {
        const struct listed_job *job = *each;
        struct quality losses = count_losses(playback, job);
        quality->lost += losses.lost;
        totals.late += job->quality.late;
        totals.samples += job->has_end ? job->samples_seen : 0;
        totals.truncated += job->quality.truncated;
        totals.unnamed += job->quality.unnamed;
        missing |= job->samples_seen < job->quality.samples;
        has_blocks |= job->blocks.all.count > 0;
    }
    bool whole = totals.samples == quality->samples && !missing;
    quality->truncated = whole ? totals.truncated : playback->counted.truncated;
    quality->unnamed = whole ? totals.unnamed : playback->counted.unnamed;
    quality->late = whole ? totals.late : playback->counted.late;
    quality->lost -= MIN(quality->lost, playback->lost_outside);
    bool part = has_blocks ? !whole : quality->samples < totals.samples;
    /* A lost sample has no time of its own. */
    if (part && quality->lost > playback->lost_in_details - playback->lost_outside)
        note(playback, "Lost samples are counted over whole %s, not just this part.",
             has_blocks ? "blocks, of a minute or so" : "jobs");
}

/* What all the jobs have in common there, or NULL. */
static const char *shared_text(const struct catalog *jobs, size_t offset)
{
    const char *shared = NULL;
    ARRAY_EACH (job, &jobs->jobs) {
        const char *text = *(const char **)((const char *)*job + offset);
        if (!*text || (shared && !text_equal(shared, text)))
            return NULL;
        shared = text;
    }
    return shared;
}

/* Counts are shown at the highest rate among the jobs; weights need no conversion. */
static void describe_rate(struct playback *playback, struct profile_info *info)
{
    const struct listed_job *finest = NULL;
    bool mixed = false;
    ARRAY_EACH (job, &playback->wanted.jobs) {
        if (!(*job)->scale)
            continue;
        mixed |= finest && finest->scale != (*job)->scale;
        if (!finest || (*job)->scale < finest->scale)
            finest = *job;
    }
    finest = finest ? finest : playback->wanted.jobs.items[0];
    AUTO(request_free) struct request *request = request_new();
    /* A later release may have written keys that this one does not know. */
    error_free(request_parse(request, finest->request));
    info->kind = profile_kind_find(finest->kind);
    info->weight_per_count = MAX(finest->scale, 1);
    info->hz = request_has(request, KEY_HZ) ? request_rate(request) : 0;
    string_replace(&info->count_name, request->event);
    if (!info->colors)
        string_replace(&info->colors, request->colors);
    if (mixed)
        note(playback, "The jobs sampled at different rates: counts are scaled to that of job %s.",
             finest->id);
}

static void describe(struct playback *playback, struct profile_info *info)
{
    const struct catalog *wanted = &playback->wanted;
    string_replace(&info->job, shared_text(wanted, offsetof(struct listed_job, id)));
    string_replace(&info->name, shared_text(wanted, offsetof(struct listed_job, name)));
    string_replace(&info->host, shared_text(wanted, offsetof(struct listed_job, host)));
    string_replace(&info->target, shared_text(wanted, offsetof(struct listed_job, target)));
    if (!info->title)
        string_replace(&info->title, shared_text(wanted, offsetof(struct listed_job, title)));
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    ARRAY_EACH (job, &wanted->jobs) {
        const struct stretch *later = later_beginning(playback, *job);
        start_ns = MIN(start_ns, later ? later->start_ns : (*job)->started_ns);
        end_ns = MAX(end_ns, (*job)->ended_ns);
    }
    info->start_ns = start_ns;
    info->end_ns = end_ns;
    window_describe(playback->selection->window, info);
    if (wanted->jobs.count > 1)
        note(playback, "This is the sum of %zu jobs, from %s to %s.", wanted->jobs.count,
             wanted->jobs.items[0]->id, wanted->jobs.items[wanted->jobs.count - 1]->id);
}

static void add_latencies(struct playback *playback, struct profile *profile)
{
    ARRAY_EACH (job, &playback->wanted.jobs) {
        const struct latency_cut *cut = map_pointer(&playback->latencies, (uintptr_t)*job);
        if (cut)
            latency_cut_add(cut, playback->selection->window, profile);
    }
    if (profile->info.latency && selection_names_processes(playback->selection))
        note(playback, "The histogram is of all processes, not just of those that were chosen.");
}

struct profile *playback_take(struct playback *playback)
{
    struct profile_info *info = &playback->assembly->profile->info;
    describe(playback, info);
    describe_rate(playback, info);
    /* Gaps first, as there is a limit on notes. */
    count_quality(playback, &info->quality);
    ARRAY_EACH (job, &playback->wanted.jobs)
        note_outcome(playback, *job);
    add_latencies(playback, playback->assembly->profile);
    return assembly_take(playback->assembly);
}
