/* Programs that allocate, and some that leak: blocks SHAPE MILLISECONDS. If $GATE is set, it first
 * reads a line from that FIFO. In the end it prints what it did, and waits to be killed if $STAY is
 * set. Every leak is in leak(), and is 5% of the bytes allocated. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

enum {
    SMALL = 256,
    LARGE = 1 << 20,
    ROUND = 19,    /* temporaries to a leak */
    QUEUED = 2000, /* temporaries that live for that many more */
    OLD_BYTES = 32 << 20,
    HUGE_BYTES = 2 << 20,
    THREADS = 4,
};

static _Thread_local uint64_t calls, bytes, leaked, rounds;
static void *volatile sink;
static void *queue[QUEUED];
static char *old;

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

FRAME void work(unsigned steps)
{
    while (steps--)
        __asm__ volatile("");
}

static inline __attribute__((always_inline)) void *touched(char *block, size_t size)
{
    calls++;
    bytes += size;
    for (size_t at = 0; at < size; at += 4096)
        block[at] = 1;
    return sink = block;
}

/* All go through one wrapper, as in many programs. */
FRAME void *allocate(size_t size)
{
    return touched(malloc(size), size);
}

FRAME void *map(size_t size)
{
    return touched(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   size);
}

FRAME void temporary(size_t size, unsigned steps)
{
    free(allocate(size));
    work(steps);
}

FRAME void queued(void)
{
    void **slot = &queue[calls % QUEUED];
    free(*slot);
    *slot = allocate(SMALL);
    work(20);
}

FRAME void temporary_mapping(void)
{
    munmap(map(LARGE), LARGE);
    sink = NULL;
}

FRAME void leak(void *(*get)(size_t), size_t size)
{
    *(char *)get(size) = 'L';
    leaked += size;
}

FRAME void often(void)
{
    for (int i = 0; i < 12; i++)
        temporary(64, 20);
}

FRAME void seldom(void)
{
    temporary(256, 20);
    sink = NULL;
}

/* often() has 75% of the bytes. */
static void split(void)
{
    often();
    seldom();
}

static void same(void)
{
    for (int i = 0; i < ROUND; i++)
        temporary(SMALL, 20);
    leak(allocate, SMALL);
}

static void steady(void)
{
    for (int i = 0; i < ROUND; i++)
        queued();
}

static void lasting(void)
{
    steady();
    leak(allocate, SMALL);
}

static void large(void)
{
    temporary(LARGE, 200000);
    leak(allocate, LARGE / ROUND);
}

static void slow(void)
{
    same();
    usleep(100000);
}

static void churning(void)
{
    temporary_mapping();
}

static void mapped(void)
{
    for (int i = 0; i < ROUND; i++)
        temporary_mapping();
    leak(map, LARGE);
    usleep(20000);
}

FRAME void rewrite(void)
{
    memset(old, 2, OLD_BYTES);
    sink = old;
}

/* After a fork, every page that it had faults again. */
static void forking(void)
{
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    rewrite();
    leak(map, LARGE);
    usleep(100000);
}

FRAME void *map_huge(size_t size)
{
    char *start = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start += -(uintptr_t)start % size;
    madvise(start, size, MADV_HUGEPAGE);
    return touched(start, size);
}

static void huge(void)
{
    leak(map_huge, HUGE_BYTES);
    usleep(100000);
}

/* 1,000 bytes from each function, and 2,000 from realloc(), of which that block is kept. */
FRAME void family(void)
{
    void *aligned = NULL;
    free(sink = malloc(1000));
    free(sink = calloc(10, 100));
    free(sink = aligned_alloc(8, 1000));
    free(sink = memalign(256, 1000));
    if (posix_memalign(&aligned, 8, 1000) == 0)
        free(sink = aligned);
    sink = NULL;
    sink = realloc(sink, 1000);
    sink = realloc(sink, 2000);
    calls += 7, bytes += 8000, leaked += 2000;
    usleep(50000);
}

static const struct {
    const char *name;
    void (*round)(void);
} shapes[] = {
    { "split", split },       { "threads", split },   { "same", same }, { "steady", steady },
    { "lasting", lasting },   { "large", large },     { "slow", slow }, { "mapped", mapped },
    { "churning", churning }, { "forking", forking }, { "huge", huge }, { "family", family },
};

static void (*chosen)(void);
static uint64_t end_ns;
static _Atomic uint64_t all_calls, all_bytes, all_leaked, all_rounds;

static void *run(void *unused)
{
    int batch =
        chosen == split || chosen == same || chosen == steady || chosen == lasting ? 100 : 1;
    while (now_ns(CLOCK_MONOTONIC) < end_ns)
        for (int i = 0; i < batch; i++, rounds++)
            chosen();
    all_calls += calls, all_bytes += bytes, all_leaked += leaked, all_rounds += rounds;
    return unused;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(*shapes); i++)
        chosen = strcmp(argv[1], shapes[i].name) ? chosen : shapes[i].round;
    if (!chosen)
        return 2;
    if (chosen == forking)
        old = memset(malloc(OLD_BYTES), 1, OLD_BYTES);
    FILE *gate = getenv("GATE") ? fopen(getenv("GATE"), "r") : NULL;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (gate && setvbuf(gate, NULL, _IONBF, 0) == 0)
        fgetc(gate);
    uint64_t cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    end_ns = now_ns(CLOCK_MONOTONIC) + strtoull(argv[2], NULL, 10) * 1000000;
    pthread_t threads[THREADS];
    int count = strcmp(argv[1], "threads") ? 0 : THREADS;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    run(NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("calls %lu\nbytes %lu\nleaked %lu\nrounds %lu\ncpu_ns %lu\n", (uint64_t)all_calls,
           (uint64_t)all_bytes, (uint64_t)all_leaked, (uint64_t)all_rounds,
           now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns);
    if (getenv("STAY"))
        pause();
    return 0;
}
