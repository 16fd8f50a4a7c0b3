#include "loop/log.h"

#include "base/text.h"

#include <pcp/pmapi.h>
#include <stdarg.h>

void log_line(int priority, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    AUTO(buffer_release) struct buffer line = { 0 };
    text_add_printable(&line, text);
    pmNotifyErr(priority, "%s", buffer_text(&line));
}

void log_warning(const char *subject, struct error *err)
{
    if (err)
        log_line(LOG_WARNING, "%s%s%s", subject ?: "", subject ? ": " : "", err->message);
    error_free(err);
}
