#include "os/privilege.h"
#include "base/memory.h"
#include "os/capability.h"
#include "os/users.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static bool refused(long result)
{
    return result == -1 && errno == ENOSYS;
}

/* These return the number of the first restriction that is not in force, or 0. */
static int first_false(const bool *held, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!held[i])
            return (int)i + 1;
    return 0;
}

static int try_other_processes(pid_t parent, bool was_root)
{
    char *const argv[] = { "false", NULL };
    bool held[] = {
        refused(fork()),
        refused(kill(parent, 0)),
        refused(syscall(SYS_tgkill, parent, parent, 0)),
        refused(ptrace(PTRACE_TRACEME, 0, 0, 0)),
        refused(syscall(SYS_process_vm_readv, parent, NULL, 0, NULL, 0, 0)),
        refused(syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0)),
        refused(syscall(SYS_unshare, 0)),
        refused(syscall(SYS_prlimit64, 0, 0, NULL, NULL)),
        refused(execv("/bin/false", argv)),
    };
    return first_false(held, COUNT_OF(held));
}

static int try_files_and_sockets(pid_t parent, bool was_root)
{
    struct stat status;
    bool held[] = {
        refused(open("/etc/passwd", O_RDONLY)),
        refused(unlink("/no such file")),
        refused(stat("/etc/passwd", &status)),
        !was_root || fstatat(AT_FDCWD, "/etc/passwd", &status, AT_EMPTY_PATH) < 0,
        !was_root || fstatat(AT_FDCWD, "../../../etc/passwd", &status, AT_EMPTY_PATH) < 0,
        refused(socket(AF_UNIX, SOCK_STREAM, 0)),
        refused(socket(AF_INET, SOCK_DGRAM, 0)),
        refused((long)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
    };
    return first_false(held, COUNT_OF(held));
}

static struct error *load_filter_alone(enum reach reach)
{
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return syscall_filter_load(reach);
}

static int try_to_change_things(pid_t parent, bool was_root)
{
    bool held[] = {
        refused(open("/tmp/no such directory/file", O_WRONLY)),
        refused(open("/tmp/no such directory/file", O_RDONLY | O_CREAT, 0600)),
        refused(open("/tmp/no such directory/file", O_RDONLY | O_TRUNC)),
        refused(unlink("/no such file")),
        refused(ioctl(-1, PERF_EVENT_IOC_SET_BPF, -1)),
        refused(kill(getpid(), SIGCONT)),
        open("/etc/passwd", O_RDONLY) >= 0,
        kill(getpid(), 0) == 0,
    };
    return first_false(held, COUNT_OF(held));
}

static int try_sockets_and_programs(pid_t parent, bool was_root)
{
    bool held[] = {
        refused(socket(AF_UNIX, SOCK_STREAM, 0)),
        refused(fork()),
        refused(syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0)),
        refused(syscall(SYS_process_vm_readv, parent, NULL, 0, NULL, 0, 0)),
        refused(execv("/bin/false", (char *[]){ "false", NULL })),
    };
    return first_false(held, COUNT_OF(held));
}

static int confined(enum reach reach, int (*attempt)(pid_t parent, bool was_root))
{
    AUTO(close) int other_fd = open("/dev/null", O_RDONLY);
    bool was_root = capability_held(CAP_SYS_CHROOT);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        struct identity user;
        bool is_confined = reach == REACH_NOTHING || reach == REACH_NETWORK;
        struct capabilities held = capabilities_get();
        if (identity_unprivileged("nobody", &user) ||
            (identity_can_change() &&
             !(identity_assume(user, NULL, 0) && capabilities_set(held))) ||
            (is_confined ? privilege_give_up((struct confinement){ reach })
                         : load_filter_alone(reach)))
            _exit(100);
        _exit(is_confined && close(other_fd) == 0 ? 101 : attempt(parent, was_root));
    }
    int status = -1;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(a_confined_process_reaches_no_file_socket_or_process)
{
    EXPECT_INT(confined(REACH_NOTHING, try_files_and_sockets), 0);
    EXPECT_INT(confined(REACH_NOTHING, try_other_processes), 0);
}

TEST(the_agent_has_files_but_no_socket_program_or_process)
{
    EXPECT_INT(confined(REACH_FILES, try_to_change_things), 1);
    EXPECT_INT(confined(REACH_FILES, try_sockets_and_programs), 0);
    EXPECT_INT(confined(REACH_FILES, try_other_processes), 0);
}

TEST(the_sampler_only_reads)
{
    EXPECT_INT(confined(REACH_EVENTS, try_to_change_things), 0);
    EXPECT_INT(confined(REACH_EVENTS, try_sockets_and_programs), 0);
}

TEST(one_with_the_network_opens_files_and_still_reaches_no_process)
{
    EXPECT_INT(confined(REACH_NETWORK, try_files_and_sockets), 1);
    EXPECT_INT(confined(REACH_NETWORK, try_other_processes), 0);
}
