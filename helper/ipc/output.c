#include "ipc/output.h"

#include "base/clock.h"
#include "base/file.h"

#include <limits.h>
#include <stdarg.h>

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

void output_text(enum message_type type, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    output_add(&(struct message){ .type = type, .text = text });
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

int output_exit_status(struct error *err)
{
    if (!err)
        return EXIT_SUCCESS;
    output_failure(err);
    return EXIT_FAILURE;
}
