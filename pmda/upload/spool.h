/* The jobs that are stored here and not yet in the bucket: whose turn it is, when to try again, and
 * what callers are told meanwhile. With a directory for a store, the site has no spool and jobs
 * have no upload; every function here accepts NULL for either. */
#pragma once

#include "config/config.h"
#include "events/event_log.h"
#include "loop/log.h"
#include "loop/wakeup.h"
#include "store/upload_marker.h"

struct spool;

/* A job's way to the bucket, also once it has arrived. */
struct upload;

/* Completes the site's S3 settings. It needs no monitor yet. */
struct error *spool_open(struct config *config, struct event_log *job_records, struct spool **out);

/* The file that the monitor is to read as CONFIGURED_*, or NULL. */
const char *spool_configured_path(const struct spool *spool, unsigned which);

/* After all uploads. What is left is taken up by the next agent. */
void spool_free(struct spool *spool);

/* For a job that has just been stored, or was found in the store with that marker, which is taken
 * over. NULL if it is not meant for a bucket. The summary must stay where it is until
 * upload_free(). */
struct upload *spool_add(struct spool *spool, struct summary *job, struct upload_marker *found);

/* Is busy once the spool is full, since nothing in it may be pruned. */
struct error *spool_check_room(const struct spool *spool, const struct rights *rights);

/* Does what is due. Returns whether a job has left the spool. */
bool spool_tend(struct spool *spool, uint64_t now_ns, struct wakeup *wakeup);

struct spool_counts {
    uint64_t jobs, bytes, age_ns; /* in it now, and the age of the oldest */
    uint64_t uploaded, failures;  /* since the start */
};

struct spool_counts spool_count(const struct spool *spool);

/* Where objects go; NULL without a spool. */
const char *spool_bucket_url(const struct spool *spool);

/* What stands in the way of uploads, or NULL. The caller frees it. */
char *spool_problem(struct spool *spool);

void upload_free(struct upload *upload);

/* Whether the only copy is the local one. */
bool upload_is_pending(const struct upload *upload);

/* job.state, for a job that may have an upload. */
const char *upload_job_state(const struct upload *upload, const struct summary *job);

/* job.error, job.upload and job.url. Each is NULL for nothing, or for the caller to free. */
char *upload_job_error(const struct upload *upload, const struct summary *job);
char *upload_status(const struct upload *upload);
char *upload_url(const struct upload *upload, bool may_presign);
