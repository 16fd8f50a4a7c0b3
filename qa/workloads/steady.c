/* Does steps of some microseconds for ever.
 *
 *   steady alone      one thread, which never waits
 *   steady together   two threads on one CPU take turns, with 8 us of work in each
 *   steady apart      likewise on two CPUs, so that each switch is to or from the idle task
 *   steady bare       as `together`, with no work
 *
 * If descriptors 3 and 4 are open, it waits for a byte on 3, runs for 20 ms, prints its steps a
 * second, and writes a byte to 4. So two copies can take turns. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, noipa))

static long multiplications = 6000;
static int there[2], back[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each waits for the one before, so its speed does not depend on where the code or stack lies. */
static inline __attribute__((always_inline)) void multiply(long count)
{
    for (unsigned long number = 3; count > 0; count--) {
        number *= number + 2;
        __asm__ volatile("" : "+r"(number));
    }
}

VISIBLE static void three_quarters(void)
{
    multiply(multiplications * 3 / 4);
}

VISIBLE static void one_quarter(void)
{
    multiply(multiplications / 4);
}

static void step(void)
{
    three_quarters();
    one_quarter();
}

static void stay_on(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
}

static void *answer(void *cpu)
{
    stay_on(*(int *)cpu);
    for (char byte; read(there[0], &byte, 1) == 1;) {
        step();
        if (write(back[1], &byte, 1) != 1)
            break;
    }
    return NULL;
}

static double run_turn(int alone)
{
    double began = now();
    long steps = 0;
    for (char byte = 0; steps % 64 || now() < began + 0.02; steps += 2) {
        step();
        if (alone)
            step();
        else if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            exit(1);
    }
    return (double)steps / (now() - began);
}

int main(int argc, char **argv)
{
    int takes_turns = fcntl(3, F_GETFD) >= 0 && fcntl(4, F_GETFD) >= 0;
    if (argc != 2 || pipe(there) || pipe(back))
        return 2;
    int alone = strcmp(argv[1], "alone") == 0, other_cpu = strcmp(argv[1], "apart") == 0;
    multiplications = strcmp(argv[1], "bare") == 0 ? 0 : multiplications;
    pthread_t other;
    if (!alone)
        pthread_create(&other, NULL, answer, &other_cpu);
    stay_on(0);
    for (char byte = 0; !takes_turns || read(3, &byte, 1) == 1;) {
        double rate = run_turn(alone);
        if (takes_turns && (dprintf(STDOUT_FILENO, "%.0f\n", rate) < 0 || write(4, &byte, 1) != 1))
            return 1;
    }
    return 0;
}
