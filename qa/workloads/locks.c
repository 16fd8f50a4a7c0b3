/* Threads that wait for locks and for each other, and time it themselves.
 *
 *   locks SHAPE MILLISECONDS [UNIT_MICROSECONDS [THREADS]]
 *
 * It prints the microseconds that all threads waited, and each side's part in that. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, noipa))

enum {
    MAX_THREADS = 1024,
    FRESH_LOCKS = 4096,
};

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER, *fresh_locks;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static const char *shape;
static _Atomic int64_t waits;
static uint64_t start_ns, end_ns, unit_ns = 2000000;
static _Atomic uint64_t waited_ns, rounds, contended, waiting, blamed_ns[2];

static int is(const char *name)
{
    return strcmp(shape, name) == 0;
}

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static void nap(uint64_t ns)
{
    nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

static void pass(uint64_t ns, int spins)
{
    if (!spins)
        nap(ns);
    for (uint64_t until = now_ns() + ns; spins && now_ns() < until;)
        continue;
}

/* One word has the number of waiters above the sum of all waits' ends less their starts. So one
 * read gives the time that all threads have waited so far. */
#define ONE_WAITER (1LL << 52)

static int64_t waited_until(uint64_t time_ns)
{
    int64_t sum = waits, waiters = (sum + ONE_WAITER / 2) / ONE_WAITER;
    return sum - waiters * ONE_WAITER + waiters * (int64_t)(time_ns - start_ns);
}

/* Returns how long it waited. As little as possible is done with the lock held. */
VISIBLE static uint64_t take_lock(pthread_mutex_t *mutex, int reads)
{
    if (mutex ? !pthread_mutex_trylock(mutex)
              : !(reads ? pthread_rwlock_tryrdlock : pthread_rwlock_trywrlock)(&index_lock))
        return 0;
    uint64_t began = now_ns();
    waits += ONE_WAITER - (began - start_ns);
    if (mutex)
        pthread_mutex_lock(mutex);
    else
        (reads ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&index_lock);
    uint64_t ended = now_ns();
    waits -= ONE_WAITER - (ended - start_ns);
    return ended - began;
}

static inline __attribute__((always_inline)) void hold(int is_long)
{
    pthread_mutex_t *mutex = is("rwlock") || is("readers") ? NULL
                             : is("fresh")                 ? &fresh_locks[rounds / 4 % FRESH_LOCKS]
                                                           : &ledger_lock;
    int spins = is("spin") || (is("mixed") && !is_long);
    uint64_t own_wait_ns = take_lock(mutex, is("readers") && is_long);
    int64_t before_ns = waited_until(now_ns());
    pass(is_long ? 3 * unit_ns : unit_ns, spins);
    int64_t caused_ns = waited_until(now_ns()) - before_ns;
    if (mutex)
        pthread_mutex_unlock(mutex);
    else
        pthread_rwlock_unlock(&index_lock);
    blamed_ns[is_long] += caused_ns;
    waited_ns += own_wait_ns;
    contended += own_wait_ns > 0;
    rounds++;
}

VISIBLE static void hold_long(void)
{
    hold(1);
}

VISIBLE static void hold_short(void)
{
    hold(0);
}

static void *contend(void *number)
{
    unsigned seed = (uintptr_t)number;
    while (now_ns() < end_ns) {
        if (rand_r(&seed) / 256 % 2)
            hold_long();
        else
            hold_short();
        pass(unit_ns / 4, is("spin"));
    }
    return NULL;
}

VISIBLE static void *idle_worker(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    for (;;)
        pthread_cond_wait(&has_work, &queue_lock);
    return unused;
}

VISIBLE static void *lock_forwards(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    for (waiting++; waiting < 2;)
        nap(100000);
    pthread_mutex_lock(&second_lock);
    return unused;
}

VISIBLE static void *lock_backwards(void *unused)
{
    pthread_mutex_lock(&second_lock);
    for (waiting++; waiting < 2;)
        nap(100000);
    puts("stuck");
    fflush(stdout);
    pthread_mutex_lock(&ledger_lock);
    return unused;
}

/* For kind=offwake: a client waits for answers of two lengths, over pipes. */
static inline __attribute__((always_inline)) void answer(int fd, char is_long)
{
    pass(is_long ? 3 * unit_ns : unit_ns, unit_ns < 500000);
    if (write(fd, &is_long, 1) != 1)
        exit(1);
}

VISIBLE static void answer_long(int fd)
{
    answer(fd, 1);
}

VISIBLE static void answer_short(int fd)
{
    answer(fd, 0);
}

static void *serve(void *ends)
{
    const int *fds = ends;
    /* So that on one CPU the client goes to sleep, and is not preempted by its own request. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
    for (char is_long; read(fds[0], &is_long, 1) == 1;)
        (is_long ? answer_long : answer_short)(fds[1]);
    return NULL;
}

VISIBLE static void await_answer(int in, int out, char is_long)
{
    static uint64_t began;
    began = began ?: now_ns();
    if (write(out, &is_long, 1) != 1 || read(in, &is_long, 1) != 1)
        exit(1);
    uint64_t ended = now_ns();
    waited_ns += ended - began;
    blamed_ns[(int)is_long] += ended - began;
    began = ended;
    rounds++;
}

VISIBLE static void ask(int in, int out)
{
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned seed = 1; now_ns() < end_ns;)
        await_answer(in, out, (char)(rand_r(&seed) / 256 % 2));
    /* It was not asleep while it ran. */
    uint64_t ran_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    waited_ns -= ran_ns;
    blamed_ns[0] -= ran_ns / 2;
    blamed_ns[1] -= ran_ns / 2;
}

VISIBLE static void *tick(void *unused)
{
    for (;;)
        nap(50000000);
    return unused;
}

static void ask_own_thread(void)
{
    int asks[2], answers[2];
    pthread_t thread;
    if (pipe(asks) < 0 || pipe(answers) < 0)
        exit(1);
    pthread_create(&thread, NULL, serve, (int[]){ asks[0], answers[1] });
    pthread_create(&thread, NULL, tick, NULL);
    ask(answers[0], asks[1]);
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    if (argc < 3)
        return 2;
    shape = argv[1];
    unit_ns = argc > 3 ? atof(argv[3]) * 1000 : unit_ns;
    size_t count = argc > 4 ? atoi(argv[4]) : 4;
    fresh_locks = calloc(FRESH_LOCKS, sizeof(*fresh_locks));
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[0], NULL, idle_worker, NULL);
    FILE *gate = getenv("GATE") ? fopen(getenv("GATE"), "r") : NULL;
    if (gate)
        fgetc(gate);
    start_ns = now_ns();
    end_ns = start_ns + atoll(argv[2]) * 1000000;
    if (is("deadlock")) {
        pthread_create(&threads[0], NULL, lock_forwards, NULL);
        lock_backwards(NULL);
    } else if (is("server")) {
        serve((int[]){ 3, 4 });
    } else if (is("client")) {
        ask(4, 3);
    } else if (is("ask")) {
        ask_own_thread();
    } else {
        for (size_t i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, contend, (void *)i);
        for (size_t i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
    printf("waited %lu\nlong %lu\nshort %lu\nrounds %lu\ncontended %lu\nran %lu\n",
           waited_ns / 1000, blamed_ns[1] / 1000, blamed_ns[0] / 1000, rounds, contended,
           clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000);
    return 0;
}
