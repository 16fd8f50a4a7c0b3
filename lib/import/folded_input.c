/* Folded text: "root;caller;leaf COUNT", or with two counts as difffolded.pl writes it. */
#include "import/reader.h"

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

static bool recognize(const struct head *head)
{
    ARRAY_EACH (whole, &head->lines) {
        struct field line = *whole;
        double count;
        const char *separator = strchr(line.text, ';');
        if (separator && !is_blank(separator[1]) && take_count(&line, &count))
            return true;
    }
    return head->lines.count && 2 * lines_with_counts(head, 1) >= head->lines.count;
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

static struct error *read_folded(struct reader *reader)
{
    /* "worker 7 12" among plain lines is a frame that ends in a number. */
    size_t pairs = reader->options->differential ? lines_with_counts(reader->head, 2) : 0;
    bool differential = pairs && 10 * pairs >= 9 * lines_with_counts(reader->head, 1);
    if (differential && !reader->input->before)
        reader->input->before = profile_new();

    struct previous previous = { 0 };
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
        } else {
            reader_count(reader, find_stack(reader->profile, &previous, line), count);
            if (differential)
                profile_add_stack(reader->input->before, PROFILE_ROOT, line.text, line.length,
                                  before);
        }
    }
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
