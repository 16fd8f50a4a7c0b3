#include "channel/output.h"

#include "base/clock.h"
#include "base/file.h"

enum {
    FLUSH_BYTES = 256 * 1024
};

static struct buffer unwritten;

void output_add(const struct message *message)
{
    message_encode(message, &unwritten);
    if (unwritten.size >= FLUSH_BYTES)
        output_flush();
}

void output_flush(void)
{
    if (!file_write_all(STDOUT_FILENO, unwritten.data, unwritten.size))
        _exit(EXIT_FAILURE);
    unwritten.size = 0;
}

void output_failure(struct error *err)
{
    output_add(&(struct message){ .type = MESSAGE_FAILED,
                                  .time_ns = clock_wall_ns(),
                                  .failure = { err->kind, err->message } });
    output_flush();
    error_free(err);
}
