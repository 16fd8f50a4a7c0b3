/* Spends a fixed amount of work in inner(), which is inlined into outer(). */

static inline __attribute__((always_inline)) void inner(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

/* The call of an empty function makes this no leaf, so it gets a frame. */
static __attribute__((noipa)) void rest(void)
{
}

static __attribute__((noipa)) void outer(void)
{
    inner();
    rest();
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        outer();
    return 0;
}
