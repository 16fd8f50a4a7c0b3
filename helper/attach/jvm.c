
#include "attach/jvm.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "ipc/jvm_answer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
    MIN_AGE_SECONDS = 3,
    SOCKET_WAIT_MS = 5000,
    SOCKET_POLL_MS = 2,
    MAX_PROC_FILE_BYTES = 32 << 20,
};

struct jvm {
    int dir, tmp;
    struct process_facts facts;
    bool launched; /* by one of the JDK's own commands */
    char socket_name[32], trigger_name[32];
};

/* An O_PATH descriptor of the socket, if there is one of the JVM's own user. */
static int locate_socket(const struct jvm *jvm)
{
    AUTO(close) int fd = openat(jvm->tmp, jvm->socket_name, O_PATH | O_NOFOLLOW);
    struct stat status;
    bool found = fd >= 0 && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
                 status.st_uid == jvm->facts.user.uid;
    return found ? take_fd(&fd) : -1;
}

/* -1 unless it is the JVM that listens there. */
static int connect_to(const struct jvm *jvm)
{
    AUTO(close) int located = locate_socket(jvm);
    AUTO(close) int fd = located < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", located);
    struct ucred peer;
    socklen_t size = sizeof(peer);
    bool connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                     getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                     peer.pid == jvm->facts.tgid;
    return connected ? take_fd(&fd) : -1;
}

static const char *read_proc(const struct jvm *jvm, const char *name, struct buffer *out)
{
    error_free(file_read(jvm->dir, name, MAX_PROC_FILE_BYTES, out));
    return buffer_text(out);
}

/* A program that embeds a JVM may have its own use for the signal, as nginx has. */
static bool was_launched_by_jdk(const struct attached *process)
{
    AUTO(buffer_release) struct buffer maps = { 0 };
    error_free(file_read_open(process->maps, "maps", MAX_PROC_FILE_BYTES, &maps));
    return strstr(buffer_text(&maps), "/libjvm.so") && strstr(maps.data, "/libjli.so");
}

/* JVM_WROTE_MAP if nothing speaks against the signal. */
static enum jvm_answer check_before_signal(const struct jvm *jvm)
{
    uint64_t born = jvm->facts.start_ticks / sysconf(_SC_CLK_TCK);
    if (clock_ns(CLOCK_BOOTTIME) / NS_PER_SECOND <= born + MIN_AGE_SECONDS)
        return JVM_TOO_YOUNG;
    /* A JVM that has a socket, even one that we cannot use, would print its threads. */
    if (faccessat(jvm->tmp, jvm->socket_name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return JVM_SILENT;
    if (!jvm->launched)
        return JVM_NOT_LAUNCHED;
    AUTO(buffer_release) struct buffer status = { 0 };
    const char *caught = strstr(read_proc(jvm, "status", &status), "\nSigCgt:");
    if (!caught || !(strtoull(strchr(caught, ':') + 1, NULL, 16) >> (SIGQUIT - 1) & 1))
        return JVM_NO_HANDLER;
    return strcasestr(status.data, "\nState:\tT") ? JVM_STOPPED : JVM_WROTE_MAP;
}

/* With the trigger file there, the signal opens the socket. Without, it prints every thread's
 * stack, so the file is removed only once the JVM has seen it. One that is there already means
 * that a signal is on its way. */
static enum jvm_answer open_socket(const struct jvm *jvm, int *fd)
{
    AUTO(close)
    int trigger = openat(jvm->tmp, jvm->trigger_name, O_CREAT | O_EXCL | O_RDONLY, 0600);
    if (trigger < 0 && errno != EEXIST)
        return JVM_OUT_OF_REACH;
    struct stat status;
    *fd = connect_to(jvm);
    if (trigger >= 0 && *fd < 0 &&
        (fstat(trigger, &status) < 0 || status.st_uid != jvm->facts.user.uid ||
         syscall(SYS_pidfd_send_signal, jvm->dir, SIGQUIT, NULL, 0) < 0)) {
        unlinkat(jvm->tmp, jvm->trigger_name, 0);
        return JVM_OUT_OF_REACH;
    }
    for (int waited = 0; *fd < 0 && waited < SOCKET_WAIT_MS; waited += SOCKET_POLL_MS) {
        usleep(SOCKET_POLL_MS * 1000);
        *fd = connect_to(jvm);
    }
    if (*fd < 0)
        return JVM_SILENT;
    unlinkat(jvm->tmp, jvm->trigger_name, 0);
    return JVM_WROTE_MAP;
}

static enum jvm_answer ask(const struct jvm *jvm, bool may_signal)
{
    AUTO(close) int fd = connect_to(jvm);
    if (fd < 0) {
        enum jvm_answer answer = may_signal ? check_before_signal(jvm) : JVM_NOT_TO_BE_SIGNALLED;
        if (answer == JVM_WROTE_MAP)
            answer = open_socket(jvm, &fd);
        if (answer != JVM_WROTE_MAP)
            return answer;
    }
    /* The protocol's version, the operation, and its three arguments. */
    static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
    char reply[256];
    if (send(fd, request, sizeof(request), MSG_NOSIGNAL) != sizeof(request) ||
        recv(fd, reply, sizeof(reply), MSG_WAITALL) < 2)
        return JVM_SILENT;
    return memcmp(reply, "0\n", 2) == 0 ? JVM_WROTE_MAP : JVM_REFUSED;
}

uint8_t jvm_ask_for_map(const struct attached *process, const char *word)
{
    bool may_signal = text_equal(word, "signal");
    struct jvm jvm = { process->dir, process->tmp, process->facts,
                       .launched = may_signal && was_launched_by_jdk(process) };
    snprintf(jvm.socket_name, sizeof(jvm.socket_name), ".java_pid%d", jvm.facts.inner_pid);
    snprintf(jvm.trigger_name, sizeof(jvm.trigger_name), ".attach_pid%d", jvm.facts.inner_pid);
    return ask(&jvm, may_signal);
}
