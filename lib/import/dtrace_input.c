/* DTrace's aggregations of stack(), ustack() and jstack(): module`function+0x1f. */
#include "import/counted.h"
#include "import/symbol.h"

/* The FlameGraph scripts leave the arguments of a function that has no class or namespace. */
static struct field tidy(struct field name)
{
    const char *suffix = field_find(name, " (.llvm.");
    if (suffix)
        name = field_between(name.text, suffix);
    struct field bare = symbol_without_arguments(name);
    return field_find(bare, "::") ? bare : name;
}

static void push(struct reader *reader, struct field line)
{
    reader_push_inlined(reader, symbol_without_offset(line), "", tidy);
}

/* The heading, and below it "CPU ID function:name" for the probe that printed. */
static bool is_chatter(struct field line)
{
    uint64_t number;
    struct field cpu = field_word_at(line.text), id = field_word_at(field_end(cpu));
    return field_starts_with(line, "dtrace: ") || field_is(line, "^C") ||
           (field_is(cpu, "CPU") && field_is(id, "ID")) ||
           (field_to_number(cpu, &number) && field_to_number(id, &number) && field_find(line, ":"));
}

/* A blank line parts the kernel's stack from the user's. */
static bool is_frame(struct field line)
{
    return field_find(line, "`") || field_starts_with(line, "0x");
}

static struct error *read_dtrace(struct reader *reader)
{
    static const struct counted_dialect dialect = {
        .push = push,
        .is_chatter = is_chatter,
        .may_continue = is_frame,
    };
    return counted_read(reader, &dialect);
}

const struct input_format dtrace_input = {
    .name = "dtrace",
    .description = "DTrace output",
    .signature = "^[ \t]*[^ `]+`[^`]+\\+0x[0-9a-f]+$|^[ \t]+([^ `]+`[^`]+|[^ ]*0x[0-9a-f]+)$|"
                 "^CPU +ID +FUNCTION:NAME|^dtrace: ",
    .read = read_dtrace,
};
