#include "program.h"

#include "base/text.h"
#include "os/capability.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>

enum {
    EXIT_CANNOT_RUN = 127,
    SCRIPT_FD = 3,
};

void program_place_fds(struct program_fds fds)
{
    for (int fd = 0; fd < PROGRAM_FD_COUNT; fd++) {
        int source = fds.at[fd] < 0 && fd <= STDERR_FILENO ? open("/dev/null", O_RDWR) : fds.at[fd];
        fds.at[fd] = source < 0 ? -1 : fcntl(source, F_DUPFD, PROGRAM_FD_COUNT);
        if (source >= 0 && fds.at[fd] < 0)
            _exit(EXIT_CANNOT_RUN);
    }
    for (int fd = 0; fd < PROGRAM_FD_COUNT; fd++)
        if (fds.at[fd] < 0 || dup2(fds.at[fd], fd) < 0)
            close(fd);
    closefrom(PROGRAM_FD_COUNT);
}

char *program_path(const struct policy *policy, const char *file)
{
    return policy->collector && text_equal(file, "flamegraph-helper")
               ? xstrdup(policy->collector)
               : xasprintf("%s/%s", policy->directory, file);
}

/* The capabilities last until the exec, as the program may lie where its user cannot go. Only
 * `kept` outlives that. */
static bool become(const struct policy *policy, const struct program_run *run, uint64_t kept)
{
    gid_t groups[2];
    size_t count = 0;
    if (policy->proc_group)
        groups[count++] = policy->proc_group;
    if (run->group)
        groups[count++] = run->group;
    struct capabilities held = capabilities_get();
    held.inheritable = kept & held.permitted;
    if (identity_can_change() && !identity_assume(run->user, groups, count))
        return false;
    if (!capabilities_set(held) ||
        (held.inheritable && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_CHROOT, 0, 0) < 0))
        return false;
    capabilities_bound(0);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

void program_exec(const struct policy *policy, struct program_run run)
{
    char *path = program_path(policy, run.file), *argv[PROGRAM_MAX_WORDS + 3] = { path };
    /* A shell opens its script as its user, who may not get there by the path. */
    bool is_script = text_ends_with(run.file, "-logger");
    if (is_script) {
        run.fds.at[SCRIPT_FD] = open(path, O_RDONLY | O_CLOEXEC);
        run.mode = "/proc/self/fd/3";
    }
    char **word = argv + 1;
    if (run.mode)
        *word++ = (char *)run.mode;
    for (size_t i = 0; i < PROGRAM_MAX_WORDS && run.words[i]; i++)
        *word++ = run.words[i];
    program_place_fds(run.fds);
    /* Each program drops this one before it reads anything. It gives some an empty root, and until
     * they have made themselves undumpable it keeps their user's other processes from tracing them.
     */
    if (become(policy, &run, is_script ? 0 : CAPABILITY_BIT(CAP_SYS_CHROOT)))
        execv(is_script ? "/bin/sh" : path, argv);
    dprintf(STDERR_FILENO, MONITOR_PROGRAM ": cannot run %s as uid %u: %s\n", path, run.user.uid,
            strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}
