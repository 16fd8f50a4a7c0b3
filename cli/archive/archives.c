#include "archive/archives.h"

#include "archive/private_archives.h"
#include "archive/volume.h"

#include "archive/known_archives.h"
#include "base/clock.h"
#include "base/text.h"
#include "metrics/records.h"

#include <sys/param.h>
#include <sys/stat.h>

/* By how much the private pmlogger may be ahead of one that logs once a minute. */
#define LOGGERS_APART_NS (70 * NS_PER_SECOND)

enum {
    /* How long after a record a pmlogger that was away may still have fetched it. */
    LONGEST_BACKLOG_HOURS = 6
};

/* If `path` is named like a file of an archive, cuts it to the archive's name and returns true. */
static bool cut_to_base_name(char *path, bool metadata_only)
{
    size_t length = volume_plain_length(path);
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

static struct error *add_archive(struct archives *archives, const char *name)
{
    ARRAY_EACH (known, &archives->all)
        if (text_equal(known->name, name))
            return NULL;
    struct archive archive;
    TRY((archives->may_recall ? known_archives_open : archive_open)(name, &archive));
    *ARRAY_PUSH(&archives->all) = archive;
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

static struct error *add_name(struct archives *archives, char *name, bool *any_directory)
{
    struct stat facts;
    if (stat(name, &facts) < 0)
        return add_archive(archives, name);
    *any_directory |= S_ISDIR(facts.st_mode);
    if (S_ISDIR(facts.st_mode))
        return add_directory(archives, name);
    if (!cut_to_base_name(name, false))
        return error_new(ERROR_MALFORMED,
                         "%s is no file of a PCP archive: give a .meta, .index or volume file, the "
                         "name that they share, or their directory",
                         name);
    return add_archive(archives, name);
}

/* Of the archives so far, the time that those of `host` cover which the private ones go with. */
static struct window time_for_private(const struct archives *archives, const char *host)
{
    struct window time = { UINT64_MAX, 0 };
    ARRAY_EACH (archive, &archives->all) {
        if ((host && !text_equal(archive->host, host)) || !private_archives_go_with(archive->name))
            continue;
        time.start_ns = MIN(time.start_ns, archive->start_ns);
        time.end_ns = MAX(time.end_ns, archive_latest_end_ns(archive) + LOGGERS_APART_NS);
    }
    return time;
}

static bool has_archive_of_this_host(const struct archives *archives)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    return time_for_private(archives, host).end_ns;
}

/* A whole directory stands for all that is known of its host; single archives for their time. */
static void add_private(struct archives *archives, bool of_all_times)
{
    AUTO(free) char *path = private_archives_directory();
    if (!time_for_private(archives, NULL).end_ns || access(path, F_OK) < 0)
        return;
    AUTO(archives_release) struct archives found = { .may_recall = archives->may_recall };
    AUTO(error_free) struct error *err = add_directory(&found, path);
    if (err && err->kind == ERROR_DENIED && has_archive_of_this_host(archives)) {
        archives->denial = *ARRAY_PUSH(&archives->problems) = xasprintf(
            "no permission: this host's stacks are archived in %s, for root and for those with a "
            "read grant under [access] in flamegraph.conf",
            path);
    }
    ARRAY_EACH (archive, &found.all) {
        struct window time = time_for_private(archives, archive->host);
        bool wanted = of_all_times
                          ? time.end_ns
                          : window_meets(time, archive->start_ns, archive_latest_end_ns(archive));
        if (!wanted)
            continue;
        if (!of_all_times) {
            archive->wanted_from_ns = time.start_ns;
            archive->wanted_until_ns = time.end_ns;
        }
        *ARRAY_PUSH(&archives->all) = *archive;
        *archive = (struct archive){ 0 };
    }
    ARRAY_EACH (problem, &found.problems)
        add_problem(archives, error_new(ERROR_MALFORMED, "%s", *problem));
}

static int by_start(const void *left, const void *right)
{
    const struct archive *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

struct error *archives_check_problems(const struct archives *archives)
{
    if (archives->denial)
        return error_new(ERROR_DENIED, "%s", archives->denial);
    if (archives->problems.count)
        return error_new(ERROR_MALFORMED, "%s", archives->problems.items[0]);
    return NULL;
}

struct error *archives_check_records(const struct archives *archives, const char *first_name)
{
    ARRAY_EACH (archive, &archives->all)
        if (archive->has_records)
            return NULL;
    TRY(archives_check_problems(archives));
    return error_new(ERROR_MALFORMED,
                     "%s holds no profiles: its pmlogger did not log flamegraph.event; see "
                     "ARCHIVES in pmflamegraph(1)",
                     first_name);
}

struct error *archives_open(const struct pcp_options *source, struct archives *archives)
{
    bool any_directory = false;
    ARRAY_EACH (given, &source->archives) {
        AUTO(free) char *list = xstrdup(*given);
        for (char *rest = list, *name; (name = strsep(&rest, ","));)
            TRY(add_name(archives, name, &any_directory));
    }
    add_private(archives, any_directory);
    TRY(archives_check_records(archives, source->archives.items[0]));
    return archives_arrange(archives, source);
}

struct error *archives_arrange(struct archives *archives, const struct pcp_options *source)
{
    qsort(archives->all.items, archives->all.count, sizeof(struct archive), by_start);
    if (source->host_zone)
        TRY(archive_use(&archives->all.items[0], 0, 0));
    return pcp_use_zone(source);
}

void archives_release(struct archives *archives)
{
    ARRAY_EACH (archive, &archives->all)
        archive_release(archive);
    free(archives->all.items);
    ARRAY_EACH (problem, &archives->problems)
        free(*problem);
    free(archives->problems.items);
}

static struct window span_of(const struct archives *archives, bool with_doubt)
{
    struct window span = { archives->all.items[0].start_ns, 0 };
    ARRAY_EACH (archive, &archives->all)
        span.end_ns =
            MAX(span.end_ns, with_doubt ? archive_latest_end_ns(archive) : archive->end_ns);
    return span;
}

struct window archives_span(struct archives *archives)
{
    uint64_t least_end_ns = span_of(archives, false).end_ns;
    ARRAY_EACH (archive, &archives->all)
        if (archive_latest_end_ns(archive) > least_end_ns)
            archive_settle_end(archive);
    return span_of(archives, false);
}

struct error *archives_parse_window(struct archives *archives, const char *start, const char *end,
                                    struct window *window)
{
    /* Most windows are the same wherever in its doubt the end lies, which spares finding it. */
    struct window span = span_of(archives, false), if_later;
    AUTO(error_free) struct error *err = window_parse(start, end, span, window);
    if (!err)
        err = window_parse(start, end, span_of(archives, true), &if_later);
    if (err || window->start_ns != if_later.start_ns || window->end_ns != if_later.end_ns) {
        span = archives_span(archives);
        TRY(window_parse(start, end, span, window));
    }
    return NULL;
}

struct error *archives_read(struct archives *archives, struct window window,
                            struct event_visitor visitor)
{
    /* A job's start or end record, or else a block of it, begins within this of any of its stacks.
     * The minute is for pmlogger. */
    uint64_t margin_ns = (RECORD_READABLE_SECONDS + 60) * NS_PER_SECOND;
    struct archive_reach reach = { .from_ns = window.start_ns - MIN(window.start_ns, margin_ns),
                                   .records_until_ns = MIN(window.end_ns, INT64_MAX) + margin_ns };
    reach.until_ns = reach.records_until_ns + RECORD_MAX_BLOCK_SECONDS * NS_PER_SECOND;
    ARRAY_EACH (archive, &archives->all) {
        /* The end of one that is damaged is not known. */
        bool too_early =
            archive->end_ns > archive->start_ns && archive_latest_end_ns(archive) < reach.from_ns;
        bool too_late =
            archive->start_ns > reach.until_ns + LONGEST_BACKLOG_HOURS * 3600 * NS_PER_SECOND;
        struct error *damage = NULL;
        if (archive->has_records && !too_early && !too_late)
            TRY(archive_read(archive, reach, visitor, &damage));
        if (damage)
            add_problem(archives, damage);
    }
    return NULL;
}
