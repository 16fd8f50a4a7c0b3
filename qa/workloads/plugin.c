/* A library for shapes.c. Builds that differ only in -DWORK=name have the same layout. */
#include <time.h>

#ifndef WORK
#define WORK work
#endif

__attribute__((noinline)) void WORK(void)
{
    for (volatile int i = 0; i < 200000; i++)
        continue;
}

void plugin_run(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * 1000; clock() < end;)
        WORK();
}
