/* Spends its time in main > exported_work > hidden_work, with inlined_step inlined into the last.
 * Runs for as many milliseconds of CPU time as its argument says. */
#include <stdlib.h>
#include <time.h>

#ifndef ROUNDS
#define ROUNDS 1000000
#endif

static volatile long sink;

static inline __attribute__((always_inline)) void inlined_step(void)
{
    for (long i = 0; i < ROUNDS; i++)
        sink += i; /* the hot line */
}

static void hidden_work(void);

__attribute__((noinline)) void exported_work(void)
{
    hidden_work();
    sink++;
}

/* It follows an exported function, which must not get its samples once it is stripped. */
static __attribute__((noinline)) void hidden_work(void)
{
    inlined_step(); /* the inlined call */
    sink++;
}

int main(int argc, char **argv)
{
    clock_t end = argc > 1 ? strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000) : 0;
    while (clock() < end)
        exported_work();
    return 0;
}
