/* faulty WORDS: commits the fault that a sanitizer describes with those words. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    char *volatile block = malloc(1);
    volatile int largest = INT_MAX;
    if (strstr(argv[1], "heap"))
        block[argc] = 0;
    if (strstr(argv[1], "integer"))
        largest += argc;
    if (!strstr(argv[1], "leaks"))
        free(block);
    block = NULL;
    return 0;
}
