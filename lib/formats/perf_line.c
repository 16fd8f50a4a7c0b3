#include "formats/perf_line.h"

#include "base/clock.h"
#include "formats/reader.h"
#include "formats/symbol.h"

#include <ctype.h>

enum {
    /* perf pads a period to this width, which tells it from a thread id. */
    PERIOD_COLUMNS = 10,
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static struct field between(const char *start, const char *end)
{
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return (struct field){ start, end - start };
}

static struct field word_at(const char *text)
{
    const char *start = skip_blanks(text), *end = start;
    while (*end && *end != ' ' && *end != '\t')
        end++;
    return (struct field){ start, end - start };
}

static const char *end_of(struct field field)
{
    return field.text + field.length;
}

static struct field last_word(struct field text)
{
    const char *start = end_of(text);
    while (start > text.text && start[-1] != ' ' && start[-1] != '\t')
        start--;
    return (struct field){ start, end_of(text) - start };
}

static const char *take_number(const char *text, uint64_t *number)
{
    for (*number = 0; is_digit(*text); text++)
        *number = *number * 10 + (*text - '0');
    return text;
}

static bool parse_number(struct field word, uint64_t *number)
{
    return word.length && take_number(word.text, number) == end_of(word);
}

/* 1234.567890: */
static bool parse_time(struct field word, uint64_t *time_ns)
{
    uint64_t seconds, fraction;
    const char *point = take_number(word.text, &seconds);
    if (point == word.text || *point != '.')
        return false;
    const char *colon = take_number(point + 1, &fraction);
    if (*colon != ':' || colon + 1 != end_of(word))
        return false;
    for (ptrdiff_t digits = colon - point - 1; digits < 9; digits++)
        fraction *= 10;
    *time_ns = seconds * NS_PER_SECOND + fraction;
    return true;
}

/* An id is -1 for a thread that has gone. */
static bool is_id(struct field word)
{
    uint64_t id;
    return parse_number(word, &id) || field_is(word, "-1");
}

static bool is_cpu(struct field word)
{
    return word.length > 2 && word.text[0] == '[' && end_of(word)[-1] == ']' &&
           (is_id((struct field){ word.text + 1, word.length - 2 }) || field_is(word, "[-01]"));
}

static bool parse_ids(struct field word, struct perf_header *header)
{
    const char *slash = memchr(word.text, '/', word.length);
    struct field pid = between(word.text, slash ? slash : word.text);
    struct field tid = between(slash ? slash + 1 : word.text, end_of(word));
    if (!is_id(tid) || (slash && !is_id(pid)))
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

/* A name may hold blanks and numbers, so what precedes the time is read from its end. */
static bool parse_task(struct field task, struct perf_header *header)
{
    struct field word = last_word(task);
    if (word.text > task.text && word.length && strspn(word.text, "KUHGgMESp") == word.length)
        word = last_word(between(task.text, word.text)); /* -F +misc */
    if (is_cpu(word))
        word = last_word(task = between(task.text, word.text));
    bool has_ids = parse_ids(word, header);
    header->comm = has_ids ? between(task.text, word.text) : task;
    return has_ids;
}

/* Without a time: comm tid [cpu] period event: */
static bool parse_untimed_task(struct field task, struct perf_header *header)
{
    struct field word = last_word(task), before = between(task.text, word.text);
    if (end_of(task) - end_of(before) > PERIOD_COLUMNS && parse_number(word, &header->period) &&
        parse_task(before, header))
        return true;
    header->period = 0;
    return parse_task(task, header) && header->comm.length;
}

static void parse_event(struct field word, struct line line, struct perf_header *header)
{
    bool is_event = word.length > 1 && end_of(word)[-1] == ':';
    header->event = (struct field){ word.text, is_event ? word.length - 1 : 0 };
    header->rest =
        between(is_event ? skip_blanks(end_of(word)) : word.text, line.text + line.length);
}

bool perf_parse_header(struct line line, struct perf_header *header)
{
    *header = (struct perf_header){ .time_ns = READER_NO_TIME };
    const char *start = skip_blanks(line.text);
    for (const char *colon = start; (colon = strchr(colon, ':')); colon++) {
        if (colon[1] && colon[1] != ' ' && colon[1] != '\t')
            continue;
        struct field word = last_word(between(start, colon + 1)), task = between(start, word.text);
        if (parse_time(word, &header->time_ns)) {
            parse_task(task, header);
            word = word_at(colon + 1);
            if (parse_number(word, &header->period))
                word = word_at(end_of(word));
            else
                header->period = 0;
        } else if (!parse_untimed_task(task, header)) {
            continue;
        }
        parse_event(word, line, header);
        return true;
    }
    return false;
}

/* The "(" that matches the last character, or NULL. */
static const char *opening_parenthesis(struct field text)
{
    if (!field_ends_with(text, ")"))
        return NULL;
    int depth = 0;
    for (const char *c = end_of(text); c-- > text.text;)
        if ((depth += (*c == ')') - (*c == '(')) == 0)
            return c;
    return NULL;
}

bool perf_parse_frame(struct field line, struct perf_frame *frame)
{
    const char *start = skip_blanks(line.text), *after = start;
    while (isxdigit((unsigned char)*after))
        after++;
    if (after == start || (*after && *after != ' ' && *after != '\t'))
        return false;
    *frame = (struct perf_frame){ .address = between(start, after), .module.text = "" };
    struct field symbol = between(skip_blanks(after), end_of(line));
    const char *module = opening_parenthesis(symbol);
    if (module && (module[-1] == ' ' || module[-1] == '\t')) {
        frame->module = between(module + 1, end_of(symbol) - 1);
        if (field_ends_with(frame->module, " (deleted)"))
            frame->module.length -= strlen(" (deleted)");
        symbol = between(symbol.text, module);
    }
    frame->symbol =
        (struct field){ symbol.text, symbol_without_offset(symbol.text, symbol.length) };
    frame->offset = between(end_of(frame->symbol), end_of(symbol));
    return true;
}

bool perf_parse_last_frame(struct field rest, struct perf_frame *frame)
{
    if (!field_ends_with(rest, ")"))
        return false;
    /* A tracepoint's own text may come first. An address is padded to 16 columns. */
    const char *previous = rest.text - 16;
    for (struct field word = word_at(rest.text); word.length; word = word_at(end_of(word))) {
        if (end_of(word) - previous > 16 &&
            perf_parse_frame(between(word.text, end_of(rest)), frame))
            return frame->module.length > 0;
        previous = end_of(word);
    }
    return false;
}
