#include "analysis/code_origin.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

/* For frames whose module is not known, and for static programs. Sorted bytewise. */
// clang-format off
static const char *const c_functions[] = {
    "accept", "accept4", "bcmp", "brk", "calloc", "cfree", "clock_gettime", "clock_nanosleep",
    "clone", "clone3", "close", "connect", "copy_file_range", "do_futex_wait", "epoll_pwait",
    "epoll_pwait2", "epoll_wait", "execve", "fclose", "fcntl", "fcntl64", "fdatasync", "fflush",
    "fgets", "flock", "fopen", "fopen64", "fork", "fprintf", "fputs", "fread", "free", "fstat",
    "fstat64", "fsync", "ftruncate", "ftruncate64", "fwrite", "getc", "getchar", "getdelim",
    "getline", "gettimeofday", "ioctl", "lseek", "lseek64", "madvise", "malloc",
    "malloc_consolidate", "memchr", "memcmp", "memcpy", "memmove", "mempcpy", "memset", "mmap",
    "mmap64", "mprotect", "mremap", "msync", "munmap", "nanosleep", "new_do_write", "open",
    "open64", "openat", "openat64", "pause", "poll", "ppoll", "pread", "pread64", "preadv",
    "preadv64", "printf", "pselect", "putc", "puts", "pwrite", "pwrite64", "pwritev", "pwritev64",
    "qsort", "read", "readv", "realloc", "recv", "recvfrom", "recvmmsg", "recvmsg", "sched_yield",
    "select", "sem_clockwait", "sem_timedwait", "sem_wait", "semop", "semtimedop", "send",
    "sendfile", "sendfile64", "sendmmsg", "sendmsg", "sendto", "sigsuspend", "sigtimedwait",
    "sigwait", "sleep", "snprintf", "splice", "sprintf", "start_thread", "stat", "stat64", "strchr",
    "strcmp", "strcpy", "strlen", "strncmp", "strstr", "syscall", "sysmalloc", "tcache_get",
    "tcache_put", "unlink", "unlink_chunk", "usleep", "vfork", "vfprintf", "vsnprintf", "wait",
    "wait4", "waitid", "waitpid", "write", "writev",
};
// clang-format on

/* Each other list is of words, with a blank before and after each. */
static const char c_prefixes[] = " __ _IO_ _dl_ _int_ _start futex_ lll_ pthread_ runtime. runtime/"
                                 " syscall. internal/ std::sys:: std::sys_common:: ";
static const char c_modules[] = " libc. libc- libpthread. libpthread- libm. libm- librt. libgcc_s."
                                " ld- vdso] vdso+ ";

static const char standard_prefixes[] =
    " std:: core:: alloc:: <std:: <core:: <alloc:: bufio. bytes. fmt. io. net. os. reflect. sort."
    " strconv. strings. sync. time. ";
static const char standard_modules[] = " libstdc++. libc++. ";

static const char waiting_methods[] =
    " jdk.internal.misc.Unsafe. sun.misc.Unsafe. java.util.concurrent.locks. java.lang.Object.wait"
    " java.lang.Thread.sleep ";
static const char standard_classes[] = " java. javax. jdk. sun. java/ javax/ jdk/ sun/ ";
/* These are sought anywhere in a script's path. */
static const char package_places[] =
    " /site-packages/ /dist-packages/ /node_modules/ /gems/ /share/perl5/ /share/lua/ /lualib/ ";
static const char standard_places[] = " /lib/python /lib64/python /lib/ruby/ /share/ruby/ /perl/"
                                      " /perl-base/ /lib64/perl5/ ";
static const char standard_files[] = " <frozen <internal: node: ";

enum match {
    MATCH_WHOLE,
    MATCH_START,
    MATCH_ANYWHERE
};

static bool is_listed(const char *list, const char *text, enum match match)
{
    size_t size = strlen(text);
    for (const char *word = list + 1, *end; (end = strchr(word, ' ')); word = end + 1) {
        size_t length = end - word;
        if (match == MATCH_ANYWHERE ? memmem(text, size, word, length) != NULL
                                    : *word == *text && strncmp(text, word, length) == 0 &&
                                          (match == MATCH_START || size == length))
            return true;
    }
    return false;
}

static enum code_origin origin_of_script(const struct function *function)
{
    const char *file = function->path ?: function->file ?: "";
    if (*function->name == '[')
        return CODE_NONE;
    if (is_listed(waiting_methods, function->name, MATCH_START) ||
        text_ends_with(file, "/threading.py"))
        return CODE_SYSTEM;
    if (is_listed(package_places, file, MATCH_ANYWHERE))
        return CODE_PACKAGE;
    bool is_standard = is_listed(standard_classes, function->name, MATCH_START) ||
                       is_listed(standard_places, file, MATCH_ANYWHERE) ||
                       is_listed(standard_files, file, MATCH_START);
    return is_standard ? CODE_STANDARD : CODE_OWN;
}

static int by_text(const void *text, const void *entry)
{
    return strcmp(text, *(const char *const *)entry);
}

static enum code_origin origin_of_native(const struct function *function)
{
    const char *name = function->name, *path = function->module.path;
    /* An unnamed function is called after its module. */
    const char *module = *name == '[' ? name + 1 : path ? text_basename(path) : "";
    if (is_listed(c_modules, module, MATCH_START) ||
        bsearch(name, c_functions, COUNT_OF(c_functions), sizeof(*c_functions), by_text) ||
        is_listed(c_prefixes, name, MATCH_START) || text_equal(name, FRAME_UNKNOWN))
        return CODE_SYSTEM;
    if (is_listed(standard_modules, module, MATCH_START) ||
        is_listed(standard_prefixes, name, MATCH_START) || text_starts_with(name, "operator new") ||
        text_starts_with(name, "operator delete"))
        return CODE_STANDARD;
    bool is_installed =
        !path || text_starts_with(path, "/usr/lib") || text_starts_with(path, "/lib");
    return is_installed && strstr(module, ".so") ? CODE_PACKAGE : CODE_OWN;
}

enum code_origin code_origin_of(const struct function *function)
{
    switch (function->kind) {
    case FUNCTION_KIND_NATIVE:
        return text_equal(function->name, FRAME_LUA_TRACE) ? CODE_NONE : origin_of_native(function);
    case FUNCTION_KIND_SCRIPT:
    case FUNCTION_KIND_JIT:
        return origin_of_script(function);
    case FUNCTION_KIND_WAKER:
        return function->file ? origin_of_script(function) : origin_of_native(function);
    case FUNCTION_KIND_KERNEL:
        return CODE_KERNEL;
    case FUNCTION_KIND_THREAD:
        return CODE_OWN;
    default:
        return CODE_NONE;
    }
}

bool code_is_means_of_waiting(const char *name)
{
    static const char methods[] =
        " Lock TimedWait Wait lock lock_contended park sleep timed_wait"
        " timedwait wait wait_for wait_until wait_without_safepoint_check ";
    static const char endings[] = " _cond_timedwait _cond_wait _futex_wait _mutex_lock _sem_wait ";
    static const char of_postgres[] =
        " LWLockAcquire LWLockRelease LockAcquire LockRelease PGSemaphore ProcLockWakeup ProcSleep"
        " ProcWakeup SetLatch WaitEventSetWait WaitLatch WaitOnLock ";
    if (is_listed(of_postgres, name, MATCH_START))
        return true;
    const char *method = strrchr(name, ':');
    return method ? is_listed(methods, method + 1, MATCH_WHOLE)
                  : is_listed(endings, name, MATCH_ANYWHERE);
}

bool code_is_means_of_allocating(const char *name)
{
    /* Not allocate_buffers(), which knows what they are for. */
    for (const char *at = name; (at = strcasestr(at, "alloc")); at++)
        if (!islower((unsigned char)at[strlen("alloc")]))
            return true;
    return text_ends_with(name, "strdup") || text_ends_with(name, "strndup");
}

bool code_enters_kernel(const char *name)
{
    return is_listed(" entry_SYS asm_ ret_from_fork el0t_ el0_ el1h_ [kernel] ", name, MATCH_START);
}

bool code_is_entry(const char *name)
{
    static const char entries[] = " main main.main <module> <main> {main} ";
    return is_listed(entries, name, MATCH_WHOLE) || text_ends_with(name, "::main") ||
           text_ends_with(name, ".main") || text_equal(name, "(main chunk)") ||
           text_equal(name, "<top (required)>");
}
