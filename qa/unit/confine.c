#include "worker/confine.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

static bool refused(long result)
{
    return result == -1 && errno == EPERM;
}

/* Returns the number of the first thing that was possible, or 0. */
static int try_everything(pid_t parent, int other_fd)
{
    char *const argv[] = { "true", NULL };
    bool held[] = {
        close(other_fd) < 0,
        refused(open("/etc/passwd", O_RDONLY)),
        refused(socket(AF_UNIX, SOCK_STREAM, 0)),
        refused(fork()),
        refused(kill(parent, 0)),
        refused((long)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        refused(execv("/bin/false", argv)),
    };
    for (size_t i = 0; i < sizeof(held); i++)
        if (!held[i])
            return (int)i + 1;
    return 0;
}

TEST(a_confined_process_reaches_no_file_socket_or_process)
{
    AUTO(close) int other_fd = open("/dev/null", O_RDONLY);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        _exit(confine("nobody", (int[]){ -1, -1 }, parent) ? 100
                                                           : try_everything(parent, other_fd));
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_INT(status, 0);
}
