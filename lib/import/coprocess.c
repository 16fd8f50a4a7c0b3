#include "import/coprocess.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

struct error *coprocess_start(const char *const *argv, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int failure = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure == ENOENT)
        return error_new(ERROR_NOT_FOUND, "%s is not installed", argv[0]);
    errno = failure;
    return failure ? error_errno("cannot run %s", argv[0]) : NULL;
}

int coprocess_wait(pid_t pid)
{
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}
