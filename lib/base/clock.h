#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline uint64_t clock_monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t clock_wall_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

/* The CPU time of the calling thread. */
static inline uint64_t clock_thread_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The CPU time of all threads of a process; 0 if there is no such process. */
static inline uint64_t clock_process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (pid <= 0 || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
        return 0;
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* What to add to a monotonic time, to get the wall clock's. */
static inline uint64_t clock_wall_offset_ns(void)
{
    return clock_wall_ns() - clock_monotonic_ns();
}

/* The next monotonic time at which the wall clock is a multiple of `step_ns`. */
static inline uint64_t clock_next_boundary(uint64_t after_ns, uint64_t step_ns)
{
    /* Reading two clocks jitters, and must not yield the same boundary twice. */
    uint64_t soon_ns = after_ns + NS_PER_MS;
    return soon_ns + step_ns - (soon_ns + clock_wall_offset_ns()) % step_ns;
}

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){ .tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND };
}

static inline struct timeval clock_timeval(uint64_t ns)
{
    return (struct timeval){ .tv_sec = ns / NS_PER_SECOND,
                             .tv_usec = ns % NS_PER_SECOND / NS_PER_US };
}

static inline uint64_t clock_timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}
