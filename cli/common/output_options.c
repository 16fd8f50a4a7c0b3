#include "common/output_options.h"

#include "common/command.h"
#include "common/unnamed_advice.h"

#include "analysis/describe.h"
#include "analysis/latency_report.h"
#include "base/clock.h"
#include "base/draft.h"
#include "export/output.h"

#include <errno.h>
#include <sys/stat.h>

void output_options_release(struct output_options *output)
{
    free(output->paths.items);
    filter_release(&output->filter);
}

struct error *output_options_option(struct output_options *output, int option, const char *value)
{
    if (option == 'o') {
        const struct output_format *format;
        TRY(output_format_of_path(value, &format));
        output->filter.keeps_everything |=
            format == &output_pprof || format == &output_svg || format == &output_top;
        *ARRAY_PUSH(&output->paths) = value;
    }
    if (graph_options_owns(option))
        return graph_options_set(&output->render, option, value);
    return filter_option(&output->filter, option, value);
}

/* Only making a file tells: access() knows nothing of /proc, quotas or a name that is too long. */
static struct error *check_writable(const char *path)
{
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (!exists && errno != ENOENT)
        return error_errno("cannot write %s", path);
    /* Opening a pipe would wait for its reader, and closing it would send the reader away. */
    if (exists && S_ISFIFO(facts.st_mode))
        return access(path, W_OK) < 0 ? error_errno("cannot write %s", path) : NULL;
    AUTO(draft_release) struct draft draft = { 0 };
    TRY(draft_open(&draft, path));
    if (draft.temporary_path && (fputc('\n', draft.file) == EOF || fflush(draft.file) != 0))
        return error_errno("cannot write %s", path);
    return NULL;
}

struct error *output_options_check(const struct output_options *output)
{
    ARRAY_EACH (path, &output->paths)
        TRY(check_writable(*path));
    return view_check_labels(&output->filter.view, NULL);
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
    AUTO(free) char *advice = unnamed_advice(profile);
    if (advice)
        command_say("%s", advice);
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
    /* One file that cannot be written is no reason to lose the others. */
    struct error *last = NULL;
    print_trust(profile);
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
