#include "process/notes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/names.h"
#include "ipc/output.h"

#include <stdarg.h>

enum {
    PERIOD_MINUTES = 10,
    NOTES_IN_PERIOD = 50,
    REMEMBERED_NOTES = 1000,
};

static struct names *written;
static uint64_t period_end_ns;
static unsigned in_period;

static void begin_period_if_due(void)
{
    uint64_t now = clock_monotonic_ns();
    if (now < period_end_ns)
        return;
    period_end_ns = now + PERIOD_MINUTES * NS_PER_MINUTE;
    in_period = 0;
    if (written && names_count(written) > REMEMBERED_NOTES)
        names_free(take(&written));
    written = written ?: names_new();
}

void notes_add(const char *format, ...)
{
    begin_period_if_due();
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    if (in_period > NOTES_IN_PERIOD || names_find(written, text, strlen(text)))
        return;
    if (in_period++ < NOTES_IN_PERIOD)
        names_intern_text(written, text);
    else
        snprintf(text, sizeof(text),
                 "Some notes were left out: a job gives at most %d in %d minutes.", NOTES_IN_PERIOD,
                 PERIOD_MINUTES);
    output_add(&(struct message){ .type = MESSAGE_NOTE, .text = text });
}
