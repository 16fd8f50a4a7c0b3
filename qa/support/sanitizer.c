/* Linked into every program of a sanitized build, and into none of a plain one.
 *
 * A confined process can open no file, and its standard error may lead anywhere. So each program
 * maps $QA_SANITIZER_REPORT before main(), and what a sanitizer prints is copied there. The mapping
 * outlasts fork, chroot, a change of user, seccomp and SIGKILL. qa/run reads the file. */
#include <fcntl.h>

#include "os/privilege.h"
#include <linux/capability.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* qa/run makes the file, of this size. */
static struct {
    _Atomic uint64_t used;
    char text[65536 - sizeof(uint64_t)];
} * report;

__attribute__((constructor(101))) static void map_report(void)
{
    const char *path = getenv("QA_SANITIZER_REPORT");
    if (!path)
        return;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *mapped = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        perror("a sanitizer's report would be lost: cannot map $QA_SANITIZER_REPORT");
        _exit(EXIT_FAILURE);
    }
    close(fd);
    report = mapped;
}

/* It runs inside the sanitizers, so it may call nothing that they intercept. */
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text)
{
    if (!report)
        return;
    const volatile char *end = text;
    while (*end)
        end++;
    for (uint64_t at = atomic_fetch_add(&report->used, end - text);
         *text && at < sizeof(report->text);)
        report->text[at++] = *text++;
}

/* An allocation that fails is the program's to handle, as in a plain build. A small quarantine
 * keeps the sizes of processes near theirs. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=12:handle_abort="
           "1";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

/* The search for leaks at exit starts a tracer, which a process that cannot be traced, or has lost
 * /proc or its descriptors, cannot do. Other checks go on. */
int __lsan_is_turned_off(void)
{
    int threads = open("/proc/self/task", O_RDONLY | O_CLOEXEC), another = dup(threads);
    close(threads);
    return close(another) < 0 || (!prctl(PR_GET_DUMPABLE) && geteuid() != 0);
}

/* So that the agent, the publisher and the sampler are searched for leaks too, they stay traceable
 * and have no filter. The plain build tests those two things. */
struct error *__wrap_privilege_drop(enum reach reach, bool stays_traceable)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    syscall(SYS_capset, &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3 }, none);
    prctl(PR_SET_DUMPABLE, 1);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return NULL;
}

int __real_setrlimit(int resource, const struct rlimit *limit);

/* AddressSanitizer has reserved terabytes, so under these limits its next mapping would fail. */
int __wrap_setrlimit(int resource, const struct rlimit *limit)
{
    return resource == RLIMIT_AS || resource == RLIMIT_DATA ? 0 : __real_setrlimit(resource, limit);
}
