/* Folded text: "root;caller;leaf COUNT", or with two counts as difffolded.pl writes it. */
#include "import/reader.h"
#include "import/terminal.h"

#include <ctype.h>

enum {
    LONGEST_PROCESS_NAME = 15,
    CONVINCING_STACKS = 5,
};

/* Removes the last word of the line, if that is a count and something is left. */
static bool take_count(struct field *line, double *count)
{
    struct field word = field_last_word(*line), rest = field_between(line->text, word.text);
    if (!rest.length || !reader_parse_count(word, count))
        return false;
    *line = rest;
    return true;
}

/* How many lines of the head end in at least that many counts. */
static size_t lines_with_counts(const struct head *head, int counts)
{
    size_t found = 0;
    ARRAY_EACH (whole, &head->lines) {
        struct field line = field_after(*whole, 0);
        double count;
        found += take_count(&line, &count) && (counts == 1 || take_count(&line, &count));
    }
    return found;
}

/* Such as "exit status" or a table's row, and unlike "VM Thread" or "run (app.py:3)". */
static bool is_prose(struct field text)
{
    size_t words = 0, lower_case = 0;
    for (const char *at = text.text; at < field_end(text);) {
        struct field word = field_word_at(at);
        if (!word.length || strcspn(word.text, "<([") < word.length)
            break;
        lower_case += words++ && islower((unsigned char)*word.text);
        at = field_end(word);
    }
    return words > 3 || field_find(text, "  ") || field_find(text, "\t") ||
           (lower_case && !field_starts_with(text, "operator "));
}

/* A process may have a short name that looks like a prompt. */
static bool is_command(struct field line, const char *separator)
{
    return (separator - line.text > LONGEST_PROCESS_NAME || is_blank(separator[1]) ||
            *line.text == '\033') &&
           terminal_is_prompt(line);
}

/* Much text has lines that end in a number. So it takes stacks of several frames, or else that
 * nearly every line has a count and most have names that are no prose. */
static bool recognize(const struct head *head)
{
    size_t stacks = 0, names = 0, counted = 0, lines = 0;
    ARRAY_EACH (whole, &head->lines) {
        struct field line = field_after(*whole, 0);
        double count;
        bool has_count = take_count(&line, &count);
        const char *separator = memchr(line.text, ';', line.length);
        if (separator ? is_command(line, separator) : terminal_is_message(line))
            continue;
        lines++;
        if (!has_count)
            continue;
        counted++;
        if (separator)
            stacks += !is_blank(separator[1]);
        else
            names += !is_prose(line) && !reader_parse_count(field_word_at(line.text), &count);
    }
    if (stacks)
        return stacks >= CONVINCING_STACKS || 10 * (stacks + names) >= lines;
    return names && 2 * names >= counted && 4 * counted >= 3 * lines;
}

static bool is_too_deep(struct field stack)
{
    if (stack.length < INPUT_MAX_DEPTH)
        return false;
    size_t depth = 1;
    for (size_t i = 0; i < stack.length; i++)
        depth += stack.text[i] == ';';
    return depth > INPUT_MAX_DEPTH;
}

/* Neighbouring lines mostly start alike, so the frames that they share are not looked up again. */
struct previous {
    struct buffer text;
    ARRAY(struct {
        size_t end;
        node_id node;
    }) frames;
};

static node_id find_stack(struct profile *profile, struct previous *previous, struct field stack)
{
    size_t same = 0,
           limit = previous->text.size < stack.length ? previous->text.size : stack.length;
    while (same + 16 <= limit && memcmp(previous->text.data + same, stack.text + same, 16) == 0)
        same += 16;
    while (same < limit && previous->text.data[same] == stack.text[same])
        same++;
    size_t depth = previous->frames.count;
    while (depth && previous->frames.items[depth - 1].end >= same)
        depth--;
    previous->frames.count = depth;
    previous->text.size = same;
    buffer_add(&previous->text, stack.text + same, stack.length - same);

    node_id node = depth ? previous->frames.items[depth - 1].node : PROFILE_ROOT;
    for (size_t at = depth ? previous->frames.items[depth - 1].end + 1 : 0; at <= stack.length;) {
        const char *separator = memchr(stack.text + at, ';', stack.length - at);
        size_t end = separator ? (size_t)(separator - stack.text) : stack.length;
        node =
            profile_child(profile, node, names_intern(profile->names, stack.text + at, end - at));
        __auto_type frame = ARRAY_PUSH(&previous->frames);
        frame->end = end;
        frame->node = node;
        at = end + 1;
    }
    return node;
}

/* A line of one frame that looks like a message. It counts if a stack turns out to start so. */
struct doubtful {
    name_id name;
    double count;
    uint64_t line_number;
};

typedef ARRAY(struct doubtful) doubtful_list;

static bool is_root(const struct profile *profile, name_id name)
{
    return name && profile_find_child(profile, PROFILE_ROOT, name) != PROFILE_ROOT;
}

/* Rejects or puts off what a terminal may have added. Only a new first frame is looked at. */
static bool sets_aside(struct reader *reader, const struct previous *previous, struct field stack,
                       double count, doubtful_list *doubtful)
{
    size_t known = previous->frames.count ? previous->frames.items[0].end + 1 : SIZE_MAX;
    if (known <= stack.length && known <= previous->text.size &&
        !memcmp(previous->text.data, stack.text, known))
        return false;
    const char *separator = memchr(stack.text, ';', stack.length);
    struct field root = { stack.text, separator ? (size_t)(separator - stack.text) : stack.length };
    struct names *names = reader->profile->names;
    if (is_root(reader->profile, names_find(names, root.text, root.length)))
        return false;
    if (separator && is_command(stack, separator)) {
        reader_reject(reader);
        return true;
    }
    if (separator || (!terminal_is_prompt(root) && !terminal_is_message(root)))
        return false;
    *ARRAY_PUSH(doubtful) = (struct doubtful){ names_intern(names, root.text, root.length), count,
                                               reader->source.line_number };
    return true;
}

static void settle(struct reader *reader, const doubtful_list *doubtful)
{
    ARRAY_EACH (line, doubtful)
        if (is_root(reader->profile, line->name))
            reader_count(reader, profile_child(reader->profile, PROFILE_ROOT, line->name),
                         line->count);
        else
            reader_reject_lines(reader, line->line_number, 1);
}

static struct error *read_folded(struct reader *reader)
{
    /* "worker 7 12" among plain lines is a frame that ends in a number. */
    size_t pairs = reader->options->differential ? lines_with_counts(reader->head, 2) : 0;
    bool differential = pairs && 10 * pairs >= 9 * lines_with_counts(reader->head, 1);
    if (differential && !reader->input->before)
        reader->input->before = profile_new();

    struct previous previous = { 0 };
    doubtful_list doubtful = { 0 };
    for (struct field line; reader_line(reader, &line);) {
        line = field_after(line, 0);
        if (!line.length || line_is_comment(line) ||
            (line.text[0] == '#' && !strchr(line.text, ';')))
            continue;
        double count, before = 0;
        if (!take_count(&line, &count) || (differential && !take_count(&line, &before)) ||
            memchr(line.text, '\0', line.length)) {
            reader_reject(reader);
        } else if (is_too_deep(line)) {
            reader_refuse_depth(reader);
        } else if (!sets_aside(reader, &previous, line, count, &doubtful)) {
            reader_count(reader, find_stack(reader->profile, &previous, line), count);
            if (differential)
                profile_add_stack(reader->input->before, PROFILE_ROOT, line.text, line.length,
                                  before);
        }
    }
    settle(reader, &doubtful);
    free(doubtful.items);
    buffer_release(&previous.text);
    free(previous.frames.items);
    return NULL;
}

const struct input_format folded_input = {
    .name = "folded",
    .description = "folded text",
    .recognize = recognize,
    .read = read_folded,
};
