/* pmflamegraph why: the functions that ran when a metric was high. */
#include "explain/why.h"
#include "common/command.h"
#include "common/difference.h"
#include "common/output_options.h"
#include "explain/archive_options.h"

#include "export/output.h"

enum {
    OPTION_LOW = 256
};

struct invocation {
    struct archive_options archives;
    struct output_options output;
    struct why_question question;
};

static void invocation_release(struct invocation *invocation)
{
    archive_options_release(&invocation->archives);
    output_options_release(&invocation->output);
}
DEFINE_AUTO_VALUE(invocation_release, struct invocation)

/* A wildcard after -a puts archives among the words, but those are files. */
static struct error *take_operand(struct invocation *invocation, const char *word)
{
    if (archive_options_is_key(word) || access(word, F_OK) == 0)
        return archive_options_operand(&invocation->archives, &invocation->output.filter.view,
                                       word);
    if (invocation->question.metric)
        return error_new(ERROR_USAGE,
                         "'%.100s' and '%.100s' are two metrics: give one, and put quotes around "
                         "an expression",
                         invocation->question.metric, word);
    invocation->question.metric = word;
    return NULL;
}

static struct error *check_outputs(const struct output_options *output)
{
    if (filter_has_range(&output->filter))
        return error_new(ERROR_USAGE, "why takes its time from -S and -T, not from --range");
    ARRAY_EACH (path, &output->paths) {
        const struct output_format *format;
        TRY(output_format_of_path(*path, &format));
        if (format != &output_svg && format != &output_folded)
            return error_new(ERROR_USAGE,
                             "a comparison is written as FILE.svg or FILE.folded, not "
                             "as %s",
                             *path);
    }
    return output_options_check(output);
}

static struct error *parse(int argc, char **argv, struct invocation *invocation)
{
    static const struct option table[] = {
        { "low", no_argument, NULL, OPTION_LOW }, ARCHIVE_OPTIONS, OUTPUT_OPTIONS_OPTIONS, { 0 }
    };
    const char *letters = ARCHIVE_OPTIONS_LETTERS OUTPUT_OPTIONS_LETTERS;
    struct error *err = NULL;
    for (int option; (option = command_next_option(argc, argv, letters, table, &err)) != -1;)
        if (option == OPTION_LOW)
            invocation->question.explains_lows = true;
        else if (!archive_option(&invocation->archives, option, optarg))
            TRY(output_options_option(&invocation->output, option, optarg));
    TRY(err);
    while (optind < argc)
        TRY(take_operand(invocation, argv[optind++]));
    if (!invocation->question.metric)
        return error_new(ERROR_USAGE, "name a metric, as in 'pmflamegraph why -a ARCHIVE "
                                      "disk.all.write_bytes'");
    return check_outputs(&invocation->output);
}

static struct error *draw(const struct output_options *output, const struct why *why,
                          struct archives *archives)
{
    AUTO(profile_free) struct profile *profile = NULL;
    AUTO(difference_release) struct render_difference difference = { 0 };
    TRY(why_compare(why, archives, &output->filter, &profile, &difference));
    struct render_options options = output->render;
    options.difference = &difference;
    ARRAY_EACH (path, &output->paths) {
        TRY(output_save(NULL, profile, &options, *path));
        command_say("the high periods against the others are in %s", *path);
    }
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    AUTO(invocation_release) struct invocation invocation = { 0 };
    AUTO(archives_release) struct archives archives = { 0 };
    AUTO(why_release) struct why why = { 0 };
    TRY(parse(argc, argv, &invocation));
    TRY(archive_options_open(&invocation.archives, &invocation.output.filter, &archives,
                             &invocation.question.selection));
    TRY(why_ask(&archives, invocation.question, &why));
    AUTO(buffer_release) struct buffer out = { 0 };
    (invocation.archives.json ? why_add_json : why_add_text)(&why, &out);
    fputs(buffer_text(&out), stdout);
    for (size_t i = 0; i < why.read.notes.count && !invocation.archives.json; i++)
        command_say("%s", why.read.notes.items[i]);
    return invocation.output.paths.count ? draw(&invocation.output, &why, &archives) : NULL;
}

const struct command why_command = {
    .name = "why",
    .summary = "find the functions that ran when a metric was high",
    .help = "Usage: pmflamegraph why -a ARCHIVE... METRIC[[INSTANCE]] [-S START] [-T END]\n"
            "                        [KEY=VALUE...] [-o FILE]\n"
            "METRIC is any in the archives, or an expression of them as in pmRegisterDerived(3).\n"
            "Selects by kind=KIND, name=NAME and any LABEL=VALUE, as replay does.\n"
            "\n" ARCHIVE_OPTIONS_HELP "  --low                ask what ran when it was low\n"
            "  -o, --output FILE    draw the high periods against the others, as FILE.svg or\n"
            "                       FILE.folded\n"
            "\n"
            "--where chooses the samples. The other filters and the options of 'pmflamegraph\n"
            "render --help' apply to the graph.\n",
    .run = run,
};
