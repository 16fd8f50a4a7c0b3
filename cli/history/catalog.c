#include "history/catalog.h"

#include "base/text.h"
#include "metrics/records.h"

#include <sys/param.h>

void catalog_release(struct catalog *catalog)
{
    ARRAY_EACH (job, &catalog->jobs) {
        sequences_release(&(*job)->seen);
        free((*job)->blocks.all.items);
        free(*job);
    }
    free(catalog->jobs.items);
    names_free(catalog->strings);
    map_release(&catalog->job_of_id);
    *catalog = (struct catalog){ 0 };
}

static name_id intern(struct catalog *catalog, const char *text)
{
    if (!catalog->strings)
        catalog->strings = names_new();
    return names_intern_text(catalog->strings, text);
}

const char *catalog_keep(struct catalog *catalog, const char *text)
{
    name_id id = intern(catalog, text);
    return names_text(catalog->strings, id);
}

struct listed_job *catalog_lookup(const struct catalog *catalog, const char *id)
{
    if (!catalog->strings)
        return NULL;
    return map_pointer(&catalog->job_of_id, names_find(catalog->strings, id, strlen(id)));
}

struct listed_job *catalog_job(struct catalog *catalog, const char *id)
{
    struct listed_job *job = catalog_lookup(catalog, id);
    if (job)
        return job;
    job = *ARRAY_PUSH(&catalog->jobs) = xcalloc(1, sizeof(*job));
    job->id = catalog_keep(catalog, id);
    job->state = JOB_UNFINISHED;
    job->name = job->kind = job->request = job->target = job->host = job->title = job->owner =
        job->error = job->url = job->upload = job->notes = job->plan = "";
    map_set_pointer(&catalog->job_of_id, intern(catalog, id), job);
    return job;
}

static void take_texts(struct catalog *catalog, struct listed_job *job, const struct event *event)
{
    const struct {
        enum metric_id parameter;
        const char **field;
    } texts[] = {
        { METRIC_PARAM_NAME, &job->name },     { METRIC_PARAM_KIND, &job->kind },
        { METRIC_PARAM_STATE, &job->state },   { METRIC_PARAM_REQUEST, &job->request },
        { METRIC_PARAM_TARGET, &job->target }, { METRIC_PARAM_HOST, &job->host },
        { METRIC_PARAM_TITLE, &job->title },   { METRIC_PARAM_OWNER, &job->owner },
        { METRIC_PARAM_ERROR, &job->error },   { METRIC_PARAM_URL, &job->url },
        { METRIC_PARAM_NOTES, &job->notes },
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*event->text[texts[i].parameter])
            *texts[i].field = catalog_keep(catalog, event->text[texts[i].parameter]);
    if (event->number[METRIC_PARAM_SCALE])
        job->scale = event->number[METRIC_PARAM_SCALE];
}

static void take_time(struct listed_job *job, uint64_t time_ns)
{
    if (job->has_end)
        return;
    job->started_ns = job->started_ns ? MIN(job->started_ns, time_ns) : time_ns;
    job->ended_ns = MAX(job->ended_ns, time_ns);
}

static void take_end(struct listed_job *job, const struct event *event)
{
    const uint64_t *number = event->number;
    job->has_end = true;
    job->progress = 100;
    job->started_ns = number[METRIC_PARAM_STARTED];
    job->ended_ns = event->time_ns;
    job->records = number[METRIC_PARAM_RECORDS];
    job->quality = (struct quality){
        .samples = number[METRIC_PARAM_SAMPLES],
        .lost = number[METRIC_PARAM_LOST],
        .truncated = number[METRIC_PARAM_TRUNCATED],
        .unnamed = number[METRIC_PARAM_UNNAMED],
        .late = number[METRIC_PARAM_LATE],
    };
}

/* Returns false for a repeat. */
static bool take_block(struct listed_job *job, const struct block_head *head)
{
    struct stretch earlier;
    if (!seen_blocks_add(&job->blocks, head, &earlier))
        return false;
    job->repeated_entries = earlier.entries;
    job->samples_seen += head->after.samples - earlier.after.samples;
    if (head->entries)
        sequences_add_run(&job->seen,
                          (struct sequence_run){ head->first_sequence,
                                                 head->first_sequence + head->entries - 1,
                                                 head->start_ns, head->end_ns });
    take_time(job, head->job.started_ns ? head->job.started_ns : head->start_ns);
    take_time(job, head->end_ns);
    if (!job->has_end) {
        job->quality = job->blocks.all.items[job->blocks.all.count - 1].after;
        job->quality.samples = job->samples_seen;
    }
    return true;
}

/* Likewise. */
static bool take_record(struct listed_job *job, const struct event *event)
{
    const struct block_head *detail = event->detail;
    uint64_t first = event->number[METRIC_PARAM_SEQUENCE],
             records = event->number[METRIC_PARAM_RECORDS];
    if (!first || first > INT64_MAX)
        return false;
    job->repeated_entries = 0;
    job->takes_detail = detail && records && records <= detail->entries &&
                        !sequences_have_any(&job->seen, first, first + records - 1);
    uint64_t samples = event->number[METRIC_PARAM_COUNT];
    if (job->takes_detail) {
        samples = detail->after.samples - detail->before.samples;
        sequences_add_run(&job->seen, (struct sequence_run){ first, first + records - 1,
                                                             event->time_ns, detail->end_ns });
        take_time(job, MAX(detail->end_ns, event->time_ns));
    } else if (!sequences_add(&job->seen, first, event->time_ns)) {
        return false;
    }
    take_time(job, event->time_ns);
    job->samples_seen += samples;
    job->readable_samples += samples;
    if (!job->has_end)
        job->quality.samples = job->samples_seen;
    return true;
}

struct listed_job *catalog_add_event(struct catalog *catalog, const struct event *event)
{
    if (!*event->text[METRIC_PARAM_JOB])
        return NULL;
    struct listed_job *job = catalog_job(catalog, event->text[METRIC_PARAM_JOB]);
    if (event->block) {
        if (!take_block(job, event->block))
            return NULL;
    } else if (event->metric == METRIC_EVENT_SAMPLES) {
        if (!take_record(job, event))
            return NULL;
    } else if (text_equal(event->text[METRIC_PARAM_EVENT], RECORD_START)) {
        job->has_start = true;
        take_time(job, event->time_ns);
    } else if (text_equal(event->text[METRIC_PARAM_EVENT], RECORD_END)) {
        take_end(job, event);
    }
    take_texts(catalog, job, event);
    return job;
}

static int by_id(const void *left, const void *right)
{
    return strcmp((*(struct listed_job *const *)left)->id,
                  (*(struct listed_job *const *)right)->id);
}

void catalog_sort(struct catalog *catalog)
{
    if (catalog->jobs.count)
        qsort(catalog->jobs.items, catalog->jobs.count, sizeof(struct listed_job *), by_id);
}

bool job_has_failed(const struct listed_job *job)
{
    return text_equal(job->state, "failed");
}

struct error *job_failure(const struct listed_job *job)
{
    if (!job_has_failed(job))
        return NULL;
    return error_new(ERROR_FAILED, "job %s failed: %s", job->id, job->error);
}

bool job_is_over(const struct listed_job *job)
{
    return text_equal(job->state, "done") || job_has_failed(job);
}

bool job_is_uploading(const struct listed_job *job)
{
    return text_equal(job->state, JOB_STATE_UPLOADING);
}

bool job_is_stored(const struct listed_job *job)
{
    return *job->url || *job->upload;
}

struct error *job_no_profile(const struct listed_job *job)
{
    return error_new(ERROR_NOT_FOUND, "job %s has no profile: %s", job->id,
                     *job->error  ? job->error
                     : *job->plan ? "it was a dry run"
                                  : "it has not sampled anything");
}

bool job_answers_to(const struct listed_job *job, const char *word)
{
    return text_equal(word, "latest") || text_equal(word, job->id) ||
           (*word && text_equal(word, job->name));
}

struct error *job_not_found(const char *word)
{
    return error_new(ERROR_NOT_FOUND, "there is no job '%s': 'pmflamegraph jobs' lists them", word);
}
