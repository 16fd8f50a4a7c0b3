/* A subcommand of pmflamegraph: a file that defines one `struct command`, and a row in main.c. */
#pragma once

#include "base/error.h"

#include <getopt.h>

enum {
    EXIT_USAGE = 2, /* wrong usage or unusable input */
    EXIT_REGRESSION = 3,
    EXIT_PARTIAL = 4, /* some of many hosts failed */
};

/* What command_next_option() gives for a word that is no option, if `letters` starts with "-". */
enum {
    COMMAND_OPERAND = 1
};

struct command {
    const char *name;
    const char *summary; /* one line, for the list of commands */
    /* Usage lines and options. main() prints it if --help is among the arguments. */
    const char *help;
    /* argv[0] is the command's name. main() prints an error and exits by its kind: EXIT_USAGE for
     * ERROR_USAGE, ERROR_MALFORMED and ERROR_LIMIT, else 1. It also checks standard output. */
    struct error *(*run)(int argc, char **argv);
};

/* What to exit with if the command returns no error. */
extern int command_exit_status;

/* getopt_long(), but silent: at a wrong option it sets *err and returns -1, as at the end. */
int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
                        struct error **err);

/* Prints "pmflamegraph: " and a line on standard error, made safe for a terminal. */
__attribute__((format(printf, 1, 2))) void command_say(const char *format, ...);

/* Prints each line of users' text, made safe likewise. */
void command_print_lines(FILE *out, const char *text);
