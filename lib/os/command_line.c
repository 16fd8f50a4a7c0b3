#include "os/command_line.h"

#include "base/memory.h"

#include <string.h>

void command_line_hide(char **argv, int shown)
{
    /* So that the copies stay reachable when getopt() has reordered or dropped them. */
    static ARRAY(char *) copies;
    for (int i = 0; argv[i]; i++) {
        if (i < shown)
            continue;
        char *original = argv[i];
        argv[i] = *ARRAY_PUSH(&copies) = xstrdup(original);
        explicit_bzero(original, strlen(original));
    }
}
