/* Does steps of 10 us for ever, and reports its progress as qa/support/runtimes.sh describes.
 *
 *   steady alone      one thread, which never waits
 *   steady together   two threads on one CPU take turns: 100,000 switches a second
 *   steady apart      likewise on two CPUs, so that each switch is to or from the idle task */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long turns_per_step = 10000000;
static int there[2], back[2];

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void step(void)
{
    for (volatile long turn = turns_per_step; turn > 0; turn--)
        continue;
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

int main(int argc, char **argv)
{
    if (argc != 2 || pipe(there) || pipe(back))
        return 2;
    int alone = strcmp(argv[1], "alone") == 0, other_cpu = strcmp(argv[1], "apart") == 0;
    double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    step();
    /* A turn through the pipes takes the rest. */
    double step_seconds = alone ? 10e-6 : 8e-6;
    turns_per_step = (long)((double)turns_per_step * step_seconds /
                            (seconds_on(CLOCK_THREAD_CPUTIME_ID) - before));
    pthread_t other;
    if (!alone) {
        pthread_create(&other, NULL, answer, &other_cpu);
        stay_on(0);
    }
    for (long steps = 0;; steps += 2) {
        char byte = 0;
        step();
        if (alone)
            step();
        else if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
        if (steps % 4000 == 0)
            dprintf(STDOUT_FILENO, "%ld %.6f\n", steps, seconds_on(CLOCK_MONOTONIC));
    }
}
