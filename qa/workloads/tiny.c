/* The smallest library with all that names and unwinding read: a stub, an inlined call, a chosen
 * function, frames of fixed and of varying size, and a signal handler's return. It is never run. */

int imported(int *number);

static inline __attribute__((always_inline)) int inlined(int number)
{
    return imported(&number) + number;
}

static __attribute__((noinline)) int aligned(int count)
{
    int fixed __attribute__((aligned(64))) = count;
    return imported(__builtin_alloca(count)) + imported(&fixed);
}

static void *choose(void)
{
    return aligned;
}

static int chosen(int count) __attribute__((ifunc("choose")));

__attribute__((naked, used)) static void restore(void)
{
    __asm__("mov $15, %rax; syscall");
}

int last(int number)
{
    return inlined(number) + aligned(number) + chosen(number);
}
