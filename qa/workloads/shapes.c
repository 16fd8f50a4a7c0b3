/* Call stacks of known shape, each burning a given CPU time: shapes SHAPE MILLISECONDS [NUMBER...]
 * With GATE set in the environment, it first waits for a line from the FIFO of that name. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static long milliseconds;
static char **arguments;

static long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define FOR_MS(ms) for (long end = cpu_us() + (ms)*1000; cpu_us() < end;)

FRAME void burn(long ms)
{
    FOR_MS(ms)
    {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

#define DEFINE_BURNER(name)                                                                        \
    FRAME void name(long ms)                                                                       \
    {                                                                                              \
        burn(ms);                                                                                  \
        __asm__ volatile("# " #name);                                                              \
    }

DEFINE_BURNER(half)
DEFINE_BURNER(three_tenths)
DEFINE_BURNER(fifth)
DEFINE_BURNER(first_part)
DEFINE_BURNER(second_part)

FRAME void split(void)
{
    for (long done = 0; done < milliseconds; done += 100) {
        half(50);
        three_tenths(30);
        fifth(20);
    }
}

/* With `touched` false, most of each frame's pages are never made present. */
FRAME void recurse(long depth, long bytes, int touched)
{
    char *volatile frame = alloca(bytes);
    if (touched)
        memset(frame, 1, bytes);
    if (depth > 1)
        recurse(depth - 1, bytes, touched);
    else
        burn(milliseconds);
    STAY();
}

FRAME void deep(void)
{
    recurse(atol(arguments[0]), atol(arguments[1]), !arguments[2]);
    STAY();
}

#define DEFINE_LARGE_FRAME(name, call)                                                             \
    FRAME void name(void)                                                                          \
    {                                                                                              \
        char room[6 * 1024] = { 0 };                                                               \
        __asm__ volatile("" : : "r"(room) : "memory");                                             \
        call;                                                                                      \
        STAY();                                                                                    \
    }

DEFINE_LARGE_FRAME(large_inner, burn(milliseconds))
DEFINE_LARGE_FRAME(large_middle, large_inner())
DEFINE_LARGE_FRAME(large_outer, large_middle())

FRAME void *deep_thread(void *unused)
{
    deep();
    return unused;
}

static void run_thread(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 << 20);
    pthread_t thread;
    pthread_create(&thread, &attributes, body, argument);
    pthread_join(thread, NULL);
}

FRAME void deep_in_thread(void)
{
    run_thread(deep_thread, NULL);
}

FRAME void huge_frame(void)
{
    recurse(1, 1 << 20, 0);
    STAY();
}

/* Small frames take the place of a huge one. */
FRAME void *huge_then_deep(void *unused)
{
    huge_frame();
    recurse(300, 1000, 1);
    STAY();
    return unused;
}

FRAME void huge_in_thread(void)
{
    run_thread(huge_then_deep, NULL);
}

static volatile sig_atomic_t handled;

FRAME void handler(int number)
{
    burn(milliseconds);
    handled = number;
}

FRAME void interrupted(void)
{
    ualarm(1000, 0);
    while (!handled)
        continue;
}

FRAME void in_handler(void)
{
    static char other_stack[65536];
    if (arguments[0])
        sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
    interrupted();
    STAY();
}

FRAME void coroutine(void)
{
    burn(milliseconds);
    STAY();
}

FRAME void in_coroutine(void)
{
#ifdef __GLIBC__
    static char stack[65536];
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    swapcontext(&caller, &callee);
#endif
}

FRAME void in_vdso(void)
{
    struct timespec now;
    FOR_MS(milliseconds)
    {
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

/* So short that much of its time is in its prologue, its epilogue and the PLT. */
FRAME long brief(const char *text)
{
#ifdef __aarch64__
    __asm__ volatile("" ::: "x19", "x20", "x21", "x22", "x23");
#else
    __asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15");
#endif
    return (long)strlen(text) + 1;
}

/* gcc describes a realigned frame of varying size by expressions. */
FRAME void realigned(const char *text)
{
    char aligned[64] __attribute__((aligned(64)));
    char *volatile varying = alloca(strlen(text) + 1);
    __asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
    for (int i = 0; i < 4; i++)
        brief(text);
}

FRAME void short_calls(void)
{
    const char *volatile text = "x";
    FOR_MS(milliseconds)
    {
        for (int i = 0; i < 10000; i++)
            realigned(text);
    }
}

FRAME int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(int));
}

FRAME void through_libc(void)
{
    static int numbers[2000];
    char text[64];
    FOR_MS(milliseconds)
    {
        for (int i = 0; i < 2000; i++)
            numbers[i] = (i * 7919) ^ snprintf(text, sizeof(text), "%g", i / 7.0);
        qsort(numbers, 2000, sizeof(int), compare);
    }
}

FRAME void in_kernel(void)
{
    static char block[1 << 16];
    FILE *zeros = fopen("/dev/zero", "r");
    FOR_MS(milliseconds / 2)
    {
        for (int i = 0; i < 100; i++)
            if (read(fileno(zeros), block, sizeof(block)) < 0)
                abort();
    }
    burn(milliseconds / 2);
    STAY();
}

/* The argument is "NAME:MILLISECONDS". */
FRAME void *named_thread(void *argument)
{
    char name[16];
    long ms = 0;
    sscanf(argument, "%15[^:]:%ld", name, &ms);
    prctl(PR_SET_NAME, name);
    burn(ms);
    return NULL;
}

FRAME void later_threads(void)
{
    burn(milliseconds);
    for (char **each = arguments; *each; each++)
        run_thread(named_thread, *each);
}

FRAME void *renaming_thread(void *unused)
{
    prctl(PR_SET_NAME, "before");
    first_part(milliseconds / 2);
    prctl(PR_SET_NAME, "after");
    second_part(milliseconds / 2);
    return unused;
}

FRAME void renamed(void)
{
    run_thread(renaming_thread, NULL);
}

static void wait_at_gate(void)
{
    FILE *gate = getenv("GATE") ? fopen(getenv("GATE"), "r") : NULL;
    if (gate) {
        fgetc(gate);
        fclose(gate);
    }
    unsetenv("GATE");
}

static pthread_barrier_t all_started;

FRAME void *crowd_member(void *number)
{
    pthread_barrier_wait(&all_started);
    if ((long)number % atol(arguments[1]) == 0)
        burn(milliseconds);
    return NULL;
}

/* COUNT threads that exist before the gate opens, of which every Nth then burns. */
FRAME void crowd(void)
{
    long count = atol(arguments[0]);
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, crowd_member, (void *)i) != 0)
            abort();
    wait_at_gate();
    pthread_barrier_wait(&all_started);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

FRAME void *survivor(void *unused)
{
    wait_at_gate();
    burn(milliseconds);
    return unused;
}

FRAME void first_thread_exits(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, survivor, NULL);
    pthread_exit(NULL);
}

/* The child burns, then runs the rest of the arguments. */
FRAME void forks(void)
{
    if (fork() == 0) {
        first_part(milliseconds);
        execvp(arguments[0], arguments);
        _exit(1);
    }
    wait(NULL);
}

/* Each library in turn, so that they come to lie at the same address. */
FRAME void plugins(void)
{
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        wait_at_gate();
        ((void (*)(long))dlsym(library, "plugin_run"))(milliseconds);
        dlclose(library);
    }
}

static void changes_user(void)
{
    split();
    if (setuid(atoi(arguments[0])) == 0)
        large_outer();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        int waits_itself;
    } shapes[] = {
        { "split", split },
        { "deep", deep },
        { "deep-thread", deep_in_thread },
        { "huge-frame", huge_in_thread },
        { "large-frames", large_outer },
        { "signal", in_handler },
        { "coroutine", in_coroutine },
        { "vdso", in_vdso },
        { "short-calls", short_calls },
        { "libc", through_libc },
        { "kernel", in_kernel },
        { "threads", later_threads },
        { "renamed", renamed },
        { "fork", forks },
        { "setuid", changes_user },
        { "crowd", crowd, 1 },
        { "leaderless", first_thread_exits, 1 },
        { "plugins", plugins, 1 },
    };
    for (size_t i = 0; argc > 2 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        milliseconds = atol(argv[2]);
        arguments = argv + 3;
        if (!shapes[i].waits_itself)
            wait_at_gate();
        shapes[i].run();
        return 0;
    }
    return 2;
}
