/* Backtraces of gdb and pstack, each one sample:
 *
 *   Thread 2 (Thread 0x7f39f52a66c0 (LWP 12211) "worker"):
 *   #0  0x00007f3a2b35b26f in poll (fds=0x7f39f52a5428, nfds=1) at poll.c:29
 *   #1  wait_for_work () at main.c:12
 *
 * and those of eu-stack:
 *
 *   TID 12211:
 *   #0  0x00007f3a2b35b26f poll - /usr/lib/libc.so.6
 */
#include "import/reader.h"
#include "import/symbol.h"

struct backtrace {
    bool announced; /* by a "Thread" line */
    uint64_t latest_number;
    uint64_t first_stray_line, stray_lines; /* since its latest frame */
};

static struct field eu_stack_function(struct field rest)
{
    rest = field_after(rest, field_word_at(rest.text).length);
    if (field_starts_with(rest, "- 1")) /* with --activation */
        rest = field_after(rest, strlen("- 1"));
    const char *module = field_starts_with(rest, "- ") ? rest.text : field_find(rest, " - ");
    const char *version = field_find(rest, "@");
    return symbol_without_arguments(field_between(rest.text, version ?: module ?: field_end(rest)));
}

static struct field gdb_function(struct field rest)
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

static bool is_whole_gdb_frame(struct field line)
{
    return field_ends_with(line, ")") || field_ends_with(line, ">") ||
           field_find(line, ") from /") ||
           (field_find(line, ") at ") && is_digit(field_end(line)[-1]));
}

static struct error *read_backtraces(struct reader *reader,
                                     struct field (*function_of)(struct field))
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
            if (reader_may_be_cut(reader) && function_of == gdb_function &&
                !is_whole_gdb_frame(line))
                reader_drop_cut_stack(reader);
        } else if ((field_starts_with(line, "Thread ") || field_starts_with(line, "TID ")) &&
                   field_ends_with(line, ":")) {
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

static struct error *read_gdb(struct reader *reader)
{
    return read_backtraces(reader, gdb_function);
}

static struct error *read_eu_stack(struct reader *reader)
{
    return read_backtraces(reader, eu_stack_function);
}

const struct input_format eu_stack_input = {
    .name = "eu-stack",
    .description = "eu-stack output",
    .signature = "^[ \t]*(PID [0-9]+ - (process|core)|TID [0-9]+:)$",
    .measure = MEASURE_THREADS,
    .read = read_eu_stack,
};

const struct input_format gdb_input = {
    .measure = MEASURE_THREADS,
    .name = "gdb",
    .description = "gdb backtraces",
    .signature = "^(\\(gdb\\))?[ \t]*#[0-9]+[ \t]+(0x[0-9a-f]+ in |[^ ].* \\()",
    .read = read_gdb,
};
