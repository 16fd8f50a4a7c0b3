#include "upload/spool.h"

#include "base/clock.h"
#include "base/text.h"
#include "events/event_records.h"
#include "loop/task.h"
#include "metrics/metrics.h"
#include "s3/key.h"
#include "store/upload_marker.h"
#include "upload/configured_file.h"
#include "upload/credential_source.h"
#include "upload/uploader_process.h"

#include <inttypes.h>
#include <sys/param.h>
#include <syslog.h>

#define FIRST_BACKOFF_NS NS_PER_SECOND
#define LONGEST_RENEWAL_NS (3600 * NS_PER_SECOND)

enum {
    MAX_SPOOLED_JOBS = 10000,
    LAST_MARKING_MS = 250,
};

struct upload {
    struct spool *spool;
    struct summary *job;
    struct upload_marker marker;
    bool pending;
    bool urgent; /* a caller waits for its first attempt, so that heeds no backoff */
    unsigned attempts;
    uint64_t added_ns, tried_ns;
    struct error *failure; /* of its latest attempt */
};

struct spool {
    struct config *config;
    struct event_log *job_records;
    const struct s3_settings *settings;
    struct credential_source *credential_source;
    char *bucket_url;
    ARRAY(struct upload *) pending; /* oldest first */

    struct uploader_process *attempt; /* or NULL */
    struct task *marking;             /* of the subject, once it has arrived; or NULL */
    struct upload *subject;           /* of the attempt; NULL if that only renews credentials */
    struct error *failure;            /* of the latest attempt */
    uint64_t backoff_ns, retry_at_ns, renew_at_ns;
    uint64_t uploaded, failures;
};

/* A role's credentials have to be kept fresh between uploads only in order to presign. */
static bool renews(const struct spool *spool)
{
    return credential_source_is_remote(spool->credential_source) && spool->settings->presign_ns;
}

struct error *spool_open(struct config *config, struct event_log *job_records, struct spool **out)
{
    struct s3_settings *settings = &config->s3;
    TRY(s3_settings_complete(settings));
    struct spool *spool = *out = xmalloc(sizeof(*spool));
    *spool = (struct spool){
        .config = config,
        .job_records = job_records,
        .settings = settings,
        .credential_source = credential_source_new(settings, config->agent.user),
        .bucket_url = s3_bucket_url(settings),
    };
    spool->renew_at_ns = settings->presign_ns ? 0 : NEVER;
    return NULL;
}

const char *spool_configured_path(const struct spool *spool, unsigned which)
{
    if (!spool)
        return NULL;
    return which == CONFIGURED_AUTHORITIES ? spool->settings->ca_file
           : which == CONFIGURED_PROXY_LOGIN
               ? spool->settings->proxy_login_file
               : credential_source_path(spool->credential_source, which);
}

/* Writing a job's marker. */
struct marking {
    const struct store *store;
    char id[JOB_ID_BYTES];
    struct upload_marker marker;
    uint64_t stored_bytes;
};

static void marking_free(struct marking *marking)
{
    if (marking)
        upload_marker_release(&marking->marker);
    free(marking);
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    uploader_process_free(spool->attempt);
    credential_source_free(spool->credential_source);
    error_free(spool->failure);
    free(spool->pending.items);
    if (spool->marking)
        task_await(spool->marking, LAST_MARKING_MS);
    marking_free(task_end(spool->marking));
    free(spool->bucket_url);
    free(spool);
}

struct upload *spool_add(struct spool *spool, struct summary *job, struct upload_marker *found)
{
    if (!spool || !job->svg_bytes)
        return NULL;
    struct upload_marker marker = found ? *found : (struct upload_marker){ 0 };
    if (found)
        *found = (struct upload_marker){ 0 };
    struct upload *upload = xmalloc(sizeof(*upload));
    *upload = (struct upload){ spool,
                               job,
                               marker,
                               .pending = !marker.key,
                               .urgent = !found,
                               .added_ns = clock_monotonic_ns() };
    if (upload->pending)
        *ARRAY_PUSH(&spool->pending) = upload;
    return upload;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    upload_marker_release(&upload->marker);
    error_free(upload->failure);
    free(upload);
}

struct spool_counts spool_count(const struct spool *spool)
{
    if (!spool)
        return (struct spool_counts){ 0 };
    struct spool_counts counts = { spool->pending.count, .uploaded = spool->uploaded,
                                   .failures = spool->failures };
    uint64_t wall_ns = clock_wall_ns();
    ARRAY_EACH (upload, &spool->pending) {
        counts.bytes += (*upload)->job->stored_bytes;
        counts.age_ns = MAX(counts.age_ns, wall_ns - MIN(wall_ns, (*upload)->job->ended_ns));
    }
    return counts;
}

static bool fills(const struct spool *spool, struct spool_counts counts, uint64_t ppm)
{
    return counts.bytes >= spool->settings->max_spool_bytes / 1e6 * ppm ||
           counts.jobs >= MAX_SPOOLED_JOBS / 1e6 * ppm;
}

struct error *spool_check_room(const struct spool *spool, const struct rights *rights)
{
    if (!spool)
        return NULL;
    struct spool_counts counts = spool_count(spool), own = { 0 };
    ARRAY_EACH (upload, &spool->pending) {
        const struct summary *job = (*upload)->job;
        bool is_own = text_equal(job->owner ?: "", rights_owner(rights));
        own.jobs += is_own;
        own.bytes += is_own ? job->stored_bytes : 0;
    }
    const uint64_t all_ppm = 1000000, share_ppm = spool->config->jobs.owner_ppm;
    if (rights->administrator ? !fills(spool, own, all_ppm)
                              : !fills(spool, counts, all_ppm) && !fills(spool, own, share_ppm))
        return NULL;
    return error_new(ERROR_BUSY,
                     "the spool is full: %" PRIu64 " bytes wait to be uploaded, %" PRIu64
                     " of them yours; see "
                     "flamegraph.agent.upload_error, or raise max_spool in flamegraph.conf",
                     counts.bytes, own.bytes);
}

const char *spool_bucket_url(const struct spool *spool)
{
    return spool ? spool->bucket_url : NULL;
}

char *spool_problem(struct spool *spool)
{
    if (!spool)
        return NULL;
    AUTO(error_free) struct error *unusable = credential_source_refresh(spool->credential_source);
    const struct error *problem = unusable ?: spool->failure;
    return problem ? xstrdup(problem->message) : NULL;
}

static char *key_of(const struct spool *spool, const struct summary *job, const char *suffix)
{
    struct buffer key = { 0 };
    s3_key_add(&key, spool->settings->key, job);
    buffer_add_text(&key, suffix);
    return buffer_take_text(&key);
}

static struct error *about_setting(struct error *err, const char *setting)
{
    if (!err)
        return NULL;
    err->kind = err->kind == ERROR_BUSY ? UPLOAD_DELAYED : UPLOAD_REFUSED;
    return error_prefix(err, "check %s under [s3]", setting);
}

static struct error *start_attempt(struct spool *spool)
{
    const struct s3_settings *settings = spool->settings;
    const struct config *config = spool->config;
    const struct summary *job = spool->subject ? spool->subject->job : NULL;
    AUTO(free) char *key = job ? key_of(spool, job, "") : NULL;
    AUTO(free) char *url = job ? xasprintf("%s%s", spool->bucket_url, key) : NULL;
    char proxy_login[1024] = "";
    struct upload_attempt upload_attempt = {
        .job = job ? job->id : NULL,
        .url = url,
        .region = settings->region,
        .ca_file = settings->ca_file,
        .proxy = settings->proxy,
        .no_proxy = settings->no_proxy,
        .proxy_login = proxy_login,
        .timeout_ns = settings->timeout_ns,
    };
    /* After a failure, since the session may have been revoked. */
    TRY(credential_source_prepare(spool->credential_source, !job || spool->failure,
                                  &upload_attempt));
    AUTO(close) int authorities = -1;
    if (settings->ca_file)
        TRY(about_setting(
            configured_file_read(CONFIGURED_AUTHORITIES, settings->ca_file, &authorities),
            "ca_file"));
    if (settings->proxy_login_file)
        TRY(about_setting(configured_file_line(CONFIGURED_PROXY_LOGIN, settings->proxy_login_file,
                                               proxy_login, sizeof(proxy_login)),
                          "proxy_login_file"));
    struct error *err = uploader_process_start(&config->store, authorities, &upload_attempt,
                                               job ? job->stored_bytes : 0, &spool->attempt);
    if (err)
        err->kind = UPLOAD_DELAYED;
    return err;
}

static void leave(struct spool *spool, struct upload *upload)
{
    size_t kept = 0;
    ARRAY_EACH (other, &spool->pending)
        if (*other != upload)
            spool->pending.items[kept++] = *other;
    spool->pending.count = kept;
    upload->pending = false;
}

static void write_marker(void *data)
{
    struct marking *marking = data;
    AUTO(error_free)
    struct error *err = store_write_marker(marking->store, marking->id, &marking->marker);
    if (err)
        log_line(LOG_WARNING, "job %s may be uploaded again after a restart: %s", marking->id,
                 err->message);
    marking->stored_bytes = store_measure(marking->store, marking->id);
}

/* The job stays pending meanwhile, so that it is not pruned. */
static void start_marking(struct spool *spool, struct upload *upload)
{
    struct marking *marking = xmalloc(sizeof(*marking));
    *marking =
        (struct marking){ &spool->config->store,
                          .marker = { xstrdup(spool->bucket_url), xstrdup(spool->settings->region),
                                      key_of(spool, upload->job, store_suffix(STORE_SVG)) } };
    memcpy(marking->id, upload->job->id, JOB_ID_BYTES);
    spool->subject = upload;
    spool->marking = task_start(write_marker, marking);
}

static void arrive(struct spool *spool)
{
    AUTO(free) struct marking *marking = task_end(take(&spool->marking));
    struct upload *upload = take(&spool->subject);
    struct summary *job = upload->job;
    leave(spool, upload);
    spool->uploaded++;
    upload->marker = marking->marker;
    job->stored_bytes = marking->stored_bytes;
    AUTO(free) char *url = upload_url(upload, false);
    event_records_upload(spool->job_records, job, url);
    log_line(LOG_INFO, "job %s is uploaded: %s", job->id, url);
}

/* By between a half and all of a pause that doubles, so that a fleet does not come back at once. */
static void back_off(struct spool *spool, uint64_t now_ns)
{
    spool->backoff_ns =
        MIN(MAX(2 * spool->backoff_ns, FIRST_BACKOFF_NS), spool->settings->max_backoff_ns);
    uint64_t chance = clock_wall_ns() * 0x9e3779b97f4a7c15 >> 16;
    spool->retry_at_ns = now_ns + spool->backoff_ns - chance % (spool->backoff_ns / 2);
}

/* Halfway to their end, so that a URL that is signed with them has time to be used. */
static void plan_renewal(struct spool *spool, uint64_t now_ns)
{
    uint64_t expires_ns = credential_source_expiry_ns(spool->credential_source);
    uint64_t left_ns = expires_ns - MIN(expires_ns, clock_wall_ns());
    if (renews(spool))
        spool->renew_at_ns = now_ns + MIN(MAX(left_ns / 2, FIRST_BACKOFF_NS), LONGEST_RENEWAL_NS);
}

/* Takes `failure` over. */
static void conclude(struct spool *spool, struct error *failure, uint64_t now_ns)
{
    struct upload *upload = take(&spool->subject);
    AUTO(error_free) struct error *before = take(&spool->failure);
    plan_renewal(spool, now_ns);
    if (upload) {
        upload->attempts++;
        upload->tried_ns = now_ns;
        upload->urgent = false;
        error_free(take(&upload->failure));
    }
    if (!failure) {
        spool->backoff_ns = spool->retry_at_ns = 0;
        if (upload)
            start_marking(spool, upload);
        return;
    }

    spool->failures++;
    if (upload)
        upload->failure = error_prefix(error_new(failure->kind, "%s", failure->message),
                                       "cannot upload to %s", spool->bucket_url);
    if (upload && failure->kind == UPLOAD_POINTLESS) {
        log_line(LOG_WARNING, "job %s: %s", upload->job->id, upload->failure->message);
        leave(spool, upload);
        error_free(failure);
        spool->failure = take(&before);
        return;
    }
    /* A long outage is not to fill the log. */
    if (!before || before->kind != failure->kind ||
        spool->backoff_ns < spool->settings->max_backoff_ns)
        log_line(LOG_WARNING, "%s", (upload ? upload->failure : failure)->message);
    spool->failure = failure;
    back_off(spool, now_ns);
}

/* The urgent ones; then each in turn, so that one that is always refused holds up no other. */
static struct upload *next_in_line(const struct spool *spool)
{
    struct upload *next = NULL;
    ARRAY_EACH (upload, &spool->pending) {
        if ((*upload)->urgent)
            return *upload;
        if (!next || (*upload)->tried_ns < next->tried_ns)
            next = *upload;
    }
    return next;
}

/* Only the files say whether the credentials are a role's. */
static bool needs_renewal(struct spool *spool, uint64_t now_ns)
{
    AUTO(error_free) struct error *err = credential_source_refresh(spool->credential_source);
    spool->renew_at_ns = err ? now_ns + spool->settings->max_backoff_ns : NEVER;
    return renews(spool);
}

static void start_what_is_due(struct spool *spool, uint64_t now_ns, struct wakeup *wakeup)
{
    struct upload *next = next_in_line(spool);
    uint64_t due_ns = !next          ? MAX(spool->renew_at_ns, spool->retry_at_ns)
                      : next->urgent ? 0
                                     : spool->retry_at_ns;
    /* Either way there is another turn: to watch the attempt, or to start the next. */
    wakeup_at(wakeup, due_ns);
    if (now_ns < due_ns || (!next && !needs_renewal(spool, now_ns)))
        return;
    spool->subject = next;
    struct error *err = start_attempt(spool);
    if (err)
        conclude(spool, err, now_ns);
}

bool spool_tend(struct spool *spool, uint64_t now_ns, struct wakeup *wakeup)
{
    if (!spool)
        return false;
    size_t before = spool->pending.count;
    if (spool->attempt && uploader_process_is_over(spool->attempt, now_ns, wakeup)) {
        struct s3_credentials fetched = { 0 };
        struct error *failure = uploader_process_outcome(spool->attempt, &fetched);
        credential_source_accept(spool->credential_source, &fetched);
        conclude(spool, failure, now_ns);
        uploader_process_free(take(&spool->attempt));
    }
    if (spool->marking && task_is_done(spool->marking, wakeup))
        arrive(spool);
    if (!spool->attempt && !spool->marking)
        start_what_is_due(spool, now_ns, wakeup);
    return spool->pending.count < before;
}

bool upload_is_pending(const struct upload *upload)
{
    return upload && upload->pending;
}

/* Its own failure, or else that which keeps it from being tried. */
static const struct error *obstacle_of(const struct upload *upload)
{
    return upload->failure ?: upload->pending ? upload->spool->failure : NULL;
}

/* A caller is to get an answer: at once if waiting cannot help, and otherwise in the end. */
static bool has_failed(const struct upload *upload)
{
    if (!upload || !obstacle_of(upload))
        return false;
    bool lasting = upload->failure && (upload->failure->kind == UPLOAD_REFUSED || !upload->pending);
    return lasting || clock_monotonic_ns() - upload->added_ns >= upload->spool->settings->wait_ns;
}

const char *upload_job_state(const struct upload *upload, const struct summary *job)
{
    if (has_failed(upload))
        return job_state_name(JOB_FAILED);
    return upload_is_pending(upload) ? JOB_STATE_UPLOADING : job_state_name(job->state);
}

char *upload_job_error(const struct upload *upload, const struct summary *job)
{
    if (!has_failed(upload))
        return job->error ? xstrdup(job->error) : NULL;
    return xasprintf(
        "%s%s%s%s", job->error ?: "", job->error ? "; also, " : "", obstacle_of(upload)->message,
        upload->pending ? "; the profile is kept, and will be uploaded when it can be" : "");
}

char *upload_status(const struct upload *upload)
{
    if (!upload_is_pending(upload))
        return NULL;
    const struct spool *spool = upload->spool;
    const struct error *obstacle = obstacle_of(upload);
    struct buffer text = { 0 };
    uint64_t now_ns = clock_monotonic_ns();
    if (spool->subject == upload && spool->marking)
        buffer_add_text(&text, "it has arrived, and the spool is being told");
    else if (spool->subject == upload)
        buffer_printf(&text, "attempt %u is under way", upload->attempts + 1);
    else if (spool->attempt || spool->retry_at_ns <= now_ns)
        buffer_add_text(&text, "waiting for its turn");
    else
        buffer_printf(&text, "uploads resume in %llu s",
                      (spool->retry_at_ns - now_ns + NS_PER_SECOND - 1) / NS_PER_SECOND);
    if (obstacle)
        buffer_printf(&text, UPLOAD_REASON_MARK "%s", obstacle->message);
    return buffer_take_text(&text);
}

char *upload_url(const struct upload *upload, bool may_presign)
{
    if (!upload || !upload->marker.key)
        return NULL;
    const struct spool *spool = upload->spool;
    const struct upload_marker *marker = &upload->marker;
    const char *base = spool->config->store.base_url ?: marker->bucket_url;
    AUTO(free)
    char *url = xasprintf("%s%s%s", base, text_ends_with(base, "/") ? "" : "/", marker->key);
    char *presigned = may_presign && spool->settings->presign_ns
                          ? credential_source_presign(spool->credential_source, url, marker->region)
                          : NULL;
    return presigned ?: take(&url);
}
