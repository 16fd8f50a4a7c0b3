/* SystemTap and ktap, which both print symbols as the kernel does:
 *
 *   0xffffffff8103ce3b : function+0xb/0x10 [kernel]     print_stack() and print_ustack()
 *   0x7f3a22555 [/usr/lib/libc.so.6+0x22555/0x3c9000]   the same without a symbol
 *   function+0xb/0x10 [module]                          ktap's stack()
 *
 * Scripts that walk Lua's or Perl's stacks print names alone. */
#include "import/counted.h"
#include "import/symbol.h"
#include "model/spelling.h"

/* Removes a final " [module]", and returns what was in its brackets. */
static struct field take_module(struct field *line)
{
    const char *start = field_find(*line, " [");
    if (!start || !field_ends_with(*line, "]"))
        return field_of("");
    struct field module = field_between(start + 2, field_end(*line) - 1);
    *line = field_between(line->text, start);
    return module;
}

static void push(struct reader *reader, struct field line)
{
    if (!field_starts_with(line, "0x") && !field_find(line, "+0x")) {
        reader_push_text(reader, line);
        return;
    }
    bool in_kernel = field_starts_with(line, "0xffff") || !field_starts_with(line, "0x");
    const char *mark = in_kernel && reader->options->mark_kernel ? FRAME_KERNEL_MARK : "";
    if (field_ends_with(line, " (inexact)"))
        line.length -= strlen(" (inexact)");
    const char *colon = field_find(line, " : ");
    if (colon)
        line = field_after(line, colon + 2 - line.text);
    struct field module = take_module(&line);
    struct field path = symbol_without_offset(module), file = field_base_name(path);
    AUTO(free) char *unnamed = NULL;
    if (field_starts_with(line, "0x") && path.length < module.length) {
        unnamed =
            xasprintf("[%.*s]", (int)(file.length + strcspn(field_end(file), "/]")), file.text);
        line = field_of(unnamed);
    }
    reader_push(reader, reader_marked_frame(reader, symbol_without_offset(line), mark));
}

static bool is_chatter(struct field line)
{
    static const char *const starts[] = {
        "WARNING: ",         "ERROR: ",     "Please wait", "Exiting...",
        "Found exact match", "Tracing... ", "Pass ",       "Press Control-C",
        "value ---",         "^C",          NULL,
    };
    return field_starts_with_any(line, starts);
}

/* ktap's histogram: a line of @, or "|@@@" before the count of a short stack. */
static size_t bar_length(struct field line)
{
    return strspn(line.text, "|@ ");
}

static struct error *read_stap(struct reader *reader)
{
    static const struct counted_dialect dialect = { .push = push, .is_chatter = is_chatter };
    return counted_read(reader, &dialect);
}

/* A bar of no @ is a blank line. */
static bool is_ktap_frame(struct field line)
{
    return field_find(line, "0x");
}

static struct error *read_ktap(struct reader *reader)
{
    static const struct counted_dialect dialect = {
        .push = push,
        .is_chatter = is_chatter,
        .may_continue = is_ktap_frame,
        .bar_length = bar_length,
    };
    return counted_read(reader, &dialect);
}

const struct input_format stap_input = {
    .name = "stap",
    .description = "SystemTap output",
    .signature =
        "^[ \t]*0x[0-9a-f]+ (: |\\[)|^\t[0-9]+$|^WARNING: (Tracing|Sampling|Start tracing) ",
    .read = read_stap,
};

const struct input_format ktap_input = {
    .name = "ktap",
    .description = "ktap output",
    .signature =
        "^ *value -+ Distribution -+ count|^[ \t]*[A-Za-z_][^ ]*\\+0x[0-9a-f]+/0x[0-9a-f]+",
    .read = read_ktap,
};
