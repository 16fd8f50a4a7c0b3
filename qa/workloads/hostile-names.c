/* Spins for ever in two functions whose names are markup. */
#include <sys/prctl.h>

void image(void) __asm__("\"<img src=x onerror=alert(1)>\"");
void script(void) __asm__("\"</script><script>alert(2)</script>\"");

__attribute__((noinline)) void image(void)
{
    for (int turn = 0; turn < 100003; turn++)
        __asm__ volatile("");
}

__attribute__((noinline)) void script(void)
{
    for (int turn = 0; turn < 100019; turn++)
        __asm__ volatile("");
}

int main(void)
{
    prctl(PR_SET_NAME, "<i id=evil>");
    for (;;) {
        image();
        script();
    }
}
