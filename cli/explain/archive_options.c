#include "explain/archive_options.h"

#include <ctype.h>

void archive_options_release(struct archive_options *options)
{
    pcp_options_release(&options->source);
    request_free(options->keys);
    conditions_release(&options->where);
}

bool archive_option(struct archive_options *options, int option, const char *value)
{
    if (option == ARCHIVE_OPTION_JOB)
        options->job = value;
    else if (option == ARCHIVE_OPTION_JSON)
        options->json = true;
    else if (option == 'S')
        options->start = value;
    else if (option == 'T')
        options->end = value;
    else
        return pcp_option(&options->source, option, value);
    return true;
}

bool archive_options_is_key(const char *word)
{
    size_t length = 0;
    while (isalpha((unsigned char)word[length]))
        length++;
    return word[length] == '=' && word[length + 1] != '=';
}

struct error *archive_options_operand(struct archive_options *options, struct view *view,
                                      const char *word)
{
    options->keys = options->keys ?: request_new();
    if (archive_options_is_key(word))
        return selection_add_word(options->keys, view, word);
    pcp_option(&options->source, 'a', word);
    return NULL;
}

struct error *archive_options_open(struct archive_options *options, struct filter *filter,
                                   struct archives *archives, struct selection *selection)
{
    pcp_add_environment(&options->source);
    if (!options->source.archives.count)
        return error_new(ERROR_USAGE, "give -a and an archive, or a directory of them such as "
                                      "/var/log/pcp/pmlogger/HOST");
    TRY(view_check_labels(&filter->view, NULL));
    TRY(archives_open(&options->source, archives));
    options->keys = options->keys ?: request_new();
    *selection = selection_of(options->keys, NULL);
    selection_take_conditions(selection, filter, &options->where);
    selection->job = options->job;
    return archives_parse_window(archives, options->start ?: getenv("PCP_START_TIME"),
                                 options->end ?: getenv("PCP_FINISH_TIME"), &selection->window);
}
