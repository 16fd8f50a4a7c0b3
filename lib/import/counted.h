/* What DTrace, SystemTap, ktap and bcc have in common: frames, innermost first, each on a line,
 * then a count on a line of its own. */
#pragma once

#include "import/reader.h"

struct counted_dialect {
    /* Pushes the frames of a line, if it has any. Both of these get it without its indentation. */
    void (*push)(struct reader *reader, struct field line);
    /* Whether the line is the tool's own talk, which is skipped without complaint. */
    bool (*is_chatter)(struct field line);
    /* Whether a stack may go on after a blank line that follows this one. May be NULL. */
    bool (*may_continue)(struct field line);
    /* What precedes a count on its line, in bytes. May be NULL. */
    size_t (*bar_length)(struct field line);
};

struct error *counted_read(struct reader *reader, const struct counted_dialect *dialect);
