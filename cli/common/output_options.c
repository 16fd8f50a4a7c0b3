#include "common/output_options.h"

#include "common/command.h"

#include "analysis/describe.h"
#include "analysis/latency_report.h"
#include "base/clock.h"
#include "export/output.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>

void output_options_release(struct output_options *output)
{
    free(output->paths.items);
    filter_release(&output->filter);
}

struct error *output_options_option(struct output_options *output, int option, const char *value)
{
    if (option == 'o')
        *ARRAY_PUSH(&output->paths) = value;
    if (graph_options_owns(option))
        return graph_options_set(&output->render, option, value);
    return filter_option(&output->filter, option, value);
}

static bool can_write(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        errno = EISDIR;
        return !S_ISDIR(facts.st_mode) && access(path, W_OK) == 0;
    }
    AUTO(free) char *copy = xstrdup(path);
    return access(dirname(copy), W_OK | X_OK) == 0;
}

struct error *output_options_check(const struct output_options *output)
{
    ARRAY_EACH (path, &output->paths) {
        const struct output_format *format;
        TRY(output_format_of_path(*path, &format));
        if (!can_write(*path))
            return error_errno("cannot write %s", *path);
    }
    return NULL;
}

static void print_trust(const struct profile *profile)
{
    AUTO(buffer_release) struct buffer source = { 0 }, quality = { 0 };
    describe_source(profile, &source);
    describe_quality(profile, &quality);
    command_print_lines(stderr, buffer_text(&source));
    command_print_lines(stderr, buffer_text(&quality));
    AUTO(latency_report_release)
    struct latency_report latency = latency_report_of(profile->info.latency);
    AUTO(buffer_release) struct buffer histogram = { 0 };
    latency_report_text(&latency, &histogram);
    command_print_lines(stderr, buffer_text(&histogram));
    ARRAY_EACH (note, &profile->notes)
        command_say("%s", *note);
}

struct error *output_options_save(const struct output_options *output, struct profile *profile)
{
    const struct filter *filter = &output->filter;
    if (filter->from_ns)
        profile_notef(profile, "The first %g s are left out.",
                      (double)filter->from_ns / NS_PER_SECOND);
    if (filter->until_ns)
        profile_notef(profile, "All after %g s is left out.",
                      (double)filter->until_ns / NS_PER_SECOND);
    filter_apply(filter, profile);
    print_trust(profile);
    /* One file that cannot be written is no reason to lose the others. */
    struct error *last = NULL;
    ARRAY_EACH (path, &output->paths) {
        struct error *err = output_save(NULL, profile, &output->render, *path);
        if (err && last) {
            command_say("%s", last->message);
            error_free(last);
        }
        last = err ? err : last;
    }
    return last;
}

struct error *output_options_save_or_print(const struct output_options *output,
                                           struct profile *profile)
{
    TRY(output_options_save(output, profile));
    return output->paths.count ? NULL : output_write(&output_folded, profile, NULL, stdout);
}
