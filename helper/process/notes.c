#include "process/notes.h"

#include "base/names.h"
#include "ipc/output.h"

#include <stdarg.h>

enum {
    MAX_NOTES = 50
};

void notes_add(const char *format, ...)
{
    static struct names *written;
    if (!written)
        written = names_new();
    size_t count = names_count(written);
    if (count > MAX_NOTES)
        return;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    if (names_intern_text(written, text) == count)
        output_add(
            &(struct message){ .type = MESSAGE_NOTE,
                               .text = count < MAX_NOTES ? text : "Further notes are left out." });
}
