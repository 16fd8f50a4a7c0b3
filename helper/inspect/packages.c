#include "inspect/packages.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/query.h"

/* Debian's debug packages that are not named NAME-dbgsym. */
static char *debian_advice(const char *package)
{
    unsigned minor;
    if (text_equal(package, "libc6"))
        return xstrdup("install libc6-dbg");
    if (text_equal(package, "perl-base") || text_starts_with(package, "libperl5"))
        return xstrdup("install perl-debug");
    if (sscanf(package + (text_starts_with(package, "lib") ? 3 : 0), "python3.%u", &minor) == 1)
        return xasprintf("install python3.%u-dbg", minor);
    return xasprintf("install %s-dbgsym, from the distribution's debug archive", package);
}

/* dpkg knows some files by their paths from before /usr was merged. */
static const char *unmerged(const char *path)
{
    return text_starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

/* One run for all, as each reads the whole database. NULL where there is no dpkg. */
static char *ask_dpkg(const char *const *paths, size_t count)
{
    AUTO(free) const char **argv = xcalloc(2 * count + 3, sizeof(*argv));
    size_t words = 0;
    argv[words++] = "dpkg-query";
    argv[words++] = "--search";
    for (size_t i = 0; i < count; i++)
        if (paths[i]) {
            argv[words++] = paths[i];
            argv[words++] = unmerged(paths[i]);
        }
    AUTO(buffer_release) struct buffer answer = { 0 };
    int status; /* not 0 if any path is unknown */
    AUTO(error_free)
    struct error *err = query_run(argv, &(struct buffer){ 0 }, true, &answer, &status);
    return err ? NULL : buffer_take_text(&answer);
}

void packages_advise(const char *const *paths, size_t count, char **advice)
{
    AUTO(free) char *owners = ask_dpkg(paths, count);
    /* A line is "package[:architecture][, ...]: path", unless it is about a diversion. */
    for (char *rest = owners, *line; (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, ": /");
        size_t length = strcspn(line, ":, ");
        if (!path || line[length] == ' ')
            continue;
        path += strlen(": ");
        line[length] = '\0';
        for (size_t i = 0; i < count; i++)
            if (paths[i] && !advice[i] &&
                (text_equal(path, paths[i]) || text_equal(path, unmerged(paths[i]))))
                advice[i] = debian_advice(line);
    }
    for (size_t i = 0; !owners && i < count; i++) {
        const char *rpm[] = { "rpm", "--qf",   "run dnf debuginfo-install %{NVRA}",
                              "-qf", paths[i], NULL };
        advice[i] = paths[i] ? query_program(rpm, "") : NULL;
    }
}
