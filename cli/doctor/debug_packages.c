#include "doctor/debug_packages.h"

#include "base/memory.h"
#include "base/names.h"
#include "base/text.h"
#include "os/query.h"

#include <sys/wait.h>

/* Where a distribution keeps the packages that are named NAME-dbgsym. */
static const struct distribution {
    const char *origin, *debuginfod;
    const char *url, *security_url, *suite_suffix, *keyring;
} distributions[] = {
    { "o=Debian,", "https://debuginfod.debian.net", "http://deb.debian.org/debian-debug",
      "http://deb.debian.org/debian-security-debug", "-debug", NULL },
    /* Its security updates are in the suite of updates too. */
    { "o=Ubuntu,", "https://debuginfod.ubuntu.com", "http://ddebs.ubuntu.com", NULL, "",
      "ubuntu-dbgsym-keyring" },
};

struct package {
    const char *name, *version, *source; /* all NULL for a file that has none */
};

/* A line of a version table in `apt-cache policy`. */
struct offer {
    const char *package, *version;
    const char *list; /* "URL SUITE/COMPONENT ARCHITECTURE Packages", or NULL for dpkg's status */
    bool is_candidate;
};

struct apt {
    struct names *strings;
    ARRAY(struct offer) offers;
    char *lists; /* with their origins; asked for only if needed */
};

static const char *keep(struct apt *apt, const char *text)
{
    return names_text(apt->strings, names_intern_text(apt->strings, text));
}

/* Runs a command with the names as further arguments, in English. NULL if there is no such program.
 * Its status says nothing, since one unknown name makes that fail. */
static char *ask(const char *program, const char *verb, const char *option,
                 const struct names *names)
{
    size_t count = 0;
    AUTO(free) const char **argv = xcalloc(names_count(names) + 6, sizeof(*argv));
    const char *first[] = { "env", "LC_ALL=C", program, verb, option };
    for (size_t i = 0; i < COUNT_OF(first) && first[i]; i++)
        argv[count++] = first[i];
    for (name_id id = 1; id < names_count(names); id++)
        argv[count++] = names_text(names, id);
    AUTO(buffer_release) struct buffer answer = { 0 };
    int status;
    AUTO(error_free)
    struct error *err = query_run(argv, &(struct buffer){ 0 }, true, &answer, &status);
    return err || WEXITSTATUS(status) == 127 ? NULL : buffer_take_text(&answer);
}

/* dpkg knows some files by their paths from before /usr was merged. */
static const char *unmerged(const char *path)
{
    return text_starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

/* Returns false where there is no dpkg. */
static bool find_owners(struct apt *apt, const char *const *paths, size_t count,
                        struct package *packages)
{
    AUTO(names_free) struct names *words = names_new();
    for (size_t i = 0; i < count; i++) {
        names_intern_text(words, paths[i]);
        names_intern_text(words, unmerged(paths[i]));
    }
    AUTO(free) char *owners = ask("dpkg-query", "--search", NULL, words);
    /* A line is "package[:architecture][, ...]: path", unless it is about a diversion. */
    for (char *rest = owners, *line; (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, ": /");
        size_t length = strcspn(line, ":, ");
        if (!path || line[length] == ' ')
            continue;
        path += strlen(": ");
        line[length] = '\0';
        for (size_t i = 0; i < count; i++)
            if (text_equal(path, paths[i]) || text_equal(path, unmerged(paths[i])))
                packages[i].name = keep(apt, line);
    }
    return owners;
}

static void find_versions(struct apt *apt, struct package *packages, size_t count)
{
    AUTO(names_free) struct names *words = names_new();
    for (size_t i = 0; i < count; i++)
        names_intern_text(words, packages[i].name ?: "");
    if (names_count(words) == 1)
        return;
    AUTO(free)
    char *answer = ask("dpkg-query", "--show",
                       "--showformat=${Package} ${Version} ${source:Package}\n", words);
    for (char *rest = answer, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " "), *version = strsep(&line, " ");
        for (size_t i = 0; line && i < count; i++)
            if (packages[i].name && text_equal(packages[i].name, name))
                packages[i] =
                    (struct package){ packages[i].name, keep(apt, version), keep(apt, line) };
    }
}

enum {
    DEBUG_NAMES = 4
};

/* Packages from before -dbgsym kept their names: libc6-dbg, openjdk-17-dbg and perl-debug. */
static const char *debug_name(struct apt *apt, const struct package *package, unsigned which)
{
    static const char *const suffixes[DEBUG_NAMES] = { "-dbgsym", "-dbg", "-dbg", "-debug" };
    AUTO(free)
    char *name = xasprintf("%s%s", which < 2 ? package->name : package->source, suffixes[which]);
    return keep(apt, name);
}

static void find_offers(struct apt *apt, const struct package *packages, size_t count)
{
    AUTO(names_free) struct names *words = names_new();
    for (const struct package *package = packages; package < packages + count; package++)
        for (unsigned which = 0; package->version && which < DEBUG_NAMES; which++) {
            names_intern_text(words, package->name);
            names_intern_text(words, debug_name(apt, package, which));
        }
    if (names_count(words) == 1)
        return;
    /* Or a name that is no package's would be taken for a pattern. */
    AUTO(free) char *answer = ask("apt-cache", "policy", "-oAPT::Cmd::Pattern-Only=true", words);
    struct offer offer = { "", "", .list = NULL };
    const char *candidate = "";
    for (char *rest = answer, *line; (line = strsep(&rest, "\n"));) {
        size_t indent = strspn(line, " *");
        char *text = line + indent, *word = strsep(&text, indent ? " " : ":");
        if (!indent)
            offer.package = keep(apt, word);
        else if (text && text_equal(word, "Candidate:"))
            candidate = keep(apt, text);
        else if (indent == strlen(" *** "))
            offer.version = keep(apt, word);
        else if (text && indent > strlen(" *** "))
            *ARRAY_PUSH(&apt->offers) =
                (struct offer){ offer.package, offer.version, *text == '/' ? NULL : keep(apt, text),
                                offer.version == candidate };
    }
}

/* Of that version, unless it is NULL. Strings that were kept are equal if their addresses are. */
static const struct offer *offer_of(const struct apt *apt, const char *name, const char *version)
{
    ARRAY_EACH (offer, &apt->offers)
        if (offer->package == name && offer->list && (!version || offer->version == version))
            return offer;
    return NULL;
}

static const struct distribution *distribution_of(struct apt *apt, const struct offer *offer)
{
    AUTO(names_free) struct names *none = names_new();
    apt->lists = apt->lists ?: ask("apt-cache", "policy", NULL, none);
    const char *list = apt->lists ? strstr(apt->lists, offer->list) : NULL;
    const char *release = list ? strchr(list, '\n') : NULL;
    AUTO(free) char *line = release ? xstrndup(release + 1, strcspn(release + 1, "\n")) : NULL;
    for (size_t i = 0; line && i < COUNT_OF(distributions); i++)
        if (strstr(line, distributions[i].origin))
            return &distributions[i];
    return NULL;
}

struct suite {
    char name[100], component[100];
};

static struct suite suite_of(const struct offer *offer)
{
    struct suite suite = { "", "" };
    sscanf(offer->list, "%*s %99[^/ ]/%99s", suite.name, suite.component);
    return suite;
}

/* With a suite, apt takes what the package depends on from there too. */
static char *install(const struct offer *offer)
{
    return offer->is_candidate
               ? xasprintf("apt-get install %s", offer->package)
               : xasprintf("apt-get install %s/%s", offer->package, suite_of(offer).name);
}

static char *add_source(const struct distribution *distribution, const struct offer *own)
{
    struct suite suite = suite_of(own);
    const char *url = distribution->url;
    if (text_ends_with(suite.name, "-security") && distribution->security_url)
        url = distribution->security_url;
    else if (text_ends_with(suite.name, "-security"))
        memcpy(strrchr(suite.name, '-'), "-updates", sizeof("-updates"));
    else if (text_ends_with(suite.name, "-updates") && distribution->security_url &&
             strlen(suite.name) < sizeof(suite.name) - strlen("-proposed"))
        memcpy(strrchr(suite.name, '-'), "-proposed-updates", sizeof("-proposed-updates"));
    struct buffer lines = { 0 };
    if (distribution->keyring)
        buffer_printf(&lines, "apt-get install %s\n", distribution->keyring);
    buffer_printf(&lines, "echo 'deb %s %s%s %s' >/etc/apt/sources.list.d/debug-%s-%s.list\n", url,
                  suite.name, distribution->suite_suffix, suite.component, suite.name,
                  suite.component);
    buffer_printf(&lines, "apt-get update && apt-get install %s-dbgsym=%s", own->package,
                  own->version);
    return buffer_take_text(&lines);
}

static char *apt_advice(struct apt *apt, const struct package *package)
{
    const struct offer *other_version = NULL;
    for (unsigned which = 0; which < DEBUG_NAMES; which++) {
        const char *name = debug_name(apt, package, which);
        const struct offer *offer = offer_of(apt, name, package->version);
        if (offer)
            return install(offer);
        other_version = other_version ?: offer_of(apt, name, NULL);
    }
    const struct offer *own = offer_of(apt, package->name, package->version);
    const struct offer *any = own ?: offer_of(apt, package->name, NULL);
    bool has_lists = false;
    ARRAY_EACH (offer, &apt->offers)
        has_lists |= offer->list != NULL;
    const struct distribution *distribution = any ? distribution_of(apt, any) : NULL;
    if (!has_lists)
        return xasprintf("apt knows no source of %s: run apt-get update, and then doctor again",
                         package->name);
    if (!distribution)
        return NULL;
    /* The debug package of a security update is in a source of its own. */
    if (own && (!other_version || text_ends_with(other_version->package, "-dbgsym")))
        return add_source(distribution, own);
    return xasprintf("export DEBUGINFOD_URLS=%s\n"
                     "# For the agent, that is urls under [debuginfod] in flamegraph.conf.\n"
                     "# apt has no debug package of %s %s, and another would upgrade it.",
                     distribution->debuginfod, package->name, package->version);
}

void debug_packages_advise(const char *const *paths, size_t count, char **advice)
{
    AUTO(names_free) struct names *strings = names_new();
    AUTO(free) struct package *packages = xcalloc(count + 1, sizeof(*packages));
    struct apt apt = { .strings = strings };
    bool has_dpkg = count && find_owners(&apt, paths, count, packages);
    find_versions(&apt, packages, count);
    find_offers(&apt, packages, count);
    for (size_t i = 0; i < count; i++) {
        const char *rpm[] = {
            "rpm", "--qf", "dnf debuginfo-install %{NVRA}", "-qf", paths[i], NULL
        };
        if (packages[i].version)
            advice[i] = apt_advice(&apt, &packages[i]);
        else if (!has_dpkg)
            advice[i] = query_program(rpm, "");
    }
    free(apt.offers.items);
    free(apt.lists);
}
