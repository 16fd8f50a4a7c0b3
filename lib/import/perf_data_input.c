/* perf.data, which only perf can name the addresses of: runs `perf script` and reads that. */
#include "base/file.h"
#include "import/coprocess.h"
#include "import/reader.h"
#include "lines/unpack.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool recognize(const struct head *head)
{
    struct field start = { head->bytes, head->size };
    return field_starts_with(start, "PERFILE2") || field_starts_with(start, "2ELIFREP");
}

/* perf seeks in its input, so what is piped or compressed goes to a temporary file. */
static struct error *spool(struct source *source, FILE **file)
{
    if (!(*file = tmpfile()))
        return error_errno("cannot make a temporary file");
    do {
        if (!file_write_all(fileno(*file), source->window.data, source->window.size))
            return error_errno("cannot write a temporary file");
        source->at = source->window.size;
    } while (source_fill(source));
    return take(&source->failure);
}

static struct error *start_perf(const struct reader *reader, int data, int output, pid_t *pid)
{
    const struct input_options *options = reader->options;
    const char *argv[8] = { "perf", "script", "--input=/dev/stdin" }, **next = argv + 3;
    if (options->pid || options->tid || reader->profile->recording)
        *next++ = options->source_lines ? "--fields=+pid,+srcline" : "--fields=+pid";
    else if (options->source_lines)
        *next++ = "--fields=+srcline";
    struct error *err = coprocess_start(argv, data, output, pid);
    if (err && err->kind == ERROR_NOT_FOUND) {
        error_free(err);
        return error_new(ERROR_USAGE, "perf.data is read through perf, which is not installed: "
                                      "install it, or run 'perf script' where it was recorded");
    }
    return err;
}

static struct error *read_perf_data(struct reader *reader)
{
    AUTO(fclose) FILE *copy = NULL;
    struct stat status;
    if (unpack_is_compressed(&reader->source.bytes) || fstat(reader->fd, &status) != 0 ||
        !S_ISREG(status.st_mode))
        TRY(spool(&reader->source, &copy));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot make a pipe");
    AUTO(close) int text = ends[0], output = ends[1];
    pid_t pid;
    TRY(start_perf(reader, copy ? fileno(copy) : reader->fd, output, &pid));
    close(take_fd(&output));

    source_release(&reader->source);
    source_open(&reader->source, text);
    AUTO(error_free) struct error *err = perf_input.read(reader);
    close(take_fd(&text));
    if (coprocess_wait(pid) != 0 && !reader->source.failure)
        return error_new(ERROR_MALFORMED, "'perf script' failed on this perf.data: to give perf "
                                          "options, run it yourself and pipe its output in");
    return take(&err);
}

const struct input_format perf_data_input = {
    .name = "perf-data",
    .description = "perf.data",
    .recognize = recognize,
    .is_not_only_lines = true,
    .read = read_perf_data,
};
