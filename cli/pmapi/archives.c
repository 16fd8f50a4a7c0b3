#include "pmapi/archives.h"

#include "command.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "metrics/records.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

static const enum metric_id event_metrics[] = { METRIC_EVENT_JOBS, METRIC_EVENT_SAMPLES,
                                                METRIC_EVENT_BLOCKS };

enum {
    /* How long after a record a pmlogger that was away may still have fetched it. */
    LONGEST_BACKLOG_HOURS = 6
};

/* If `path` is named like a file of an archive, cuts it to the archive's name and returns true. */
static bool cut_to_base_name(char *path, bool metadata_only)
{
    static const char *const compressed[] = { ".xz", ".zst",  ".gz", ".bz2",
                                              ".bz", ".lzma", ".Z",  ".z" };
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(compressed); i++)
        if (text_ends_with(path, compressed[i]))
            length -= strlen(compressed[i]);
    char *dot = memrchr(path, '.', length);
    if (!dot)
        return false;
    AUTO(free) char *part = xstrndup(dot + 1, path + length - dot - 1);
    uint64_t volume;
    if (!text_equal(part, "meta") &&
        (metadata_only || !(text_equal(part, "index") || text_to_u64(part, &volume))))
        return false;
    *dot = '\0';
    return true;
}

static void add_problem(struct archives *archives, struct error *err)
{
    bool known = false;
    ARRAY_EACH (problem, &archives->problems)
        known |= text_equal(*problem, err->message);
    if (!known)
        *ARRAY_PUSH(&archives->problems) = take(&err->message);
    error_free(err);
}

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

/* Makes it the current context. The latest one is kept, with what libpcp has unpacked of it: in a
 * compressed volume each opening and each seek costs 10 MiB. A forked child opens its own. */
static struct error *open_context(const char *name)
{
    static struct {
        char *name;
        int context;
        pid_t opener;
    } kept;
    bool ours = kept.opener == getpid();
    if (ours && text_equal(kept.name, name) && pmUseContext(kept.context) >= 0)
        return NULL;
    if (ours)
        pmDestroyContext(kept.context);
    string_replace(&kept.name, name);
    kept.context = pmNewContext(PM_CONTEXT_ARCHIVE, name);
    kept.opener = kept.context < 0 ? 0 : getpid();
    if (kept.opener)
        return NULL;
    struct error *err = pcp_error(kept.context, "cannot open the archive %s", name);
    if (err->kind != ERROR_DENIED)
        err->kind = ERROR_MALFORMED;
    return err;
}

static struct error *add_archive(struct archives *archives, const char *name)
{
    ARRAY_EACH (known, &archives->all)
        if (text_equal(known->name, name))
            return NULL;
    TRY(open_context(name));
    pmLogLabel label;
    int status = pmGetArchiveLabel(&label);
    if (status < 0)
        return pcp_error(status, "cannot read the label of the archive %s", name);
    struct timeval end;
    pmID pmids[COUNT_OF(event_metrics)];
    *ARRAY_PUSH(&archives->all) = (struct archive){
        .name = xstrdup(name),
        .host = xstrndup(label.ll_hostname, sizeof(label.ll_hostname)),
        .start_ns = clock_timeval_ns(label.ll_start),
        .end_ns = clock_timeval_ns(pmGetArchiveEnd(&end) < 0 ? label.ll_start : end),
        .has_records = find_event_metrics(pmids) > 0,
    };
    return NULL;
}

/* One bad archive, such as a killed pmlogger leaves, must not hide the rest of a directory. */
static struct error *add_directory(struct archives *archives, const char *path)
{
    AUTO(closedir) DIR *directory = opendir(path);
    if (!directory)
        return error_errno("cannot read the directory %s", path);
    bool any = false;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO(free) char *name = xasprintf("%s/%s", path, entry->d_name);
        if (!cut_to_base_name(name, true))
            continue;
        any = true;
        struct error *err = add_archive(archives, name);
        if (err)
            add_problem(archives, err);
    }
    return any ? NULL
               : error_new(ERROR_MALFORMED,
                           "there are no archives in %s: pmlogger keeps a directory for each host, "
                           "so give one of those",
                           path);
}

static struct error *add_name(struct archives *archives, char *name)
{
    struct stat facts;
    if (stat(name, &facts) < 0)
        return add_archive(archives, name);
    if (S_ISDIR(facts.st_mode))
        return add_directory(archives, name);
    if (!cut_to_base_name(name, false))
        return error_new(ERROR_MALFORMED,
                         "%s is no file of a PCP archive: give a .meta, .index or volume file, the "
                         "name that they share, or their directory",
                         name);
    return add_archive(archives, name);
}

static int by_start(const void *left, const void *right)
{
    const struct archive *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

struct error *archives_check_records(const struct archives *archives, const char *first_name)
{
    ARRAY_EACH (archive, &archives->all)
        if (archive->has_records)
            return NULL;
    if (archives->problems.count)
        return error_new(ERROR_MALFORMED, "%s", archives->problems.items[0]);
    return error_new(ERROR_MALFORMED,
                     "%s holds no profiles: its pmlogger did not log flamegraph.event; see "
                     "ARCHIVES in pmflamegraph(1)",
                     first_name);
}

struct error *archives_open(const struct pcp_options *source, struct archives *archives)
{
    ARRAY_EACH (given, &source->archives) {
        AUTO(free) char *list = xstrdup(*given);
        for (char *rest = list, *name; (name = strsep(&rest, ","));)
            TRY(add_name(archives, name));
    }
    TRY(archives_check_records(archives, source->archives.items[0]));
    qsort(archives->all.items, archives->all.count, sizeof(struct archive), by_start);
    if (source->host_zone)
        TRY(open_context(archives->all.items[0].name));
    return pcp_use_zone(source);
}

void archives_release(struct archives *archives)
{
    ARRAY_EACH (archive, &archives->all) {
        free(archive->name);
        free(archive->host);
    }
    free(archives->all.items);
    ARRAY_EACH (problem, &archives->problems)
        free(*problem);
    free(archives->problems.items);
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

struct reach {
    uint64_t from_ns, until_ns; /* of the fetches to be read */
    uint64_t records_until_ns;  /* and of any later ones, while they bring records before this */
};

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

static struct error *read_archive(struct archives *archives, const char *name, struct reach reach,
                                  struct event_visitor visitor)
{
    TRY(open_context(name));
    pmID pmids[COUNT_OF(event_metrics)];
    int count = find_event_metrics(pmids);
    /* Forwards, as logged: interpolation would repeat some records and drop others. */
    struct timeval from = clock_timeval(reach.from_ns);
    int status = pmSetMode(PM_MODE_FORW, &from, 0);
    uint64_t records = 0;
    unsigned backlog = 0;
    for (pmResult *result;
         status >= 0 && (status = fetch_guarded(name, count, pmids, &result)) >= 0;) {
        struct error *err = event_visit_result(result, visitor, &records);
        /* A pmlogger that was away brings old records after a mark, which has no metrics. */
        bool past = result->numpmid && clock_timeval_ns(result->timestamp) > reach.until_ns;
        note_backlog(result, reach.records_until_ns, &backlog);
        pmFreeResult(result);
        if (err)
            return error_prefix(err, "%s", name);
        if (past && !backlog)
            return NULL;
    }
    if (status != PM_ERR_EOL)
        add_problem(archives, pcp_error(status, "cannot read the archive %s to its end", name));
    return NULL;
}

struct error *archives_read_around(struct archives *archives, uint64_t start_ns, uint64_t end_ns,
                                   struct event_visitor visitor)
{
    /* A job's start or end record, or else a block of it, begins within this of any of its stacks.
     * The minute is for pmlogger. */
    uint64_t margin_ns = (RECORD_READABLE_SECONDS + 60) * NS_PER_SECOND;
    struct reach reach = { .from_ns = start_ns - MIN(start_ns, margin_ns),
                           .records_until_ns = MIN(end_ns, INT64_MAX) + margin_ns };
    reach.until_ns = reach.records_until_ns + RECORD_MAX_BLOCK_SECONDS * NS_PER_SECOND;
    ARRAY_EACH (archive, &archives->all) {
        /* The end of one that is damaged is not known. */
        bool too_early = archive->end_ns > archive->start_ns && archive->end_ns < reach.from_ns;
        bool too_late =
            archive->start_ns > reach.until_ns + LONGEST_BACKLOG_HOURS * 3600 * NS_PER_SECOND;
        if (archive->has_records && !too_early && !too_late)
            TRY(read_archive(archives, archive->name, reach, visitor));
    }
    return NULL;
}

struct error *archives_read(struct archives *archives, struct event_visitor visitor)
{
    return archives_read_around(archives, 0, UINT64_MAX, visitor);
}
