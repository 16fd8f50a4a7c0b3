#include "serve/sources.h"

#include "archive/archives.h"
#include "common/token_file.h"

#include "base/text.h"
#include "fleet/logs.h"

#include <sys/stat.h>

const struct source *sources_find(const struct sources *sources, const char *name)
{
    ARRAY_EACH (source, &sources->all)
        if (text_equal(source->name, name))
            return source;
    return NULL;
}

static struct source *add(struct sources *sources, const char *wanted_name)
{
    /* Printable, so that it comes back from a browser as the same bytes. */
    AUTO(buffer_release) struct buffer stem = { 0 };
    text_add_printable(&stem, wanted_name);
    char *name = xstrdup(buffer_text(&stem));
    for (unsigned copy = 2; sources_find(sources, name); copy++) {
        free(name);
        name = xasprintf("%s-%u", buffer_text(&stem), copy);
    }
    struct source *source = ARRAY_PUSH(&sources->all);
    *source = (struct source){ .name = name };
    return source;
}

/* NULL is the local host. */
static void add_host(struct sources *sources, const char *host, const char *token_file)
{
    AUTO(free) char *name = host ? pcp_host_name(host) : NULL;
    struct source *source = add(sources, !name || text_equal(name, "local:") ? "local" : name);
    source->options.token_file = token_file;
    if (host)
        pcp_option(&source->options, 'h', host);
}

static void add_one_archive(struct sources *sources, const char *path)
{
    AUTO(free) char *first = xstrndup(path, strcspn(path, ","));
    AUTO(free) char *real = realpath(first, NULL);
    struct source *source = add(sources, text_basename(real ? real : first));
    source->is_archive = true;
    pcp_option(&source->options, 'a', path);
}

static void add_archive(struct sources *sources, const char *path)
{
    size_t known = names_count(sources->host_directories);
    if (!logs_add_host_directories(sources->host_directories, path))
        add_one_archive(sources, path);
    for (name_id id = known; id < names_count(sources->host_directories); id++)
        add_one_archive(sources, names_text(sources->host_directories, id));
}

/* One host of many may have no profiles, or none yet. */
static bool was_named(const struct sources *sources, const struct source *source)
{
    const char *path = *source->options.archives.items;
    return !names_find(sources->host_directories, path, strlen(path));
}

static bool is_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static void add_more(struct sources *sources, const char *path)
{
    size_t folder = text_basename(path) - path;
    ARRAY_EACH (source, &sources->all) {
        const char *first = source->is_archive ? source->options.archives.items[0] : "";
        if (is_file(path) && is_file(first) && text_basename(first) == first + folder &&
            strncmp(first, path, folder) == 0) {
            pcp_option(&source->options, 'a', path);
            return;
        }
    }
    add_archive(sources, path);
}

/* A host may have been renamed, but two that were logged at once have no one timeline. */
static struct error *check_archives(const struct source *source)
{
    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(&source->options, &archives));
    const struct archive *latest = archives.all.items;
    ARRAY_EACH (archive, &archives.all) {
        if (archive->start_ns < latest->end_ns && !text_equal(archive->host, latest->host))
            return error_new(ERROR_USAGE, "%s holds archives of %s and of %s: give each an -a",
                             source->name, latest->host, archive->host);
        latest = archive->end_ns > latest->end_ns ? archive : latest;
    }
    return NULL;
}

struct error *sources_init(struct sources *sources, const struct pcp_options *given,
                           char *const *more)
{
    AUTO(free) char *token = NULL;
    if (given->token_file)
        TRY(token_file_read(given->token_file, &token));
    ARRAY_EACH (host, &given->hosts)
        add_host(sources, *host, given->token_file);
    sources->host_directories = names_new();
    ARRAY_EACH (path, &given->archives) {
        add_archive(sources, *path);
        pcp_option(&sources->logs, 'a', *path);
    }
    for (; *more; more++) {
        add_more(sources, *more);
        pcp_option(&sources->logs, 'a', *more);
    }
    if (!sources->all.count)
        add_host(sources, NULL, given->token_file);
    ARRAY_EACH (source, &sources->all)
        if (source->is_archive && was_named(sources, source))
            TRY(check_archives(source));
    return NULL;
}

void sources_release(struct sources *sources)
{
    ARRAY_EACH (source, &sources->all) {
        free(source->name);
        pcp_options_release(&source->options);
    }
    free(sources->all.items);
    pcp_options_release(&sources->logs);
    names_free(sources->host_directories);
    source_search_release(&sources->search);
}
