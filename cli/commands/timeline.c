/* pmflamegraph timeline: an archive's samples over time, and their peaks. */
#include "explain/timeline.h"
#include "common/command.h"
#include "common/filter_options.h"
#include "common/shell_word.h"
#include "common/terminal_size.h"
#include "explain/archive_options.h"

static struct error *parse(int argc, char **argv, struct archive_options *options,
                           struct filter *filter)
{
    static const struct option table[] = { ARCHIVE_OPTIONS,
                                           { "where", required_argument, NULL, OPTION_WHERE },
                                           { 0 } };
    struct error *err = NULL;
    for (int option;
         (option = command_next_option(argc, argv, ARCHIVE_OPTIONS_LETTERS, table, &err)) != -1;)
        if (!archive_option(options, option, optarg))
            TRY(filter_option(filter, option, optarg));
    TRY(err);
    while (optind < argc)
        TRY(archive_options_operand(options, &filter->view, argv[optind++]));
    return NULL;
}

static char *replay_command_for(const struct archive_options *options)
{
    struct buffer command = { 0 };
    buffer_add_text(&command, "pmflamegraph replay");
    ARRAY_EACH (archive, &options->source.archives) {
        buffer_add_text(&command, " -a ");
        shell_word_add(&command, *archive);
    }
    ARRAY_EACH (condition, &options->where.all) {
        buffer_printf(&command, " --where %s=", condition->label);
        shell_word_add(&command, condition->value);
    }
    return buffer_take_text(&command);
}

static struct error *run(int argc, char **argv)
{
    AUTO(archive_options_release) struct archive_options options = { 0 };
    AUTO(filter_release) struct filter filter = { 0 };
    AUTO(archives_release) struct archives archives = { 0 };
    AUTO(timeline_release) struct timeline timeline = { 0 };
    struct selection selection;
    TRY(parse(argc, argv, &options, &filter));
    TRY(archive_options_open(&options, &filter, &archives, &selection));
    TRY(timeline_read(&archives, selection, &timeline));
    AUTO(free) char *replay = replay_command_for(&options);
    AUTO(buffer_release) struct buffer out = { 0 };
    if (options.json)
        timeline_add_json(&timeline, replay, &out);
    else
        timeline_add_text(&timeline, replay, terminal_size().ws_col, &out);
    fputs(buffer_text(&out), stdout);
    for (size_t i = 0; i < timeline.read.notes.count && !options.json; i++)
        command_say("%s", timeline.read.notes.items[i]);
    return NULL;
}

const struct command timeline_command = {
    .name = "timeline",
    .summary = "draw an archive's samples over time, and explain the peaks",
    .help =
        "Usage: pmflamegraph timeline -a ARCHIVE... [-S START] [-T END] [KEY=VALUE...]\n"
        "Selects by kind=KIND, name=NAME and any LABEL=VALUE, as replay does.\n"
        "\n" ARCHIVE_OPTIONS_HELP "  --where LABEL=VALUE  only those samples; may be repeated\n",
    .run = run,
};
