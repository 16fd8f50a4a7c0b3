#include "access/monitor_process.h"

#include "base/text.h"
#include "collector/arguments.h"
#include "monitor/client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>

typedef ARRAY(char *) word_list;

static void add_option(word_list *words, const char *name, const char *value)
{
    if (value)
        *ARRAY_PUSH(words) = xasprintf("--%s=%s", name, value);
}

static char **command_of(const char *self, const struct config *config,
                         const struct agent_users *users, const char *const *configured)
{
    word_list words = { 0 };
    struct stat pipe = { 0 };
    fstat(STDIN_FILENO, &pipe);
    *ARRAY_PUSH(&words) =
        xasprintf("%.*s" MONITOR_PROGRAM, (int)(text_basename(self) - self), self);
    *ARRAY_PUSH(&words) = xasprintf("--user=%u:%u", users->own.uid, users->own.gid);
    *ARRAY_PUSH(&words) =
        xasprintf("--confined-user=%u:%u", users->confined.uid, users->confined.gid);
    *ARRAY_PUSH(&words) = xasprintf("--proc-group=%u", users->proc_group);
    *ARRAY_PUSH(&words) = xasprintf("--store-group=%u", config->store.group);
    *ARRAY_PUSH(&words) = xasprintf("--pmcd-pipe=%" PRIu64, (uint64_t)pipe.st_ino);
    if (users->is_limited)
        *ARRAY_PUSH(&words) = xasprintf("--capabilities=%#" PRIx64, users->capabilities);
    add_option(&words, "collector", config->collector.program);
    for (unsigned which = 0; which < CONFIGURED_COUNT; which++)
        if (configured[which])
            *ARRAY_PUSH(&words) = xasprintf("--configured=%u:%s", which, configured[which]);
    ARRAY_EACH (uid, &config->access.deny.users)
        *ARRAY_PUSH(&words) = xasprintf("--deny-user=%u", *uid);
    ARRAY_EACH (path, &config->access.deny.cgroups)
        add_option(&words, "deny-cgroup", *path);
    ARRAY_EACH (name, &config->access.deny.units)
        add_option(&words, "deny-unit", *name);
    *ARRAY_PUSH(&words) = xstrdup("serve");
    *ARRAY_PUSH(&words) = NULL;
    return words.items;
}

static int spawn(char **argv, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Our own 0 and 1 are the pipes to pmcd, which would wait for a child that kept them. */
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(NULL, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

struct error *monitor_process_start(const struct config *config, const struct agent_users *users,
                                    const char *const *configured)
{
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_errno("cannot find the agent's own program through /proc");
    AUTO(collector_argv_free) char **argv = command_of(self, config, users, configured);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot make a socket for the monitor");
    AUTO(close) int ours = ends[0];
    int failure = spawn(argv, ends[1]);
    close(ends[1]);
    errno = failure;
    return failure ? error_errno("cannot run %s", argv[0]) : monitor_connect(take_fd(&ours));
}
