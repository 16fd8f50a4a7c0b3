#include "archive/job_search.h"

#include "history/playback.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

struct survey {
    const struct selection *selection;
    struct catalog *catalog;
    struct map has_selected_samples; /* by the job's address */
    uint64_t missed;
    ARRAY(const struct listed_job *) chosen;
};

static void survey_release(struct survey *survey)
{
    map_release(&survey->has_selected_samples);
    free(survey->chosen.items);
}
DEFINE_AUTO_VALUE(survey_release, struct survey)

static bool has_samples(const struct survey *survey, const struct listed_job *job)
{
    return map_number(&survey->has_selected_samples, (uintptr_t)job);
}

static bool has_selected(struct selection selection, const struct listed_job *job,
                         const struct event *event)
{
    selection.detail = (struct detail){ 0 };
    AUTO(block_release) struct block block = { 0 };
    AUTO(error_free) struct error *damage = selection_read(&selection, job, event, &block);
    return !damage && block.entries.count;
}

static struct error *visit(void *context, const struct event *event)
{
    struct survey *survey = context;
    const struct listed_job *job = catalog_add_event(survey->catalog, event);
    if (job && !has_samples(survey, job) && selection_matches_job(survey->selection, job) &&
        has_selected(*survey->selection, job, event))
        map_set_number(&survey->has_selected_samples, (uintptr_t)job, true);
    /* What was missed is older than the record that says so. */
    if (event->time_ns >= survey->selection->window.start_ns)
        survey->missed += event->missed;
    return NULL;
}

static struct error *add_to_catalog(void *catalog, const struct event *event)
{
    catalog_add_event(catalog, event);
    return NULL;
}

struct error *job_search_list(struct archives *archives, struct window window,
                              struct catalog *catalog)
{
    TRY(archives_read(archives, window, (struct event_visitor){ add_to_catalog, catalog }));
    catalog_sort(catalog);
    return NULL;
}

/* A job without samples counts too, for what it has to say about that. */
static void choose(struct survey *survey)
{
    const struct selection *selection = survey->selection;
    const struct listed_job *by_id =
        selection->job ? catalog_lookup(survey->catalog, selection->job) : NULL;
    ARRAY_EACH (each, &survey->catalog->jobs) {
        const struct listed_job *job = *each;
        if (!selection_wants_job(selection, job) || (by_id && job != by_id) ||
            (selection_names_processes(selection) && !has_samples(survey, job)) ||
            (!selection->job && (!job->started_ns || request_text_has_from(job->request))))
            continue;
        if (selection->job)
            survey->chosen.count = 0;
        *ARRAY_PUSH(&survey->chosen) = job;
    }
}

static struct error *nothing_chosen(struct archives *archives, const struct survey *survey)
{
    struct catalog *catalog = survey->catalog;
    struct window window = survey->selection->window;
    if (window.start_ns || window.end_ns != UINT64_MAX)
        TRY(job_search_list(archives, WINDOW_OPEN, catalog));
    TRY(archives_check_problems(archives));
    if (!catalog->jobs.count)
        return error_new(ERROR_NOT_FOUND, "no job ran while the archive was written");
    const char *word = survey->selection->job;
    bool known = !word;
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    ARRAY_EACH (job, &catalog->jobs) {
        first_ns = MIN(first_ns, (*job)->started_ns ? (*job)->started_ns : (*job)->ended_ns);
        last_ns = MAX(last_ns, (*job)->ended_ns);
        known = known || job_answers_to(*job, word);
    }
    if (!known)
        return job_not_found(word);
    return error_new(
        ERROR_NOT_FOUND,
        "no samples match: 'pmflamegraph jobs -a' lists the jobs that ran from %s to %s",
        pcp_zoned_time(first_ns).text, pcp_zoned_time(last_ns).text);
}

static int by_start(const void *left, const void *right)
{
    const struct listed_job *a = *(const struct listed_job *const *)left,
                            *b = *(const struct listed_job *const *)right;
    return a->started_ns != b->started_ns ? (a->started_ns < b->started_ns ? -1 : 1)
                                          : strcmp(a->id, b->id);
}

/* The counter of a job of kind=event, or NULL. The caller frees it. */
static char *event_of(const struct listed_job *job)
{
    AUTO(request_free) struct request *request = request_new();
    error_free(request_parse(request, job->request));
    return take(&request->event);
}

static struct error *check_same_event(const struct listed_job *before, const struct listed_job *job)
{
    AUTO(free) char *earlier = event_of(before), *later = event_of(job);
    if (!earlier || !later || text_equal(earlier, later))
        return NULL;
    return error_new(ERROR_USAGE,
                     "jobs %s (event=%s) and %s (event=%s) count different things and cannot be "
                     "added up: choose with name= or --job",
                     before->id, earlier, job->id, later);
}

/* Jobs that overlap may have sampled the same moments, which a sum would count twice. With them in
 * order of their starts, and none overlapping so far, only the one before can overlap the next. */
static struct error *check_addable(const struct survey *survey)
{
    const struct listed_job *before = NULL;
    ARRAY_EACH (each, &survey->chosen) {
        const struct listed_job *job = *each;
        if (!has_samples(survey, job))
            continue;
        if (before && !text_equal(before->kind, job->kind))
            return error_new(ERROR_USAGE,
                             "jobs %s (kind=%s) and %s (kind=%s) measure different things and "
                             "cannot be added up: choose with kind= or --job",
                             before->id, before->kind, job->id, job->kind);
        if (before)
            TRY(check_same_event(before, job));
        if (before && job->started_ns < before->ended_ns)
            return error_new(ERROR_USAGE,
                             "jobs %s, of %s, and %s, of %s, overlap in time and cannot be added "
                             "up: choose with --job, name=, pid=, -S or -T",
                             before->id, before->target, job->id, job->target);
        before = job;
    }
    return NULL;
}

struct error *job_search_replay(struct archives *archives, struct selection selection,
                                const struct filter *filter, struct profile **profile)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(survey_release) struct survey survey = { .selection = &selection, .catalog = &catalog };
    TRY(archives_read(archives, selection.window, (struct event_visitor){ visit, &survey }));
    catalog_sort(&catalog);
    choose(&survey);
    if (!survey.chosen.count)
        return nothing_chosen(archives, &survey);
    if (!survey.chosen.items[0]->started_ns)
        return job_no_profile(survey.chosen.items[0]);
    if (request_text_has_from(survey.chosen.items[0]->request))
        return error_new(ERROR_USAGE,
                         "job %s (%s) has no stacks of its own: replay the job that it was taken "
                         "from, with -S and -T",
                         survey.chosen.items[0]->id, survey.chosen.items[0]->request);
    qsort(survey.chosen.items, survey.chosen.count, sizeof(struct listed_job *), by_start);
    TRY(check_addable(&survey));

    window_narrow(&selection.window, filter, survey.chosen.items[0]->started_ns);
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    ARRAY_EACH (job, &survey.chosen)
        playback_want(playback, *job);
    TRY(archives_read(archives, selection.window, playback_visitor(playback)));
    *profile = playback_take(playback);
    ARRAY_EACH (problem, &archives->problems)
        profile_note(*profile, *problem);
    if (survey.missed && !selection.job)
        profile_notef(*profile,
                      "pmlogger fell behind and missed %" PRIu64
                      " records: whole jobs may be missing.",
                      survey.missed);
    return NULL;
}
