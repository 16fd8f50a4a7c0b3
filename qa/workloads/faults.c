/* A library for LD_PRELOAD, which makes chosen calls of the agent's programs wait or fail, and
 * steps their clock. It is steered, while they run, through three short text files in $FAULTS:
 *
 *   gate    a point of a job, as in `wait_at` below. Whoever gets there waits while the file names
 *           it, and capitalises the word to say so
 *   clock   seconds to add to the wall clock
 *   fail    "heap PID" or "lock 0": that process gets no more heap, or nobody any locked memory
 *
 * With $FAULTS_STOP_AT_FETCH, a client of pmcd stops itself each time that it has asked for values.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <arpa/inet.h>
#include <linux/perf_event.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* The definition that this one hides. */
#define NEXT(function)                                                                             \
    ({                                                                                             \
        static typeof(function) *next;                                                             \
        next ? next : (next = (typeof(function) *)dlsym(RTLD_NEXT, #function));                    \
    })

enum {
    FILE_BYTES = 32,
    PDU_FETCH = 0x7003,
    PDU_HIGHRES_FETCH = 0x7014,
};

static char *gate, *clock_step, *failure;

/* Mapped, since confined processes cannot open it. */
static char *map(const char *name)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/%s", getenv("FAULTS"), name);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    char *text = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return text == MAP_FAILED ? NULL : text;
}

__attribute__((constructor)) static void prepare(void)
{
    const char *name = program_invocation_short_name;
    if (!getenv("FAULTS") || !strstr(name, "flamegraph") || !strcmp(name, "pmflamegraph"))
        return;
    gate = map("gate");
    clock_step = map("clock");
    failure = map("fail");
}

static void wait_at(const char *point, const char *program)
{
    if (!gate || !strstr(program_invocation_short_name, program))
        return;
    if (!strncmp(gate, point, strlen(point)))
        *gate = (char)toupper(*point);
    while (!strncasecmp(gate, point, strlen(point)))
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ .tv_nsec = 5000000 }, NULL);
}

/* The worker exists, and no event yet. */
int eventfd(unsigned count, int flags)
{
    wait_at("starting", "helper");
    return NEXT(eventfd)(count, flags);
}

/* The last samples are still in the rings. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (request == PERF_EVENT_IOC_DISABLE)
        wait_at("finishing", "helper");
    return NEXT(ioctl)(fd, request, argument);
}

/* The renderer has the whole profile. */
FILE *fdopen(int fd, const char *modes)
{
    /* A build that counts lines opens its counters this way too, with a lock held. */
    if (strcmp(modes, "w") == 0)
        wait_at("drawing", "publisher");
    return NEXT(fdopen)(fd, modes);
}

/* Some of the job's files are in the store, and the graph is on its way. */
int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    if (strstr(to, ".svg"))
        wait_at("storing", "publisher");
    return NEXT(linkat)(fromfd, from, tofd, to, flags);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_step && clock_id == CLOCK_REALTIME)
        tp->tv_sec += strtol(clock_step, NULL, 10);
    return status;
}

static bool heap_is_exhausted(void)
{
    if (!failure || *failure != 'h' || strtol(failure + strlen("heap"), NULL, 10) != getpid())
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return heap_is_exhausted() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return heap_is_exhausted() ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return heap_is_exhausted() ? NULL : NEXT(realloc)(ptr, size);
}

/* As the kernel refuses a ring: it is a page more than a power of two. */
void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    if (failure && *failure == 'l' && fd >= 0 && flags & MAP_SHARED &&
        __builtin_popcountl(len - getpagesize()) == 1) {
        errno = EPERM;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    uint32_t header[2] = { 0 };
    memcpy(header, buf, n < sizeof(header) ? 0 : sizeof(header));
    ssize_t sent = NEXT(send)(fd, buf, n, flags);
    uint32_t type = ntohl(header[1]);
    if (getenv("FAULTS_STOP_AT_FETCH") && (type == PDU_FETCH || type == PDU_HIGHRES_FETCH))
        raise(SIGSTOP);
    return sent;
}
