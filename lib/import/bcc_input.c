/* The bcc tools without -f: profile, offcputime, offwaketime, wakeuptime and stackcount. */
#include "import/counted.h"

/* Under Python 3, some versions print b'name'. */
static struct field unquoted(struct field name)
{
    if (name.length > 3 && field_starts_with(name, "b'") && field_ends_with(name, "'"))
        return (struct field){ name.text + 2, name.length - 3 };
    return name;
}

/* "name (12)" or "name [12]" */
static bool take_pid(struct field *process, struct field *pid)
{
    struct field word = field_last_word(*process);
    uint64_t number;
    if (word.length < 3 || word.text == process->text || !strchr("([", word.text[0]) ||
        !field_to_number((struct field){ word.text + 1, word.length - 2 }, &number))
        return false;
    *pid = (struct field){ word.text + 1, word.length - 2 };
    *process = field_between(process->text, word.text);
    return true;
}

static bool is_address(struct field word)
{
    size_t prefix = field_starts_with(word, "0x") ? 2 : 0;
    return word.length >= 6 &&
           strspn(word.text + prefix, "0123456789abcdef") == word.length - prefix &&
           strcspn(word.text, "0123456789") < word.length;
}

static void push(struct reader *reader, struct field line)
{
    struct field first = field_word_at(line.text), rest = field_after(line, first.length);
    struct field pid = { 0 };
    bool labelled = field_is(first, "-") || field_is(first, "waker:") || field_is(first, "target:");
    /* With -f, "-" parts user from kernel frames, and "--" a sleeper from its waker. */
    if (strspn(line.text, "- ") == line.length) {
        reader_push_text(reader, field_of(rest.length ? "--" : "-"));
    } else if (labelled || take_pid(&line, &pid)) {
        if (labelled)
            take_pid(&rest, &pid);
        struct field name = unquoted(labelled ? rest : line);
        reader_push(reader, reader_process_frame(reader, name, pid, field_of("")));
    } else {
        reader_push_text(reader, unquoted(rest.length && is_address(first) ? rest : line));
    }
}

static bool is_chatter(struct field line)
{
    static const char *const starts[] = {
        "Sampling at ", "Tracing ", "Detaching...", "WARNING: ", "^C", NULL,
    };
    return field_starts_with_any(line, starts);
}

static struct error *read_bcc(struct reader *reader)
{
    static const struct counted_dialect dialect = { .push = push, .is_chatter = is_chatter };
    return counted_read(reader, &dialect);
}

const struct input_format bcc_input = {
    .name = "bcc",
    .description = "bcc output",
    .signature = "^[ \t]*-[ \t]+.* \\([0-9]+\\)$|^[ \t]+(waker|target): |^Sampling at [0-9]+ Hertz|"
                 "^Tracing ([0-9]+ functions|off-CPU time|blocked time)|^ {4}[^ ].* \\[[0-9]+\\]$",
    .read = read_bcc,
};
