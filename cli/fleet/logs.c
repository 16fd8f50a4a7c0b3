#include "fleet/logs.h"

#include "base/text.h"

#include <dirent.h>
#include <sys/stat.h>

static bool is_directory(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool logs_add_host_directories(struct names *names, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    bool holds_archives = false, added = false;
    for (int i = 0; i < count; i++)
        holds_archives |=
            strstr(entries[i]->d_name, ".meta") != NULL && entries[i]->d_type != DT_DIR;
    for (int i = 0; i < count; i++) {
        AUTO(free) struct dirent *entry = entries[i];
        AUTO(free) char *inner = xasprintf("%s/%s", path, entry->d_name);
        if (holds_archives || *entry->d_name == '.' || text_equal(entry->d_name, "lost+found") ||
            !is_directory(inner))
            continue;
        names_intern_text(names, inner);
        added = true;
    }
    free(entries);
    return added;
}

static struct names *expand_names(const struct pcp_options *source)
{
    struct names *names = names_new();
    ARRAY_EACH (given, &source->archives) {
        AUTO(free) char *list = xstrdup(*given);
        for (char *rest = list, *name; (name = strsep(&rest, ","));)
            if (!logs_add_host_directories(names, name))
                names_intern_text(names, name);
    }
    return names;
}

/* Moves the archives and problems over. */
static void absorb(struct archives *archives, struct archives *part)
{
    ARRAY_EACH (archive, &part->all)
        *ARRAY_PUSH(&archives->all) = *archive;
    ARRAY_EACH (problem, &part->problems)
        *ARRAY_PUSH(&archives->problems) = *problem;
    archives->denial = archives->denial ?: part->denial;
    part->all.count = part->problems.count = 0;
}

static void open_name(const char *name, struct archives *archives, struct fleet *fleet)
{
    AUTO(archives_release) struct archives part = { .may_recall = archives->may_recall };
    struct error *err = archives_open(&(struct pcp_options){ .archives = { &name, 1 } }, &part);
    /* Archives without profiles are their host's to complain of: it may have others. */
    if (err && !part.all.count) {
        fleet_add(fleet, xstrdup(name), NULL)->error = err;
        return;
    }
    error_free(err);
    absorb(archives, &part);
}

static size_t enlist(const struct archives *archives, struct fleet *fleet)
{
    AUTO(names_free) struct names *hosts = names_new();
    size_t count = 0;
    ARRAY_EACH (archive, &archives->all)
        if (names_intern_text(hosts, archive->host) > count) {
            fleet_add(fleet, xstrdup(archive->host), NULL);
            count++;
        }
    return count;
}

/* Beside one host, a name that is no directory is more likely a slip than a host that was down. */
static struct error *check_names(const struct fleet *fleet, size_t hosts)
{
    ARRAY_EACH (member, &fleet->members)
        if (member->error && (!hosts || (hosts == 1 && !is_directory(member->name))))
            return take(&member->error);
    return hosts ? NULL : error_new(ERROR_USAGE, "-a names no archive");
}

struct error *logs_open(const struct pcp_options *source, struct archives *archives,
                        struct fleet *fleet)
{
    AUTO(names_free) struct names *names = expand_names(source);
    for (name_id id = 1; id < names_count(names); id++)
        open_name(names_text(names, id), archives, fleet);
    TRY(check_names(fleet, enlist(archives, fleet)));
    return archives_arrange(archives, source);
}

void logs_keep_own(const struct visit *visit, struct archives *archives)
{
    size_t kept = 0;
    ARRAY_EACH (archive, &archives->all)
        if (text_equal(archive->host, visit->member->name))
            archives->all.items[kept++] = *archive;
    archives->all.count = kept;
    archives->problems.count = 0;
    archives->denial = NULL;
}
