/* pmflamegraph: finds the subcommand, and turns its error into a message and an exit status. */
#include "common/command.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/command_line.h"

#include <poll.h>
#include <signal.h>

/* In the order of --help. Each line names a `const struct command NAME_command`. */
/* clang-format off */
#define COMMANDS(ROW) \
    ROW(record) \
    ROW(top) \
    ROW(dump) \
    ROW(jobs) \
    ROW(get) \
    ROW(stop) \
    ROW(replay) \
    ROW(timeline) \
    ROW(why) \
    ROW(serve) \
    ROW(fold) \
    ROW(render) \
    ROW(diff) \
    ROW(source) \
    ROW(symbolize) \
    ROW(doctor) \
    ROW(version)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,
COMMANDS(DECLARE)
static const struct command *const commands[] = { COMMANDS(ADDRESS) };

static struct error *print_version(int argc, char **argv)
{
    (void)argc, (void)argv;
    puts("pmflamegraph " FLAMEGRAPH_VERSION);
    return NULL;
}

const struct command version_command = {
    .name = "version",
    .summary = "print the version",
    .help = "Usage: pmflamegraph version\n",
    .run = print_version,
};

static void print_overview(FILE *out)
{
    fputs("Usage: pmflamegraph COMMAND [ARGUMENT...]\n\n", out);
    for (const struct command *const *command = commands; command < commands + COUNT_OF(commands);
         command++)
        fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'pmflamegraph COMMAND --help' lists a command's options; see also pmflamegraph(1).\n",
          out);
}

static struct error *find_command(const char *name, const struct command **found)
{
    *found = commands[0];
    for (const struct command *const *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (text_equal(name, (*command)->name)) {
            *found = *command;
            return NULL;
        }
        if (text_distance(name, (*command)->name) < text_distance(name, (*found)->name))
            *found = *command;
    }
    if (text_distance(name, (*found)->name) > 2)
        return error_new(ERROR_USAGE, "unknown command '%.40s': see 'pmflamegraph --help'", name);
    return error_new(ERROR_USAGE, "unknown command '%s': did you mean '%s'?", name, (*found)->name);
}

/* -h is PCP's option for a host, so help has only these. */
static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-?");
}

static bool asks_for_help(char **words)
{
    for (; *words && !text_equal(*words, "--"); words++)
        if (is_help(*words))
            return true;
    return false;
}

static struct error *run(int argc, char **argv)
{
    if (argc == 0) {
        print_overview(stderr);
        command_exit_status = EXIT_USAGE;
        return NULL;
    }
    if (text_equal(argv[0], "--version") || text_equal(argv[0], "-V"))
        return print_version(argc, argv);
    bool help = is_help(argv[0]) || text_equal(argv[0], "help");
    if (help && argc == 1) {
        print_overview(stdout);
        return NULL;
    }
    const struct command *command;
    TRY(find_command(argv[help], &command));
    if (!help && !asks_for_help(argv))
        return command->run(argc, argv);
    fputs(command->help, stdout);
    return NULL;
}

static int exit_status_of(enum error_kind kind)
{
    bool users_to_mend = kind == ERROR_USAGE || kind == ERROR_MALFORMED || kind == ERROR_LIMIT;
    return users_to_mend ? EXIT_USAGE : EXIT_FAILURE;
}

static void go_on(int signal)
{
    (void)signal;
}

/* Ends as other filters do, without a word, if the reader of standard output has left. */
static void end_if_unread(void)
{
    struct pollfd out = { .fd = STDOUT_FILENO };
    if ((fflush(stdout) != 0 || ferror(stdout)) && poll(&out, 1, 0) > 0 && out.revents & POLLERR) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
}

int main(int argc, char **argv)
{
    /* Requests, job ids and the passwords of host specifications are not for ps. */
    command_line_hide(argv, 2);
    /* A reader that leaves, as head does, must not cost the files that are still to be written.
     * Unlike SIG_IGN, a handler is not passed on to a command that we run. */
    sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = go_on, .sa_flags = SA_RESTART }, NULL);
    AUTO(error_free) struct error *err = run(argc - 1, argv + 1);
    end_if_unread();
    if (!err && (fflush(stdout) != 0 || ferror(stdout)))
        err = error_errno("cannot write to standard output");
    if (!err)
        return command_exit_status;
    command_say("%s", err->message);
    if (err->advice)
        command_print_lines(stderr, err->advice);
    return exit_status_of(err->kind);
}
