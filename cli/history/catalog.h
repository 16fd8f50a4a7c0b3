/* A list of jobs, as the agent reports them or as their event records tell. */
#pragma once

#include "history/seen_blocks.h"
#include "history/sequences.h"
#include "pcp/event.h"

#include "base/map.h"
#include "base/names.h"
#include "model/quality.h"

/* The state of a job whose end is not among the records. */
#define JOB_UNFINISHED "unfinished"

/* Strings belong to the catalog, and are "" when unknown; times and numbers are 0 then. */
struct listed_job {
    const char *id, *name, *kind, *state, *request, *target, *host, *title, *owner;
    const char *error, *url, *upload, *notes, *plan;
    uint64_t started_ns, ended_ns, progress;
    struct quality quality;

    /* From event records only. Until `has_end`, times and samples are those seen so far. */
    bool has_start, has_end;
    uint64_t scale, records, samples_seen;
    struct sequences seen;
    struct seen_blocks blocks;
    uint64_t readable_samples; /* of `samples_seen`, those that were in no block */
    uint64_t repeated_entries; /* how many at the start of the latest block had come before */
    bool takes_detail; /* the latest record's detail stands for it and for those that follow */
};

/* All zeros is empty. Jobs never move. */
struct catalog {
    ARRAY(struct listed_job *) jobs;
    struct names *strings;
    struct map job_of_id;
};

void catalog_release(struct catalog *catalog);
DEFINE_AUTO_VALUE(catalog_release, struct catalog)

/* A copy that lasts as long as the catalog. */
const char *catalog_keep(struct catalog *catalog, const char *text);

/* Finds or adds the job. */
struct listed_job *catalog_job(struct catalog *catalog, const char *id);

/* NULL if it has none of that id. */
struct listed_job *catalog_lookup(const struct catalog *catalog, const char *id);

/* Takes in what the record says of its job, and returns that job; or NULL if the record is a
 * repeat of a sample or a block, or of no job. */
struct listed_job *catalog_add_event(struct catalog *catalog, const struct event *event);

/* Oldest first. */
void catalog_sort(struct catalog *catalog);

bool job_has_failed(const struct listed_job *job);

/* Why it failed, or NULL if it has not. */
struct error *job_failure(const struct listed_job *job);

/* Whether it is done or has failed. */
bool job_is_over(const struct listed_job *job);

/* Whether its profile is complete, and on its way to a bucket. */
bool job_is_uploading(const struct listed_job *job);

/* Whether the agent has files for graph.* to give. */
bool job_is_stored(const struct listed_job *job);

/* Says why there is nothing to show of a job that never began sampling. */
__attribute__((returns_nonnull)) struct error *job_no_profile(const struct listed_job *job);

/* Whether `word` is the job's id or name, or "latest". Of several that answer, the last is meant,
 * but an id comes before a name. */
bool job_answers_to(const struct listed_job *job, const char *word);

__attribute__((returns_nonnull)) struct error *job_not_found(const char *word);
