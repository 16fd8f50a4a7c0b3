/* A library for LD_PRELOAD: a program prints the options that it gives getopt_long(), and exits. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

int getopt_long(int argc, char *const *argv, const char *shortopts, const struct option *longopts,
                int *longind)
{
    (void)argc, (void)argv, (void)longind;
    for (const char *letter = shortopts; *letter; letter++)
        if (isalnum((unsigned char)*letter))
            dprintf(STDOUT_FILENO, "-%c%s\n", *letter, letter[1] == ':' ? " VALUE" : "");
    for (const struct option *option = longopts; option->name; option++)
        dprintf(STDOUT_FILENO, "--%s%s\n", option->name, option->has_arg ? " VALUE" : "");
    _exit(0);
}
