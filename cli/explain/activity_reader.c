#include "explain/activity_reader.h"

#include "archive/denied_logger.h"

#include "base/text.h"

#include <sys/param.h>

#define NOTEWORTHY_LOSS 0.01

void archived_activity_release(struct archived_activity *read)
{
    activity_free(read->activity);
    catalog_release(&read->catalog);
    free(read->jobs.items);
    map_release(&read->is_counted);
    free(read->profiled.items);
    free(read->seconds.items);
    ARRAY_EACH (note, &read->notes)
        free(*note);
    free(read->notes.items);
    *read = (struct archived_activity){ 0 };
}

struct reader {
    struct selection selection;
    struct archived_activity *read;
    interval_list damaged; /* the times of blocks that could not be read */
};

static void add_seconds(struct archived_activity *read, const struct listed_job *job,
                        const struct block *block)
{
    struct second_weight *last =
        read->seconds.count ? &read->seconds.items[read->seconds.count - 1] : NULL;
    ARRAY_EACH (entry, &block->entries) {
        uint64_t time_ns = entry->time_ns - entry->time_ns % NS_PER_SECOND;
        if (!last || last->job != job || last->time_ns != time_ns)
            *(last = ARRAY_PUSH(&read->seconds)) = (struct second_weight){ job, time_ns, 0 };
        last->weight += entry->weight;
    }
}

static struct error *visit(void *context, const struct event *event)
{
    struct reader *reader = context;
    struct archived_activity *read = reader->read;
    const struct listed_job *job = catalog_add_event(&read->catalog, event);
    if (!job || !selection_matches_job(&reader->selection, job))
        return NULL;
    AUTO(block_release) struct block block = { 0 }, detailed = { 0 };
    AUTO(error_free) struct error *damage = selection_read(&reader->selection, job, event, &block);
    const struct block_head *head = selection_head(job, event);
    if (damage && head)
        *ARRAY_PUSH(&reader->damaged) = (struct interval){ head->start_ns, head->end_ns };
    if (damage || !block.entries.count)
        return NULL;
    add_seconds(read, job, &block);
    if (!activity_add(read->activity, job, &block) || !head)
        return NULL;
    struct selection with_detail = reader->selection;
    with_detail.detail.frames = true;
    damage = selection_read(&with_detail, job, event, &detailed);
    if (!damage)
        activity_learn_modules(read->activity, &detailed);
    return NULL;
}

struct weighed_job {
    const struct listed_job *job;
    double weight, of_series;
    char *series; /* its kind, its event and its name */
};

static int by_claim(const void *left, const void *right)
{
    const struct weighed_job *a = left, *b = right;
    bool a_is_cpu = a->of_series > 0 && text_equal(a->job->kind, profile_kinds->name),
         b_is_cpu = b->of_series > 0 && text_equal(b->job->kind, profile_kinds->name);
    if (a_is_cpu != b_is_cpu)
        return b_is_cpu - a_is_cpu;
    if (a->of_series != b->of_series)
        return a->of_series > b->of_series ? -1 : 1;
    return a->weight != b->weight ? (a->weight > b->weight ? -1 : 1)
                                  : strcmp(a->job->id, b->job->id);
}

static char *series_of(const struct listed_job *job)
{
    AUTO(request_free) struct request *request = request_new();
    error_free(request_parse(request, job->request));
    return xasprintf("%s %s %s", job->kind, request->event ?: "", job->name);
}

static bool overlaps_chosen(const struct archived_activity *read, const struct listed_job *job)
{
    ARRAY_EACH (chosen, &read->jobs)
        if (job->started_ns < (*chosen)->ended_ns && (*chosen)->started_ns < job->ended_ns)
            return true;
    return false;
}

static void note_others(struct archived_activity *read, const struct listed_job *other,
                        size_t count)
{
    const struct listed_job *first = read->jobs.items[0];
    AUTO(free)
    char *choice = *other->name && !text_equal(other->name, first->name)
                       ? xasprintf("name=%s", other->name)
                       : xasprintf("--job %s", other->id);
    *ARRAY_PUSH(&read->notes) =
        xasprintf("This is of %s%s. It leaves out %zu other %s: %s takes %s.",
                  *first->name ? "name=" : "job ", *first->name ? first->name : first->id, count,
                  count == 1 ? "job" : "jobs", choice, count == 1 ? "that" : "one of those");
}

static void choose_jobs(struct archived_activity *read, const struct selection *selection)
{
    catalog_sort(&read->catalog);
    AUTO(free) struct weighed_job *jobs = xcalloc(read->catalog.jobs.count + 1, sizeof(*jobs));
    AUTO(map_release) struct map index_of_job = { 0 };
    bool wants_last = selection->job && text_equal(selection->job, "latest");
    size_t count = 0;
    ARRAY_EACH (job, &read->catalog.jobs)
        if ((*job)->started_ns && selection_wants_job(selection, *job) &&
            !request_text_has_from((*job)->request)) {
            jobs[count] = (struct weighed_job){ *job, .series = series_of(*job) };
            map_set_number(&index_of_job, (uintptr_t)*job, ++count);
        }
    ARRAY_EACH (second, &read->seconds) {
        size_t number = map_number(&index_of_job, (uintptr_t)second->job);
        if (number && (!wants_last || number == count))
            jobs[number - 1].weight += second->weight;
    }
    AUTO(names_free) struct names *series = names_new();
    AUTO(free) double *of_series = xcalloc(count + 1, sizeof(*of_series));
    for (size_t i = 0; i < count; i++)
        of_series[names_intern_text(series, jobs[i].series)] += jobs[i].weight;
    for (size_t i = 0; i < count; i++)
        jobs[i].of_series = of_series[names_intern_text(series, jobs[i].series)];
    qsort(jobs, count, sizeof(*jobs), by_claim);

    const struct listed_job *other = NULL;
    size_t others = 0;
    for (const struct weighed_job *each = jobs; each < jobs + count && jobs->weight > 0; each++) {
        if (text_equal(each->series, jobs->series) && !overlaps_chosen(read, each->job) &&
            (each->weight > 0 || (*each->job->name && !wants_last))) {
            *ARRAY_PUSH(&read->jobs) = each->job;
            map_set_number(&read->is_counted, (uintptr_t)each->job, true);
        } else if (each->weight > 0) {
            other = other ?: each->job;
            others++;
        }
    }
    if (other)
        note_others(read, other, others);
    for (size_t i = 0; i < count; i++)
        free(jobs[i].series);
}

static int by_start(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Records are numbered, so none is missing within a run. An idle job has only empty blocks. */
static void add_profiled(const struct listed_job *job, interval_list *profiled)
{
    ARRAY_EACH (run, &job->seen.runs)
        *ARRAY_PUSH(profiled) =
            (struct interval){ run->first == 1 ? job->started_ns : run->first_ns,
                               job->has_end && run->last >= job->records ? job->ended_ns
                                                                         : run->last_ns };
    ARRAY_EACH (block, &job->blocks.all)
        *ARRAY_PUSH(profiled) = (struct interval){ block->start_ns, block->end_ns };
}

static void merge(interval_list *intervals)
{
    if (intervals->count)
        qsort(intervals->items, intervals->count, sizeof(struct interval), by_start);
    size_t kept = 0;
    ARRAY_EACH (next, intervals) {
        struct interval *last = kept ? &intervals->items[kept - 1] : NULL;
        if (last && next->start_ns <= last->end_ns)
            last->end_ns = MAX(last->end_ns, next->end_ns);
        else if (next->start_ns < next->end_ns)
            intervals->items[kept++] = *next;
    }
    intervals->count = kept;
}

static void cut_out(interval_list *intervals, struct interval hole)
{
    for (size_t i = intervals->count; i--;) {
        struct interval whole = intervals->items[i];
        if (hole.start_ns >= whole.end_ns || hole.end_ns <= whole.start_ns)
            continue;
        intervals->items[i].end_ns = hole.start_ns;
        *ARRAY_PUSH(intervals) = (struct interval){ hole.end_ns, whole.end_ns };
    }
    merge(intervals);
}

static void find_profiled(const struct reader *reader)
{
    struct archived_activity *read = reader->read;
    double lost = 0, samples = 0;
    ARRAY_EACH (each, &read->jobs) {
        const struct listed_job *job = *each;
        add_profiled(job, &read->profiled);
        samples += job->samples_seen;
        lost += job->blocks.all.count ? 0 : job->quality.lost;
        ARRAY_EACH (block, &job->blocks.all)
            lost += block->after.lost - block->before.lost;
    }
    merge(&read->profiled);
    ARRAY_EACH (hole, &reader->damaged)
        cut_out(&read->profiled, *hole);
    if (lost > NOTEWORTHY_LOSS * (lost + samples))
        *ARRAY_PUSH(&read->notes) = xasprintf(
            "%.0f%% of the samples were lost, so some times look less busy than they were.",
            100 * lost / (lost + samples));
    if (reader->damaged.count)
        *ARRAY_PUSH(&read->notes) = xasprintf(
            "Damaged blocks of stacks, whose times are left out: %zu.", reader->damaged.count);
}

double archived_activity_covers(const struct archived_activity *read, struct interval interval)
{
    uint64_t covered_ns = 0;
    for (size_t i = interval_find(&read->profiled, interval.start_ns);
         i < read->profiled.count && read->profiled.items[i].start_ns < interval.end_ns; i++)
        covered_ns += MIN(interval.end_ns, read->profiled.items[i].end_ns) -
                      MAX(interval.start_ns, read->profiled.items[i].start_ns);
    return (double)covered_ns / NS_PER_SECOND;
}

static struct window span_of(const interval_list *intervals)
{
    return intervals->count ? (struct window){ intervals->items->start_ns,
                                               intervals->items[intervals->count - 1].end_ns }
                            : (struct window){ 0 };
}

struct window archived_activity_extent(const struct archived_activity *read)
{
    struct window asked = span_of(&read->activity->intervals), known = span_of(&read->profiled);
    uint64_t start_ns = MAX(asked.start_ns, known.start_ns);
    return (struct window){ start_ns, MAX(start_ns, MIN(asked.end_ns, known.end_ns)) };
}

struct error *archived_activity_read(struct archives *archives, struct selection selection,
                                     interval_list intervals, struct archived_activity *read)
{
    selection.window = span_of(&intervals);
    selection.detail = (struct detail){ 0 };
    struct reader reader = { selection, .read = read };
    memory_expect_large_tables();
    read->activity = activity_new(intervals);
    struct error *err =
        archives_read(archives, selection.window, (struct event_visitor){ visit, &reader });
    choose_jobs(read, &selection);
    find_profiled(&reader);
    free(reader.damaged.items);
    TRY(err);
    if (!read->jobs.count) {
        TRY(archives_check_problems(archives));
        TRY(refusal_in(archives));
        return error_new(ERROR_NOT_FOUND,
                         "no samples match from %s to %s: 'pmflamegraph jobs -a' lists the jobs",
                         pcp_zoned_time(selection.window.start_ns).text,
                         pcp_zoned_time(selection.window.end_ns).text);
    }
    activity_finish(read->activity, &read->is_counted);
    for (size_t i = 0; i < intervals.count; i++)
        read->activity->seconds[i] = archived_activity_covers(read, intervals.items[i]);
    read->kind = profile_kind_find(read->jobs.items[0]->kind);
    ARRAY_EACH (problem, &archives->problems)
        *ARRAY_PUSH(&read->notes) = xstrdup(*problem);
    return NULL;
}

struct error *archives_check_one_host(const struct archives *archives)
{
    const struct archive *latest = archives->all.items;
    ARRAY_EACH (archive, &archives->all) {
        if (archive->start_ns < latest->end_ns && !text_equal(archive->host, latest->host))
            return error_new(ERROR_USAGE,
                             "the archives are of %s and of %s: give those of one host",
                             latest->host, archive->host);
        latest = archive->end_ns > latest->end_ns ? archive : latest;
    }
    return NULL;
}
