/* A stored job's metadata. */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"
#include "store/summary.h"

#include <fcntl.h>

static void add_json(const struct summary *summary, struct buffer *out)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(cursor_over(NULL, 0));
    SUCCEEDS(summary_write(summary, file.fd));
    SUCCEEDS(file_read(AT_FDCWD, file.path, SIZE_MAX - 1, out));
}

static bool read_summary(struct cursor json, struct summary *summary)
{
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(json);
    return !fuzz_refused(summary_read(file.fd, summary));
}

static bool read_and_rewrite(struct cursor input)
{
    AUTO(summary_release) struct summary summary = { 0 }, again = { 0 };
    if (!read_summary(input, &summary))
        return false;
    /* The id names files. */
    HOLDS(strlen(summary.id) == JOB_ID_BYTES - 1 && !strpbrk(summary.id, "/."));
    HOLDS(summary.state <= JOB_FAILED);
    uid_t owner;
    summary_owner_uid(&summary, &owner);
    summary_note(&summary, summary.error ?: "A note.");

    AUTO(buffer_release) struct buffer first = { 0 }, second = { 0 };
    add_json(&summary, &first);
    HOLDS(read_summary(cursor_over(first.data, first.size), &again));
    add_json(&again, &second);
    HOLDS(text_equal(buffer_text(&first), buffer_text(&second)));
    return true;
}

static void seed(char **arguments)
{
    AUTO(buffer_release) struct buffer json = { 0 };
    add_json(&(struct summary){ .id = "20260131-235959999-0123abcd",
                                .state = JOB_DONE,
                                .name = "größe",
                                .owner = "uid:1000",
                                .notes = "One.\nTwo.",
                                .error = "Two.",
                                .records = 5 },
             &json);
    fuzz_seed(json.data, json.size);
}

FUZZ_TARGET(summary, read_and_rewrite, seed)
