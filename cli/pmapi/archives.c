#include "pmapi/archives.h"

#include "command.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <signal.h>
#include <sys/stat.h>

static const enum metric_id event_metrics[] = { METRIC_EVENT_JOBS, METRIC_EVENT_SAMPLES };

static void destroy_context(const int *context)
{
    if (*context >= 0)
        pmDestroyContext(*context);
}
DEFINE_AUTO_VALUE(destroy_context, int)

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

static struct error *open_context(const char *name, int *context)
{
    *context = pmNewContext(PM_CONTEXT_ARCHIVE, name);
    if (*context >= 0)
        return NULL;
    struct error *err = pcp_error(*context, "cannot open the archive %s", name);
    if (err->kind != ERROR_DENIED)
        err->kind = ERROR_MALFORMED;
    return err;
}

static struct error *add_archive(struct archives *archives, const char *name)
{
    ARRAY_EACH (known, &archives->all)
        if (text_equal(known->name, name))
            return NULL;
    AUTO(destroy_context) int context = -1;
    TRY(open_context(name, &context));
    pmLogLabel label;
    int status = pmGetArchiveLabel(&label);
    if (status < 0)
        return pcp_error(status, "cannot read the label of the archive %s", name);
    struct timeval end;
    pmID pmids[COUNT_OF(event_metrics)];
    *ARRAY_PUSH(&archives->all) = (struct archive){
        .name = xstrdup(name),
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

static struct error *check_any_has_records(const struct archives *archives, const char *first_name)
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
    TRY(check_any_has_records(archives, source->archives.items[0]));
    qsort(archives->all.items, archives->all.count, sizeof(struct archive), by_start);
    AUTO(destroy_context) int context = -1;
    if (source->host_zone)
        TRY(open_context(archives->all.items[0].name, &context));
    return pcp_use_zone(source);
}

void archives_release(struct archives *archives)
{
    ARRAY_EACH (archive, &archives->all)
        free(archive->name);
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

static struct error *read_archive(struct archives *archives, const char *name,
                                  struct event_visitor visitor)
{
    AUTO(destroy_context) int context = -1;
    TRY(open_context(name, &context));
    pmID pmids[COUNT_OF(event_metrics)];
    int count = find_event_metrics(pmids);
    /* Forwards, as logged: interpolation would repeat some records and drop others. */
    int status = pmSetMode(PM_MODE_FORW, &(struct timeval){ 0 }, 0);
    uint64_t records = 0;
    for (pmResult *result;
         status >= 0 && (status = fetch_guarded(name, count, pmids, &result)) >= 0;) {
        struct error *err = event_visit_result(result, visitor, &records);
        pmFreeResult(result);
        if (err)
            return error_prefix(err, "%s", name);
    }
    if (status != PM_ERR_EOL)
        add_problem(archives, pcp_error(status, "cannot read the archive %s to its end", name));
    return NULL;
}

struct error *archives_read(struct archives *archives, struct event_visitor visitor)
{
    ARRAY_EACH (archive, &archives->all)
        if (archive->has_records)
            TRY(read_archive(archives, archive->name, visitor));
    return NULL;
}
