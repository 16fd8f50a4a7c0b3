/* Waits, faults and switches whose amounts are known. Each scene prints "NAME AMOUNT" for its
 * functions, by its own clock in microseconds or by count.
 *
 *   waits naps ROUNDS | deadlock | crowd MS | faults PAGES | rally MS [LONG_MS]
 *   waits many THREADS MS [PERIOD_MS] | relay THREADS MS | forks MS
 *
 * If $GATE names a FIFO, it first waits for a line from that. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Neither inlined nor merged with its twin, and no tail call leaves it. */
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static double clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static double now_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

/* Returns its time off the CPU: entering and leaving a sleep takes some on it. */
static double nap(long us)
{
    double before = now_us() - clock_us(CLOCK_THREAD_CPUTIME_ID);
    nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
    return now_us() - clock_us(CLOCK_THREAD_CPUTIME_ID) - before;
}

static void stay_on(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
}

FRAME static double compute(double us)
{
    double before = now_us(), until = clock_us(CLOCK_THREAD_CPUTIME_ID) + us;
    while (clock_us(CLOCK_THREAD_CPUTIME_ID) < until)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    return now_us() - before;
}

FRAME static double short_nap(void)
{
    return nap(2000);
}

FRAME static double middle_nap(void)
{
    return nap(12000);
}

FRAME static double long_nap(void)
{
    return nap(60000);
}

static void naps(long rounds)
{
    double begin = now_us(), in_short = 0, in_middle = 0, in_long = 0, in_compute = 0;
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < 10; i++)
            in_short += short_nap();
        in_middle += middle_nap() + middle_nap();
        in_compute += compute(30000);
        in_long += long_nap();
    }
    printf("short_nap %.0f\nmiddle_nap %.0f\nlong_nap %.0f\ncompute %.0f\nelapsed %.0f\n", in_short,
           in_middle, in_long, in_compute, now_us() - begin);
}

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold_one;

FRAME static void lock_both(int first)
{
    pthread_mutex_lock(&locks[first]);
    if (pthread_barrier_wait(&both_hold_one))
        puts("ready"), fflush(stdout);
    pthread_mutex_lock(&locks[!first]);
}

FRAME static void *debit(void *unused)
{
    lock_both(0);
    return unused;
}

FRAME static void credit(void)
{
    lock_both(1);
}

static void deadlock(void)
{
    pthread_t other;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&other, NULL, debit, NULL);
    credit();
}

FRAME static void *jostle(void *us)
{
    compute(*(double *)us);
    return NULL;
}

/* Two threads that want one CPU. */
static void crowd(double us)
{
    pthread_t other;
    stay_on(sched_getcpu());
    pthread_create(&other, NULL, jostle, &us);
    jostle(&us);
    pthread_join(other, NULL);
}

static void touch(long pages, long pause_us)
{
    long size = getpagesize();
    volatile char *memory =
        mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        memory[page * size] = 1;
        if (pause_us && page % 2)
            nap(pause_us);
    }
    munmap((void *)memory, pages * size);
}

FRAME static void touch_few(long pages, long pause_us)
{
    touch(pages, pause_us);
}

FRAME static void touch_many(long pages, long pause_us)
{
    touch(pages, pause_us);
}

/* A few are spread out in time, and many come as fast as they can. */
static void faults(long pages)
{
    long rounds = pages > 10000 ? pages / 10000 : 1, each = pages / rounds;
    touch(2, 1);
    for (long round = 0; round < rounds; round++) {
        touch_few(each / 4, rounds > 1 ? 0 : 2000);
        touch_many(each / 4 * 3, rounds > 1 ? 0 : 2000);
    }
    printf("touch_few %ld\ntouch_many %ld\n", each / 4 * rounds, each / 4 * 3 * rounds);
}

/* Two threads on one CPU pass a byte to and fro. The server works for as long as the byte says. */
static int to_server[2], to_client[2];
static double turns_per_us;

static void work(double us)
{
    for (volatile long i = us * turns_per_us; i > 0; i--)
        continue;
}

FRAME static void *serve(void *unused)
{
    for (unsigned char us; read(to_server[0], &us, 1) == 1;) {
        work(us);
        if (write(to_client[1], &us, 1) != 1)
            break;
    }
    return unused;
}

static double ask(unsigned char us)
{
    double before = now_us();
    if (write(to_server[1], &us, 1) != 1 || read(to_client[0], &us, 1) != 1)
        exit(1);
    return now_us() - before;
}

FRAME static double quick_call(void)
{
    return ask(4);
}

FRAME static double slow_call(void)
{
    return ask(20);
}

FRAME static double rare_wait(long us)
{
    return nap(us);
}

/* A call's wait is its time less the client's own on the CPU, which is alike for both. */
static void rally(double us, long long_us)
{
    stay_on(sched_getcpu());
    turns_per_us = 1;
    double before = clock_us(CLOCK_THREAD_CPUTIME_ID);
    work(1e7);
    turns_per_us = 1e7 / (clock_us(CLOCK_THREAD_CPUTIME_ID) - before);
    pthread_t server;
    if (pipe(to_server) || pipe(to_client) || pthread_create(&server, NULL, serve, NULL))
        exit(1);
    pthread_setname_np(server, "server");

    double begin = now_us(), in_quick = 0, in_slow = 0, in_rare = 0;
    long rounds = 0;
    before = clock_us(CLOCK_THREAD_CPUTIME_ID);
    for (; in_quick + in_slow < us || rounds < 400; rounds++) {
        in_quick += quick_call();
        in_slow += slow_call();
        if (!in_rare && long_us && in_quick + in_slow > us / 2)
            in_rare = rare_wait(long_us);
    }
    double own = clock_us(CLOCK_THREAD_CPUTIME_ID) - before, elapsed = now_us() - begin;
    printf(
        "quick_call %.0f\nslow_call %.0f\nrare_wait %.0f\nelapsed %.0f\nswitches_a_second %.0f\n",
        in_quick - own / 2, in_slow - own / 2, in_rare, elapsed,
        4e6 * rounds / (elapsed - in_rare));
}

/* Many threads that each wake twice in a period, after a quarter and three quarters of it. */
static long period_us;
static double until_us;
static _Atomic long lifetimes_us, in_quarter_us, in_rest_us;

FRAME static void sleep_us(long us)
{
    nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
}

FRAME static void quarter_nap(void)
{
    sleep_us(period_us / 4);
}

FRAME static void rest_nap(void)
{
    sleep_us(period_us / 4 * 3);
}

FRAME static void *doze(void *offset_us)
{
    double in_quarter = 0, in_rest = 0;
    sleep_us((long)offset_us);
    for (double now = now_us(); now < until_us;) {
        quarter_nap();
        double between = now_us();
        rest_nap();
        in_quarter += between - now;
        now = now_us();
        in_rest += now - between;
    }
    in_quarter_us += (long)(in_quarter);
    in_rest_us += (long)(in_rest);
    lifetimes_us += (long)(now_us());
    return NULL;
}

static pthread_t start_thread_with(void *(*function)(void *), long argument)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (pthread_create(&thread, &small, function, (void *)argument))
        exit(1);
    return thread;
}

static void many(long count, double us, long period)
{
    double begin = now_us();
    pthread_t *threads = calloc(count, sizeof(*threads));
    period_us = period;
    until_us = begin + us;
    for (long i = 0; i < count; i++) {
        threads[i] = start_thread_with(doze, random() % period_us);
        lifetimes_us -= (long)(now_us());
    }
    puts("ready"), fflush(stdout);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("quarter_nap %ld\nrest_nap %ld\nlifetimes %.0f\n", in_quarter_us, in_rest_us,
           lifetimes_us + now_us() - begin);
    free(threads);
}

/* Lines of threads that live for about 20 ms, each of which starts the next. */
static _Atomic long lines_running;

FRAME static void *run_leg(void *unused)
{
    double begin = now_us();
    sleep_us(10000 + random() % 20000);
    bool goes_on = now_us() < until_us;
    if (goes_on)
        pthread_detach(start_thread_with(run_leg, 0));
    lifetimes_us += (long)(now_us() - begin);
    lines_running -= !goes_on;
    return unused;
}

static void relay(long count, double us)
{
    until_us = now_us() + us;
    lines_running = count;
    while (count--)
        pthread_detach(start_thread_with(run_leg, 0));
    while (lines_running)
        sleep_us(10000);
    printf("lifetimes %ld\n", lifetimes_us);
}

/* One child after another, each of which lives for about 20 ms. */
static void forks(double us)
{
    double *lived =
        mmap(NULL, sizeof(*lived), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (double end = now_us() + us, begin; (begin = now_us()) < end; wait(NULL)) {
        long nap_us = 10000 + random() % 20000;
        if (fork() == 0) {
            sleep_us(nap_us);
            *lived += now_us() - begin;
            _exit(0);
        }
    }
    printf("lifetimes %.0f\n", *lived);
}

FRAME static void await_gate(const char *gate)
{
    char line;
    int fd = open(gate, O_RDONLY);
    if (fd < 0 || read(fd, &line, 1) != 1)
        exit(1);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    long amount = argc > 2 ? atol(argv[2]) : 1;
    const char *gate = getenv("GATE");
    if (gate)
        await_gate(gate);
    if (!strcmp(scene, "naps"))
        naps(amount);
    else if (!strcmp(scene, "deadlock"))
        deadlock();
    else if (!strcmp(scene, "crowd"))
        crowd(amount * 1e3);
    else if (!strcmp(scene, "faults"))
        faults(amount);
    else if (!strcmp(scene, "rally"))
        rally(amount * 1e3, argc > 3 ? atol(argv[3]) * 1000 : 0);
    else if (!strcmp(scene, "many") && argc > 3)
        many(amount, atol(argv[3]) * 1e3, argc > 4 ? atol(argv[4]) * 1000 : 200000);
    else if (!strcmp(scene, "relay") && argc > 3)
        relay(amount, atol(argv[3]) * 1e3);
    else if (!strcmp(scene, "forks"))
        forks(amount * 1e3);
    else
        return 2;
    return 0;
}
