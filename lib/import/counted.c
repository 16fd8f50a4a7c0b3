#include "import/counted.h"

#include "import/terminal.h"

/* The lines since the latest count. */
struct record {
    uint64_t first_line, line_count;
    size_t indent; /* of its latest line */
    name_id key;   /* printed before the stack, such as DTrace's execname */
    bool may_continue;
};

static void abandon(struct reader *reader, struct record *record)
{
    reader_reject_lines(reader, record->first_line, record->line_count);
    reader->stack.count = 0;
    *record = (struct record){ 0 };
}

static void add_line(struct reader *reader, const struct counted_dialect *dialect,
                     struct record *record, struct field line, size_t indent)
{
    if (record->line_count && !record->indent && indent && !reader->stack_count)
        abandon(reader, record); /* a banner */
    else if (record->line_count == 1 && reader->stack.count == 1 && dialect->may_continue &&
             !record->may_continue && indent > record->indent)
        record->key = reader->stack.items[--reader->stack.count];
    if (!record->line_count++)
        record->first_line = reader->source.line_number;
    record->indent = indent;
    record->may_continue = dialect->may_continue && dialect->may_continue(line);
    dialect->push(reader, line);
}

/* It is asked only where a stack may begin, since frames are too many to look at each so. */
static bool is_terminal_noise(const struct reader *reader, const struct record *record,
                              struct field whole)
{
    if ((record->line_count && reader->stack_count) || field_find(whole, "+0x"))
        return false;
    return terminal_is_prompt(whole) || (!is_blank(*whole.text) && terminal_is_message(whole));
}

struct error *counted_read(struct reader *reader, const struct counted_dialect *dialect)
{
    struct record record = { 0 };
    for (struct field whole; reader_line(reader, &whole);) {
        struct field line = field_after(whole, 0);
        size_t bar = dialect->bar_length ? dialect->bar_length(line) : 0;
        double count;
        if (reader_parse_count(field_after(line, bar), &count)) {
            if (record.key)
                reader_push(reader, record.key);
            reader_add(reader, count);
            record = (struct record){ 0 };
        } else if (!whole.length) {
            if (!record.may_continue)
                abandon(reader, &record);
        } else if (dialect->is_chatter(line)) {
            if (!reader->stack_count && !record.indent)
                abandon(reader, &record); /* what came before the tool began to talk */
        } else if (is_terminal_noise(reader, &record, whole)) {
            abandon(reader, &record);
            reader_reject(reader);
        } else if (bar < line.length && !line_is_comment(line)) {
            add_line(reader, dialect, &record, line, line.text - whole.text);
        }
    }
    abandon(reader, &record);
    return NULL;
}
