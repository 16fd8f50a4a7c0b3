/* planted SEED SECONDS [quiet]: a server of 200 handlers, which all spend their time in burn().
 * Its load and each handler's popularity drift. In each round of SECONDS, 12 handlers chosen at
 * random also have bursts. Those of four write a file, take memory, read or send datagrams; any
 * other request does a little of that now and then.
 *
 * It prints "START EFFECT HANDLER" for these four in each round. With `quiet`, it uses no CPU time
 * to speak of and sends nothing, but has the other effects. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum effect {
    WRITES,
    MEMORY,
    READS,
    DATAGRAMS,
    NO_EFFECT
};

enum {
    HANDLERS = 200,
    BURSTERS = 12,
    PIECE_BYTES = 16 << 10,
    MOST_PIECES = 16384,
};

#define REQUEST_SECONDS 0.002
#define BURST_SHARE 0.2 /* of the ordinary requests, for each handler in a burst */

static const char *const effect_names[] = { "writes", "memory", "reads", "datagrams" };
static bool is_quiet;
static int file, zeros, self;
static char *pieces;
static size_t pieces_held;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void burn(void)
{
    double end = now(CLOCK_THREAD_CPUTIME_ID) + REQUEST_SECONDS;
    while (!is_quiet && now(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int turn = 0; turn < 20000; turn++)
            continue;
}

__attribute__((noinline)) static void act(enum effect effect)
{
    static char bytes[PIECE_BYTES];
    ssize_t done = 0;
    if (effect == WRITES)
        done = write(file, bytes, sizeof(bytes));
    else if (effect == MEMORY && pieces_held < MOST_PIECES)
        memset(pieces + PIECE_BYTES * pieces_held++, 1, PIECE_BYTES);
    else if (effect == READS)
        done = read(zeros, bytes, sizeof(bytes));
    else if (effect == DATAGRAMS && !is_quiet)
        done = send(self, bytes, 100, 0) < 0 ? -1 : recv(self, bytes, 100, 0);
    if (done < 0)
        abort();
}

/* clang-format off */
#define TEN(DO, a, b) DO(a##b##0) DO(a##b##1) DO(a##b##2) DO(a##b##3) DO(a##b##4) \
    DO(a##b##5) DO(a##b##6) DO(a##b##7) DO(a##b##8) DO(a##b##9)
#define HUNDRED(DO, a) TEN(DO, a, 0) TEN(DO, a, 1) TEN(DO, a, 2) TEN(DO, a, 3) TEN(DO, a, 4) \
    TEN(DO, a, 5) TEN(DO, a, 6) TEN(DO, a, 7) TEN(DO, a, 8) TEN(DO, a, 9)
/* The text keeps the compiler from merging them, and from making the last call a jump. */
#define DEFINE(n) static void handler_##n(enum effect effect) { burn(); act(effect); __asm__ volatile("/* " #n " */"); }
#define ADDRESS(n) handler_##n,
HUNDRED(DEFINE, 0) HUNDRED(DEFINE, 1)
static void (*const handlers[HANDLERS])(enum effect) = { HUNDRED(ADDRESS, 0) HUNDRED(ADDRESS, 1) };
/* clang-format on */

static struct burster {
    int handler;
    bool is_on;
    double until;
} bursters[BURSTERS];
static double popularity[HANDLERS], load;

static void begin_round(double start)
{
    for (int i = 0; i < BURSTERS; i++) {
        /* Each has handlers of its own to choose from. */
        int handler = i + BURSTERS * (int)(lrand48() % (HANDLERS / BURSTERS));
        bursters[i] = (struct burster){ handler, .until = start + 20 * drand48() };
        if (i < NO_EFFECT)
            printf("%.0f %s handler_%03d\n", start, effect_names[i], handler);
    }
    fflush(stdout);
}

static void drift(double time)
{
    load = 0.95 * load + 0.3 * (drand48() - 0.5);
    for (int i = 0; i < HANDLERS; i++)
        popularity[i] = 0.95 * popularity[i] + 0.6 * (drand48() - 0.5);
    for (struct burster *burster = bursters; burster < bursters + BURSTERS; burster++)
        if (time >= burster->until) {
            burster->is_on = !burster->is_on;
            burster->until = time + (burster->is_on ? 2 + 8 * drand48() : 4 + 26 * drand48());
        }
    size_t freed = pieces_held / 100;
    pieces_held -= freed;
    madvise(pieces + PIECE_BYTES * pieces_held, PIECE_BYTES * freed, MADV_DONTNEED);
    if (lseek(file, 0, SEEK_END) > 32 << 20 && ftruncate(file, 0) < 0)
        abort();
}

static void serve(void)
{
    int handler;
    do
        handler = (int)(lrand48() % HANDLERS);
    while (4 * drand48() > exp(popularity[handler]));
    handlers[handler](drand48() < 0.2 ? lrand48() % NO_EFFECT : NO_EFFECT);
    for (int i = 0; i < BURSTERS; i++)
        if (bursters[i].is_on && drand48() < BURST_SHARE)
            handlers[bursters[i].handler](i < NO_EFFECT ? i : NO_EFFECT);
}

static bool open_all(void)
{
    struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof(address);
    file = open(".", O_TMPFILE | O_WRONLY | O_APPEND, 0600);
    zeros = open("/dev/zero", O_RDONLY);
    self = socket(AF_INET, SOCK_DGRAM, 0);
    pieces = mmap(NULL, (size_t)PIECE_BYTES * MOST_PIECES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pieces, (size_t)PIECE_BYTES * MOST_PIECES, MADV_NOHUGEPAGE);
    return file >= 0 && zeros >= 0 && pieces != MAP_FAILED &&
           bind(self, (void *)&address, size) == 0 &&
           getsockname(self, (void *)&address, &size) == 0 &&
           connect(self, (void *)&address, size) == 0;
}

int main(int argc, char **argv)
{
    if (argc < 3 || !open_all())
        return 2;
    srand48(strtol(argv[1], NULL, 10));
    is_quiet = argc > 3;
    double next_round = floor(now(CLOCK_REALTIME)), next_drift = 0;
    for (;;) {
        double time = now(CLOCK_REALTIME);
        if (time >= next_round) {
            begin_round(next_round);
            next_round += strtod(argv[2], NULL);
        }
        if (time >= next_drift) {
            drift(time);
            next_drift = time + 0.7;
        }
        for (int i = 0; i < 10; i++)
            serve();
        usleep((useconds_t)((is_quiet ? 50000 : 15000) * exp(load)));
    }
}
