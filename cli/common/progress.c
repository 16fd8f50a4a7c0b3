#include "common/progress.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#define ERASE_LINE "\r\033[K"

enum {
    BAR_COLUMNS = 24
};

struct progress progress_begin(double seconds)
{
    const char *terminal = getenv("TERM");
    return (struct progress){
        .seconds = seconds,
        .start_ns = clock_monotonic_ns(),
        .enabled = isatty(STDERR_FILENO) && !(terminal && text_equal(terminal, "dumb")),
    };
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void progress_draw(struct progress *progress, uint64_t samples)
{
    if (!progress->enabled)
        return;
    double elapsed = (double)(clock_monotonic_ns() - progress->start_ns) / NS_PER_SECOND;
    AUTO(buffer_release) struct buffer line = { 0 };
    if (progress->seconds > 0) {
        elapsed = MIN(elapsed, progress->seconds);
        buffer_add_char(&line, '[');
        for (int i = 0; i < BAR_COLUMNS; i++)
            buffer_add_char(&line, i + 0.5 < BAR_COLUMNS * elapsed / progress->seconds ? '#' : '.');
        buffer_printf(&line, "] %.1f of %g s", elapsed, progress->seconds);
    } else {
        buffer_printf(&line, "%.1f s", elapsed);
    }
    buffer_printf(&line, ", %" PRIu64 " samples", samples);
    if (progress->hosts)
        buffer_printf(&line, ", %zu of %zu hosts", progress->hosts - progress->failed_hosts,
                      progress->hosts);
    buffer_add_text(&line, " (Ctrl-C finishes now)");
    /* A line that wrapped could not be erased. */
    fprintf(stderr, ERASE_LINE "%.*s", terminal_columns() - 1, buffer_text(&line));
    progress->visible = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->visible)
        fputs(ERASE_LINE, stderr);
    progress->visible = false;
}
