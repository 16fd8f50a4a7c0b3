/* Threads that wait in known ways. It writes the file `ready` once all have been started.
 *
 *   stuck waits       deadlocks, locks with known holders, a pool, a pipe and a busy thread
 *   stuck crowd N     N idle threads
 *   stuck blank       a thread with a large frame
 *   stuck contended   threads that fight over locks, and are never deadlocked */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define RETURN                                                                                     \
    __asm__ volatile("");                                                                          \
    return NULL

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, orders = PTHREAD_MUTEX_INITIALIZER,
                twice = PTHREAD_MUTEX_INITIALIZER, abandoned = PTHREAD_MUTEX_INITIALIZER, urgent,
                idle_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER, prices = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static pthread_mutex_t *on_heap;
static int ends[2];

static pthread_t start(const char *name, void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, argument) != 0)
        exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

FRAME static void *pay(void *unused)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&orders);
    RETURN;
}

FRAME static void *refund(void *unused)
{
    pthread_mutex_lock(&orders);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&accounts);
    RETURN;
}

FRAME static void *lock_once(void *lock)
{
    pthread_mutex_lock(lock);
    RETURN;
}

FRAME static void *lock_twice(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_lock(lock);
    RETURN;
}

FRAME static void *hold_and_sleep(void *unused)
{
    pthread_mutex_lock(on_heap);
    pthread_mutex_lock(&urgent);
    pthread_rwlock_wrlock(&catalog);
    pthread_rwlock_rdlock(&prices);
    pthread_barrier_wait(&both);
    sleep(3600);
    RETURN;
}

FRAME static void *read_locked(void *lock)
{
    pthread_rwlock_rdlock(lock);
    RETURN;
}

FRAME static void *write_locked(void *lock)
{
    pthread_rwlock_wrlock(lock);
    RETURN;
}

FRAME static void *await_work(void *unused)
{
    pthread_mutex_lock(&idle_lock);
    for (;;)
        pthread_cond_wait(&never, &idle_lock);
}

FRAME static void *await_reply(void *unused)
{
    char byte;
    if (read(ends[0], &byte, 1) < 0)
        exit(1);
    RETURN;
}

FRAME static void *spin(void *unused)
{
    for (;;)
        __asm__ volatile("");
}

FRAME static void *descend(void *depth)
{
    volatile char room[1024];
    room[0] = 0;
    if (depth)
        descend((char *)depth - 1);
    else
        sleep(3600);
    return room[0] ? depth : NULL;
}

/* Its frame is longer than the first copy of a stack, and all zeros. */
FRAME static void *clear_and_sleep(void *unused)
{
    char room[64 << 10];
    explicit_bzero(room, sizeof(room));
    sleep(3600);
    explicit_bzero(room, sizeof(room));
    RETURN;
}

/* Each takes one lock at a time, so that stacks of different moments can look like a cycle. */
FRAME static void *contend(void *first)
{
    for (size_t i = (size_t)first;; i++) {
        pthread_mutex_t *lock = i % 2 ? &accounts : &orders;
        pthread_mutex_lock(lock);
        usleep(300);
        pthread_mutex_unlock(lock);
    }
}

static pthread_t start_waits(void)
{
    pthread_mutexattr_t inherits;
    pthread_mutexattr_init(&inherits);
    pthread_mutexattr_setprotocol(&inherits, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&urgent, &inherits);
    on_heap = calloc(1, sizeof(*on_heap));
    pthread_t sleeper = start("sleeper", hold_and_sleep, NULL);
    pthread_barrier_wait(&both);
    start("payer", pay, NULL);
    start("refunder", refund, NULL);
    start("forgetful", lock_twice, &twice);
    pthread_join(start("quitter", lock_once, &abandoned), NULL);
    start("heir", lock_once, &abandoned);
    for (int i = 0; i < 3; i++)
        start("client", lock_once, on_heap);
    start("hurried", lock_once, &urgent);
    start("reader", read_locked, &catalog);
    start("writer", write_locked, &catalog);
    start("pricer", write_locked, &prices);
    for (int i = 0; i < 4; i++)
        start("pool", await_work, NULL);
    start("caller", await_reply, NULL);
    start("deep", descend, (void *)100);
    start("spinner", spin, NULL);
    return sleeper;
}

int main(int argc, char **argv)
{
    if (argc < 2 || pipe(ends) < 0)
        return 2;
    pthread_barrier_init(&both, NULL, 2);
    pthread_t last = strcmp(argv[1], "waits") == 0 ? start_waits() : 0;
    for (int i = 0; strcmp(argv[1], "crowd") == 0 && i < atoi(argv[2]); i++)
        last = start("pool", await_work, NULL);
    for (size_t i = 0; strcmp(argv[1], "contended") == 0 && i < 4; i++)
        last = start("contender", contend, (void *)i);
    if (strcmp(argv[1], "blank") == 0)
        last = start("blank", clear_and_sleep, NULL);
    fclose(fopen("ready", "w"));
    pthread_join(last, NULL);
    return 0;
}
