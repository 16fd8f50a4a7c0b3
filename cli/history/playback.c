#include "history/playback.h"

#include "pmapi/pcp.h"

#include "base/clock.h"
#include "base/text.h"
#include "collector/assembly.h"
#include "metrics/records.h"
#include "profile/frame.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

struct playback {
    const struct selection *selection;
    struct catalog wanted;
    struct assembly *assembly;
    uint64_t truncated, unnamed; /* of the samples taken, as their stacks show */
};

struct playback *playback_new(const struct selection *selection)
{
    struct playback *playback = xcalloc(1, sizeof(*playback));
    playback->selection = selection;
    playback->assembly = assembly_new(selection->keys);
    return playback;
}

void playback_free(struct playback *playback)
{
    if (!playback)
        return;
    catalog_release(&playback->wanted);
    assembly_free(playback->assembly);
    free(playback);
}

void playback_want(struct playback *playback, const struct job *job)
{
    struct catalog *wanted = &playback->wanted;
    struct job *copy = catalog_job(wanted, job->id);
    copy->request = catalog_keep(wanted, job->request);
    copy->target = catalog_keep(wanted, job->target);
    copy->host = catalog_keep(wanted, job->host);
    copy->kind = catalog_keep(wanted, job->kind);
    copy->name = catalog_keep(wanted, job->name);
    copy->started_ns = copy->ended_ns = job->started_ns;
}

static bool has_unnamed_frame(const char *stack)
{
    for (const char *at = stack; (at = strstr(at, "+0x")); at++)
        if (at[3 + strspn(at + 3, "0123456789abcdef")] == ']')
            return true;
    return strstr(stack, ";" FRAME_UNKNOWN) != NULL;
}

static struct error *visit(void *context, const struct event *event)
{
    struct playback *playback = context;
    if (!catalog_lookup(&playback->wanted, event->text[METRIC_PARAM_JOB]) ||
        !catalog_add_event(&playback->wanted, event))
        return NULL;
    struct message message = { .time_ns = event->time_ns };
    if (event->metric == METRIC_EVENT_SAMPLES &&
        selection_take(playback->selection, event, &message.stack)) {
        message.type = MESSAGE_STACK;
        if (strstr(message.stack.stack, ";" FRAME_TRUNCATED))
            playback->truncated += message.stack.count;
        if (has_unnamed_frame(message.stack.stack))
            playback->unnamed += message.stack.count;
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

__attribute__((format(printf, 2, 3))) static void note(struct playback *playback,
                                                       const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = xvasprintf(format, args);
    va_end(args);
    error_free(assembly_add(playback->assembly, &(struct message){ MESSAGE_NOTE, .text = text }));
}

/* Records are numbered second by second, so those between two others are of their seconds. */
static void note_gap(struct playback *playback, const struct job *job, uint64_t records,
                     uint64_t from_ns, uint64_t to_ns)
{
    const struct selection *selection = playback->selection;
    if (!records || from_ns - from_ns % NS_PER_SECOND >= selection->window.end_ns ||
        to_ns - to_ns % NS_PER_SECOND + NS_PER_SECOND <= selection->window.start_ns)
        return;
    note(playback, "Job %s has a gap: %" PRIu64 " %s missing, from %s to %s.", job->id, records,
         records == 1 ? "record is" : "records are", pcp_time(from_ns).text, pcp_time(to_ns).text);
}

static void note_gaps(struct playback *playback, const struct job *job)
{
    uint64_t last = 0, last_ns = job->started_ns;
    ARRAY_EACH (run, &job->seen.runs) {
        note_gap(playback, job, run->first - last - 1, last_ns, run->first_ns);
        last = run->last;
        last_ns = run->last_ns;
    }
    if (job->records > last)
        note_gap(playback, job, job->records - last, last_ns, job->ended_ns);
    if (!job->has_end && playback->selection->window.end_ns > job->ended_ns)
        note(playback, "Job %s is unfinished: its records go no further than %s.", job->id,
             pcp_time(job->ended_ns).text);
}

static void note_outcome(struct playback *playback, const struct job *job)
{
    if (job_has_failed(job))
        note(playback, "Job %s failed: %s", job->id, job->error);
    AUTO(free) char *notes = xstrdup(job->notes);
    for (char *rest = notes, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            note(playback, "%s", line);
}

static void count_quality(struct playback *playback, struct quality *quality)
{
    struct quality totals = { 0 };
    uint64_t missing = 0;
    ARRAY_EACH (each, &playback->wanted.jobs) {
        const struct job *job = *each;
        totals.samples += job->has_end ? job->quality.samples : 0;
        totals.truncated += job->quality.truncated;
        totals.unnamed += job->quality.unnamed;
        quality->lost += job->quality.lost;
        quality->late += job->quality.late;
        missing += job->quality.samples - MIN(job->samples_seen, job->quality.samples);
    }
    bool whole = totals.samples == quality->samples && !missing;
    quality->truncated = whole ? totals.truncated : playback->truncated;
    quality->unnamed = whole ? totals.unnamed : playback->unnamed;
    quality->lost += missing;
    if (quality->samples + missing < totals.samples && (quality->lost || quality->late))
        note(playback, "Lost and late samples are counted over whole jobs, not just this part.");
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
    const struct job *finest = NULL;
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
    info->hz = request_has(request, KEY_HZ) ? request->hz : 0;
    if (!info->colors)
        string_replace(&info->colors, request->colors);
    if (mixed)
        note(playback, "The jobs sampled at different rates: counts are scaled to that of job %s.",
             finest->id);
}

static void describe(struct playback *playback, struct profile_info *info)
{
    const struct catalog *wanted = &playback->wanted;
    string_replace(&info->job, shared_text(wanted, offsetof(struct job, id)));
    string_replace(&info->name, shared_text(wanted, offsetof(struct job, name)));
    string_replace(&info->host, shared_text(wanted, offsetof(struct job, host)));
    string_replace(&info->target, shared_text(wanted, offsetof(struct job, target)));
    if (!info->title)
        string_replace(&info->title, shared_text(wanted, offsetof(struct job, title)));
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    ARRAY_EACH (job, &wanted->jobs) {
        start_ns = MIN(start_ns, (*job)->started_ns);
        end_ns = MAX(end_ns, (*job)->ended_ns);
    }
    info->start_ns = start_ns;
    info->end_ns = end_ns;
    window_describe(playback->selection->window, info);
    if (wanted->jobs.count > 1)
        note(playback, "This is the sum of %zu jobs, from %s to %s.", wanted->jobs.count,
             wanted->jobs.items[0]->id, wanted->jobs.items[wanted->jobs.count - 1]->id);
}

struct profile *playback_take(struct playback *playback)
{
    struct profile_info *info = &playback->assembly->profile->info;
    describe(playback, info);
    describe_rate(playback, info);
    count_quality(playback, &info->quality);
    /* Gaps first, as there is a limit on notes. */
    ARRAY_EACH (job, &playback->wanted.jobs)
        note_gaps(playback, *job);
    ARRAY_EACH (job, &playback->wanted.jobs)
        note_outcome(playback, *job);
    return assembly_take(playback->assembly);
}
