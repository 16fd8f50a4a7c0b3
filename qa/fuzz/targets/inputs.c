/* Profilers' output, in each format. */
#include "fuzz/harness/fuzz.h"

#include "import/input.h"
#include "lines/source.h"
#include "support/profiles.h"

/* perf and addr2line would be run on what the input names. */
struct error *__wrap_coprocess_start(const char *const *argv, int input, int output, pid_t *pid)
{
    return error_new(ERROR_NOT_FOUND, "%s is not run by fuzz targets", argv[0]);
}

/* They go by the input's size, so that any file of the format is a seed as it stands. */
static struct input_options options_for(size_t size)
{
    return (struct input_options){
        .format = fuzz_chosen->variant,
        .ordered = size & 1,
        .differential = size & 2,
        .pid = size & 4,
        .tid = size & 8,
        .mark_kernel = size & 16,
        .mark_jit = size & 16,
        .addresses = size & 32,
        .source_lines = size & 64,
        .omit_thread_names = size & 4,
        .shorten_packages = size & 8,
        .filter = { .until_ns = size % 13 ? 0 : 1000000,
                    .merge_threads = size % 7 == 0,
                    .view = { .frames = size % 11 % 3, .lines = size % 5 == 0 } },
    };
}

static void check_folded_lines(const struct profile *profile)
{
    AUTO(buffer_release) struct buffer folded = { 0 };
    SUCCEEDS(profile_written(&output_folded, profile, NULL, &folded));
    double total = 0;
    char *text = buffer_text(&folded);
    text += *text == '\n' && source_would_decode(text + 1, folded.size - 1);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        HOLDS(strrchr(line, ' '));
        total += strtod(strrchr(line, ' '), NULL);
    }
    /* Counts are written to 15 digits, and so many decimals at most. */
    HOLDS(weights_agree(total + 1,
                        profile_total_weight(profile) / profile->info.weight_per_count + 1));
}

static bool read_input(struct cursor bytes)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(bytes);
    struct input_options options = options_for(bytes.size);
    AUTO(input_release) struct input input = { 0 };
    if (fuzz_refused(input_read((char *[]){ file.path }, 1, &options, &input)))
        return false;

    HOLDS_NO(profile_flaw(input.profile));
    HOLDS_NO(input.before ? profile_flaw(input.before) : NULL);
    check_folded_lines(input.profile);
    /* Only pprof brings more than stacks. The writers are slow beside the readers. */
    if (input.profile->info.kind || input.profile->recording || bytes.size % 32 == 0)
        HOLDS_NO(outputs_flaw(input.profile));
    return true;
}

#define FORMAT(format) FUZZ_TARGET(format, read_input, .variant = #format)

FORMAT(bcc)
FORMAT(bpftrace)
FORMAT(dtrace)
FORMAT(folded)
FORMAT(gdb)
FORMAT(hprof)
FORMAT(jstack)
FORMAT(ktap)
FORMAT(perf)
FORMAT(pprof)
FORMAT(stap)
FORMAT(xperf)
FORMAT(jcmd)
FORMAT(speedscope)
FORMAT(cpuprofile)
FUZZ_TARGET(eu_stack, read_input, .variant = "eu-stack")

/* Recognition, compression and UTF-16. */
FUZZ_TARGET(any_format, read_input)
