/* pmflamegraph fold: any profiler's output as folded text. */
#include "common/command.h"
#include "common/input_options.h"
#include "export/output.h"

static struct error *fold(int argc, char **argv)
{
    static const struct option table[] = {
        { "output", required_argument, NULL, 'o' },
        INPUT_OPTIONS,
        { 0 },
    };
    AUTO(input_options_release) struct input_options options = { 0 };
    const char *path = NULL;
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, "o:", table, &err)) != -1;) {
        if (option == 'o')
            path = optarg;
        TRY(input_option(&options, option, optarg));
    }
    TRY(err);
    const struct output_format *format = &output_folded;
    if (path)
        TRY(output_format_of_path(path, &format));

    memory_expect_large_tables();
    AUTO(input_release) struct input input = { 0 };
    TRY(input_read_aloud(argv + optind, argc - optind, &options, &input));
    return path ? output_save(format, input.profile, NULL, path)
                : output_write(format, input.profile, NULL, stdout);
}

const struct command fold_command = {
    .name = "fold",
    .summary = "turn any profiler's output into folded text",
    .help = "Usage: pmflamegraph fold [OPTION...] [FILE...]\n"
            "Sums the stacks of the files, or of standard input, and prints a line for each.\n"
            "\n"
            "  -o, --output FILE     write there, in the format that its extension names\n"
            "\n" INPUT_HELP,
    .run = fold,
};
