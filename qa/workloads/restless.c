/* A target for faults: busy a third of the time, on a stack so deep that its samples are held.
 * SIGUSR1 makes it exec itself, after which it works in another function. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t must_exec;

static void on_signal(int number)
{
    must_exec = number;
}

__attribute__((always_inline)) static inline void work_and_rest(void)
{
    volatile char depth[100000];
    for (clock_t until = clock() + CLOCKS_PER_SEC / 1000; clock() < until;)
        for (unsigned i = 0; i < 10000; i++)
            depth[i] = 0;
    depth[0] = 0;
    usleep(2000 + depth[0]);
}

__attribute__((noipa)) static void before_exec(void)
{
    work_and_rest();
}

__attribute__((noipa)) static void after_exec(void)
{
    work_and_rest();
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_signal);
    while (!must_exec)
        argc > 1 ? after_exec() : before_exec();
    return execl(argv[0], argv[0], "again", NULL);
}
