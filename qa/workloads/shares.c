/* Spends 50, 30, 15 and 5 percent of its time in functions of those names, for ever. */
#define SPEND(share)                                                                               \
    __attribute__((noinline)) static void spend_##share(void)                                      \
    {                                                                                              \
        spin(share);                                                                               \
        __asm__ volatile(""); /* no tail call, so that the frame stays */                          \
    }

/* One loop for all, so that a turn costs the same wherever it is counted. */
__attribute__((noinline)) static void spin(long share)
{
    for (long turn = 0; turn < share * 10007; turn++)
        __asm__ volatile("");
}

SPEND(50)
SPEND(30)
SPEND(15)
SPEND(5)

int main(void)
{
    for (;;) {
        spend_50();
        spend_30();
        spend_15();
        spend_5();
    }
}
