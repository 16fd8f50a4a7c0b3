#include "common/input_options.h"

#include "common/command.h"

struct error *input_option(struct input_options *options, int option, const char *value)
{
    switch (option) {
    case OPTION_FROM:
        options->format = value;
        break;
    case OPTION_EVENT_FILTER:
        options->event = value;
        break;
    case OPTION_PID:
        options->pid = true;
        break;
    case OPTION_TID:
    case OPTION_NO_INCLUDE_TID:
        options->tid = option == OPTION_TID;
        break;
    case OPTION_KERNEL:
    case OPTION_JIT:
    case OPTION_ALL:
        options->mark_kernel |= option != OPTION_JIT;
        options->mark_jit |= option != OPTION_KERNEL;
        break;
    case OPTION_ADDRS:
        options->addresses = true;
        break;
    case OPTION_INLINE:
        options->find_inlined = true;
        break;
    case OPTION_CONTEXT:
        options->inlined_context = true;
        break;
    case OPTION_SRCLINE:
        options->source_lines = true;
        break;
    case OPTION_INCLUDE_TNAME:
    case OPTION_NO_INCLUDE_TNAME:
        options->omit_thread_names = option == OPTION_NO_INCLUDE_TNAME;
        break;
    case OPTION_SHORTEN_PKGS:
    case OPTION_NO_SHORTEN_PKGS:
        options->shorten_packages = option == OPTION_SHORTEN_PKGS;
        break;
    default:
        return filter_option(&options->filter, option, value);
    }
    return NULL;
}

struct error *input_read_aloud(char *const *paths, size_t path_count,
                               const struct input_options *options, struct input *out)
{
    if (!path_count && isatty(STDIN_FILENO))
        return error_new(ERROR_USAGE, "name a file to read, or pipe a profiler's output in");
    TRY(input_read(paths, path_count, options, out));
    ARRAY_EACH (note, &out->profile->notes)
        command_say("%s", *note);
    return NULL;
}
