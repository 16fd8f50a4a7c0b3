#include "common/command.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>

int command_exit_status;

static struct error *unknown_option(const char *command, const char *word,
                                    const struct option *options)
{
    AUTO(free) char *name = xstrndup(word, strcspn(word, "="));
    const char *bare = name + strspn(name, "-"), *nearest = NULL;
    unsigned best = 3;
    for (; options && options->name; options++) {
        unsigned distance = text_distance(bare, options->name);
        if (distance < best) {
            best = distance;
            nearest = options->name;
        }
    }
    if (best == 0)
        return error_new(ERROR_USAGE, "--%s takes no value", nearest);
    if (nearest)
        return error_new(ERROR_USAGE, "unknown option %s: did you mean --%s?", name, nearest);
    return error_new(ERROR_USAGE, "unknown option %s: see 'pmflamegraph %s --help'", name, command);
}

int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
                        struct error **err)
{
    /* ':' tells a missing value from an unknown option; it must follow a leading '+' or '-'. */
    int mode_length = strspn(letters, "+-");
    AUTO(free) char *spec = xasprintf("%.*s:%s", mode_length, letters, letters + mode_length);
    int option = getopt_long(argc, argv, spec, options, NULL);
    if (option != '?' && option != ':')
        return option;
    const char *word = argv[optind - 1];
    if (option == ':')
        *err =
            error_new(ERROR_USAGE, "%s needs a value: see 'pmflamegraph %s --help'", word, argv[0]);
    else if (optopt && !text_starts_with(word, "--"))
        *err = unknown_option(argv[0], (char[]){ '-', optopt, '\0' }, NULL);
    else
        *err = unknown_option(argv[0], word, options);
    return -1;
}

void command_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = xvasprintf(format, args);
    va_end(args);
    AUTO(buffer_release) struct buffer line = { 0 };
    text_add_printable(&line, text);
    fflush(stdout);
    fprintf(stderr, "pmflamegraph: %s\n", buffer_text(&line));
}

void command_print_lines(FILE *out, const char *text)
{
    AUTO(free) char *copy = xstrdup(text);
    for (char *rest = copy; rest && *rest;) {
        AUTO(buffer_release) struct buffer line = { 0 };
        text_add_printable(&line, strsep(&rest, "\n"));
        fprintf(out, "%s\n", buffer_text(&line));
    }
}
