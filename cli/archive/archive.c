#include "archive/archive.h"

#include "archive/unpacked_part.h"
#include "archive/volume.h"
#include "common/command.h"
#include "pcp/pcp_options.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <signal.h>
#include <sys/param.h>

/* A reading ends with the first fetch past its reach, which an unpacked part should so hold too. */
#define NEXT_FETCH_NS (120 * NS_PER_SECOND)
/* The unpacked part that shows an archive's end serves for a window of its last minutes too. */
#define TAIL_NS (900 * NS_PER_SECOND)

enum {
    /* An archive with fewer is small, and its gaps say little of how long its tail may be. */
    MIN_ENTRIES_TO_GUESS_END = 8,
    MAX_CHECKED_VOLUMES = 10000,
};

static const enum metric_id event_metrics[] = { METRIC_EVENT_JOBS, METRIC_EVENT_SAMPLES,
                                                METRIC_EVENT_BLOCKS };

/* Sets the PMIDs of the event metrics that the current context has, and returns their number. */
static int find_event_metrics(pmID pmids[COUNT_OF(event_metrics)])
{
    int found = 0;
    for (size_t i = 0; i < COUNT_OF(event_metrics); i++) {
        const char *name = metrics[event_metrics[i]].name;
        found += pmLookupName(1, &name, &pmids[found]) == 1;
    }
    return found;
}

/* The latest context, with what has been unpacked for it. A forked child opens its own. */
static struct {
    char *name;
    struct unpacked_part part;
    pid_t opener;
    bool is_whole;
} kept;

static bool reuse_kept(const char *name, uint64_t from_ns, uint64_t until_ns)
{
    return kept.opener == getpid() && text_equal(kept.name, name) && kept.part.from_ns <= from_ns &&
           until_ns <= kept.part.until_ns && pmUseContext(kept.part.context) >= 0;
}

static void keep(const char *name, struct unpacked_part part, bool is_whole)
{
    if (kept.opener == getpid())
        pmDestroyContext(kept.part.context);
    string_replace(&kept.name, name);
    kept.part = part;
    kept.opener = getpid();
    kept.is_whole = is_whole;
}

/* An older libpcp passes over zstd volumes as if they were not there. */
static struct error *check_compressors(const struct archive *archive)
{
    if (strstr(pmGetAPIConfig("compress_suffixes") ?: "", ".zst"))
        return NULL;
    const struct index *index = &archive->index;
    uint32_t last =
        index->entries.count ? index->entries.items[index->entries.count - 1].volume : 0;
    for (uint32_t volume = 0; volume <= MIN(last, MAX_CHECKED_VOLUMES); volume++) {
        AUTO(free) char *path = volume_find(archive->name, volume);
        if (path && text_ends_with(path, ".zst"))
            return error_new(ERROR_MALFORMED,
                             "this PCP cannot read %s, and it is too long or damaged to read in "
                             "part: unpack it with 'zstd -d', or choose a shorter time",
                             path);
    }
    return NULL;
}

static struct error *use_whole(const struct archive *archive)
{
    const char *name = archive->name;
    TRY(check_compressors(archive));
    if (kept.is_whole && reuse_kept(name, 0, UINT64_MAX))
        return NULL;
    int context = pmNewContext(PM_CONTEXT_ARCHIVE, name);
    if (context >= 0) {
        keep(name, (struct unpacked_part){ context, 0, UINT64_MAX }, true);
        return NULL;
    }
    struct error *err = pcp_error(context, "cannot open the archive %s", name);
    if (err->kind != ERROR_DENIED)
        err->kind = ERROR_MALFORMED;
    return err;
}

struct error *archive_use(const struct archive *archive, uint64_t from_ns, uint64_t until_ns)
{
    if (reuse_kept(archive->name, from_ns, until_ns))
        return NULL;
    struct unpacked_part part;
    if (!archive->index.entries.count ||
        !unpacked_part_open(archive->name, &archive->index, from_ns, until_ns, &part))
        return use_whole(archive);
    keep(archive->name, part, false);
    return NULL;
}

/* Frees `failure`, which is that of opening the context to be asked. */
static bool find_end(struct error *failure, uint64_t *end_ns)
{
    AUTO(error_free) struct error *err = failure;
    struct timeval end;
    if (err || pmGetArchiveEnd(&end) < 0)
        return false;
    *end_ns = clock_timeval_ns(end);
    return true;
}

static void read_end(struct archive *archive)
{
    uint64_t tail_ns = archive->end_ns - MIN(archive->end_ns, TAIL_NS);
    /* Only with the index does libpcp find its way past a last record that is cut short. */
    if (!find_end(archive_use(archive, tail_ns, UINT64_MAX), &archive->end_ns) && !kept.is_whole)
        find_end(use_whole(archive), &archive->end_ns);
    archive->end_doubt_ns = 0;
}

void archive_settle_end(struct archive *archive)
{
    if (archive->end_doubt_ns)
        read_end(archive);
}

/* An index gets an entry for every so many bytes, so what follows its last is less than a gap. */
static void guess_end(struct archive *archive)
{
    const struct index *index = &archive->index;
    if (!index->entries.count)
        return;
    const struct index_entry *last = &index->entries.items[index->entries.count - 1];
    archive->end_ns = MAX(last->time_ns, archive->start_ns);
    if (index->entries.count >= MIN_ENTRIES_TO_GUESS_END &&
        volume_is_packed(archive->name, last->volume))
        archive->end_doubt_ns = 2 * index_longest_gap_ns(index);
}

DEFINE_AUTO_VALUE(archive_release, struct archive)

struct error *archive_open(const char *name, struct archive *out)
{
    AUTO(archive_release) struct archive archive = { .name = xstrdup(name) };
    unpacked_part_read_index(name, &archive.index);
    TRY(archive_use(&archive, 0, 0));
    pmLogLabel label;
    int status = pmGetArchiveLabel(&label);
    if (status < 0)
        return pcp_error(status, "cannot read the label of the archive %s", name);
    pmID pmids[COUNT_OF(event_metrics)];
    archive.host = xstrndup(label.ll_hostname, sizeof(label.ll_hostname));
    archive.start_ns = archive.end_ns = clock_timeval_ns(label.ll_start);
    archive.has_records = find_event_metrics(pmids) > 0;
    guess_end(&archive);
    if (!archive.end_doubt_ns)
        read_end(&archive);
    *out = archive;
    archive = (struct archive){ 0 };
    return NULL;
}

void archive_release(struct archive *archive)
{
    free(archive->name);
    free(archive->host);
    index_release(&archive->index);
}

static struct buffer last_words;

static void say_last_words(int signal)
{
    (void)signal;
    file_write_all(STDERR_FILENO, last_words.data, last_words.size);
    _exit(EXIT_USAGE);
}

/* libpcp trusts the lengths inside an event array, and so faults on some damaged ones. There is no
 * going on from that, but the user can be told which archive to leave out. */
static int fetch_guarded(const char *name, int count, pmID *pmids, pmResult **result)
{
    last_words.size = 0;
    buffer_add_text(&last_words, "pmflamegraph: the archive ");
    text_add_printable(&last_words, name);
    buffer_add_text(&last_words, " is too damaged for libpcp to read: leave it out\n");
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = say_last_words }, &before);
    int status = pmFetch(count, pmids, result);
    sigaction(SIGSEGV, &before, NULL);
    return status;
}

/* Keeps a bit for each metric whose latest reply began before `until_ns`. */
static void note_backlog(const pmResult *result, uint64_t until_ns, unsigned *backlog)
{
    for (int i = 0; i < result->numpmid; i++) {
        const pmValueSet *set = result->vset[i];
        if (set->numval <= 0 || set->valfmt == PM_VAL_INSITU)
            continue;
        const pmEventArray *array = (const pmEventArray *)set->vlist[0].value.pval;
        const pmEventRecord *first = array->ea_record;
        bool behind = array->ea_len >= offsetof(pmEventArray, ea_record[0].er_param) &&
                      (first->er_flags & PM_EVENT_FLAG_MISSED ||
                       (uint32_t)first->er_timestamp.tv_sec * NS_PER_SECOND < until_ns);
        *backlog = (*backlog & ~(1U << i)) | (unsigned)behind << i;
    }
}

struct reading {
    const char *name;
    struct archive_reach reach; /* its start moves on with each fetch */
    struct event_visitor visitor;
    unsigned backlog;
    int status; /* libpcp's, if it gave out before the reach did; else 0 */
};

static struct error *read_context(struct reading *reading)
{
    pmID pmids[COUNT_OF(event_metrics)];
    int count = find_event_metrics(pmids);
    struct archive_reach *reach = &reading->reach;
    /* Forwards, as logged: interpolation would repeat some records and drop others. */
    struct timeval from = clock_timeval(reach->from_ns);
    reading->status = pmSetMode(PM_MODE_FORW, &from, 0);
    uint64_t records = 0;
    for (pmResult *result;
         reading->status >= 0 &&
         (reading->status = fetch_guarded(reading->name, count, pmids, &result)) >= 0;) {
        struct error *err = event_visit_result(result, reading->visitor, &records);
        reach->from_ns = clock_timeval_ns(result->timestamp);
        /* A pmlogger that was away brings old records after a mark, which has no metrics. */
        bool past = result->numpmid && reach->from_ns > reach->until_ns;
        note_backlog(result, reach->records_until_ns, &reading->backlog);
        pmFreeResult(result);
        if (err)
            return error_prefix(err, "%s", reading->name);
        if (past && !reading->backlog)
            break;
    }
    reading->status = MIN(reading->status, 0);
    return NULL;
}

struct error *archive_read(const struct archive *archive, struct archive_reach reach,
                           struct event_visitor visitor, struct error **damage)
{
    if (archive->wanted_until_ns) {
        reach.from_ns = MAX(reach.from_ns, archive->wanted_from_ns);
        reach.until_ns = MIN(reach.until_ns, archive->wanted_until_ns);
        reach.records_until_ns = MIN(reach.records_until_ns, archive->wanted_until_ns);
    }
    struct reading reading = { archive->name, reach, .visitor = visitor };
    *damage =
        archive_use(archive, reach.from_ns, MAX(reach.until_ns, archive->start_ns) + NEXT_FETCH_NS);
    if (*damage)
        return (*damage)->kind == ERROR_MALFORMED ? NULL : take(damage);
    TRY(read_context(&reading));
    bool is_at_end = reading.status == PM_ERR_EOL && kept.part.until_ns == UINT64_MAX;
    if (reading.status && !is_at_end && !kept.is_whole) {
        /* The unpacked part's last fetch comes again, which does no harm. */
        *damage = use_whole(archive);
        if (*damage)
            return NULL;
        TRY(read_context(&reading));
    }
    if (reading.status && reading.status != PM_ERR_EOL)
        *damage = pcp_error(reading.status, "cannot read the archive %s to its end", archive->name);
    return NULL;
}
