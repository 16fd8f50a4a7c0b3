/* Backtraces of gdb and pstack, each one sample:
 *
 *   Thread 2 (Thread 0x7f39f52a66c0 (LWP 12211) "worker"):
 *   #0  0x00007f3a2b35b26f in poll (fds=0x7f39f52a5428, nfds=1) at poll.c:29
 *   #1  wait_for_work () at main.c:12
 */
#include "import/reader.h"
#include "import/symbol.h"

struct backtrace {
    bool announced; /* by a "Thread" line */
    uint64_t latest_number;
    uint64_t first_stray_line, stray_lines; /* since its latest frame */
};

static struct field function_of(struct field rest)
{
    struct field first = field_word_at(rest.text);
    if (field_starts_with(first, "0x")) {
        rest = field_after(rest, first.length);
        if (field_starts_with(rest, "in "))
            rest = field_after(rest, strlen("in "));
    }
    /* The values of the arguments follow a blank; their types, in C++, follow the name at once. */
    int depth = 0;
    size_t at = 0;
    while (at < rest.length &&
           (depth || strncmp(rest.text + at, " (", 2) != 0 ||
            strncmp(rest.text + at, " (anonymous ", strlen(" (anonymous ")) == 0))
        at = symbol_step(rest, at, &depth);
    return symbol_without_arguments((struct field){ rest.text, at });
}

static void end_backtrace(struct reader *reader, struct backtrace *trace, bool last)
{
    /* On opening a core file, gdb prints frame 0 once by itself. */
    bool is_greeting = reader->stack.count == 1 && !trace->announced && !last;
    if (reader->stack.count && !is_greeting)
        reader_add_sample(reader, 1, READER_NO_TIME);
    reader->stack.count = 0;
    *trace = (struct backtrace){ 0 };
}

static struct error *read_gdb(struct reader *reader)
{
    struct backtrace trace = { 0 };
    for (struct field whole; reader_line(reader, &whole);) {
        struct field line = field_after(whole, 0);
        if (field_starts_with(line, "(gdb) "))
            line = field_after(line, strlen("(gdb) "));
        uint64_t number;
        if (line.text[0] == '#' && is_digit(line.text[1])) {
            const char *rest = skip_number(line.text + 1, &number);
            if (reader->stack.count && number <= trace.latest_number)
                end_backtrace(reader, &trace, false);
            /* gdb says much around backtraces, but nothing within one. */
            if (reader->stack.count)
                reader_reject_lines(reader, trace.first_stray_line, trace.stray_lines);
            trace.stray_lines = 0;
            trace.latest_number = number;
            reader_push_text(reader, function_of(field_after(line, rest - line.text)));
        } else if (field_starts_with(line, "Thread ") && field_ends_with(line, ":")) {
            end_backtrace(reader, &trace, false);
            trace.announced = true;
        } else if (whole.length && !is_blank(whole.text[0]) && !field_starts_with(line, "No ")) {
            /* Indented lines are wrapped arguments; `bt full` adds locals, or "No locals." */
            if (!trace.stray_lines++)
                trace.first_stray_line = reader->source.line_number;
        }
    }
    end_backtrace(reader, &trace, true);
    return NULL;
}

const struct input_format gdb_input = {
    .name = "gdb",
    .description = "gdb backtraces",
    .signature = "^(\\(gdb\\))?[ \t]*#[0-9]+[ \t]+(0x[0-9a-f]+ in |[^ ].* \\()",
    .read = read_gdb,
};
