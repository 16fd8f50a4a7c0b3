#include "os/query.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    MAX_OUTPUT_BYTES = 256 << 20,
    READ_BYTES = 65536,
};

static int spawn(const char *const *argv, int input, int output, bool quiet, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (quiet)
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int failure = posix_spawnp(pid, argv[0], &files, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

struct error *query_run(const char *const *argv, const struct buffer *input, bool quiet,
                        struct buffer *output, int *status)
{
    AUTO(close) int question = memfd_create("question", MFD_CLOEXEC);
    int ends[2];
    if (question < 0 || !file_write_all(question, input->data, input->size) ||
        lseek(question, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot run %s", argv[0]);
    pid_t pid;
    int failure = spawn(argv, question, ends[1], quiet, &pid);
    close(ends[1]);
    for (ssize_t size = 1; size > 0 && output->size < MAX_OUTPUT_BYTES;) {
        size = TEMP_FAILURE_RETRY(read(ends[0], buffer_reserve(output, READ_BYTES), READ_BYTES));
        output->size += size > 0 ? size : 0;
    }
    close(ends[0]);
    errno = failure;
    if (failure || TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0)
        return error_errno("cannot run %s", argv[0]);
    return NULL;
}

char *query_program(const char *const *argv, const char *input)
{
    ARRAY(const char *) timed = { 0 };
    *ARRAY_PUSH(&timed) = "timeout";
    *ARRAY_PUSH(&timed) = "10";
    do
        *ARRAY_PUSH(&timed) = *argv;
    while (*argv++);
    AUTO(buffer_release) struct buffer question = { 0 }, answer = { 0 };
    buffer_add_text(&question, input);
    int status = -1;
    error_free(query_run(timed.items, &question, true, &answer, &status));
    free(timed.items);
    return status == 0 ? buffer_take_text(&answer) : NULL;
}
