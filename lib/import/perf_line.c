#include "import/perf_line.h"

#include "base/clock.h"
#include "import/reader.h"
#include "import/symbol.h"

#include <ctype.h>

enum {
    /* perf pads a period to this width, which tells it from a thread id. */
    PERIOD_COLUMNS = 10,
};

/* 1234.567890:, with a comma in some locales. */
static bool parse_time(struct field word, uint64_t *time_ns)
{
    uint64_t seconds, fraction;
    const char *point = skip_number(word.text, &seconds);
    if (point == word.text || (*point != '.' && *point != ','))
        return false;
    const char *colon = skip_number(point + 1, &fraction);
    if (*colon != ':' || colon + 1 != field_end(word))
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
    return field_to_number(word, &id) || field_is(word, "-1");
}

static bool is_cpu(struct field word)
{
    return word.length > 2 && word.text[0] == '[' && field_end(word)[-1] == ']' &&
           (is_id((struct field){ word.text + 1, word.length - 2 }) || field_is(word, "[-01]"));
}

static bool parse_ids(struct field word, struct perf_header *header)
{
    const char *slash = memchr(word.text, '/', word.length);
    struct field pid = field_between(word.text, slash ? slash : word.text);
    struct field tid = field_between(slash ? slash + 1 : word.text, field_end(word));
    if (!is_id(tid) || (slash && !is_id(pid)))
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

/* A name may hold blanks and numbers, so what precedes the time is read from its end. */
static bool parse_task(struct field task, struct perf_header *header)
{
    struct field word = field_last_word(task);
    if (word.text > task.text && word.length && strspn(word.text, "KUHGgMESp") == word.length)
        word = field_last_word(field_between(task.text, word.text)); /* -F +misc */
    if (is_cpu(word))
        word = field_last_word(task = field_between(task.text, word.text));
    bool has_ids = parse_ids(word, header);
    header->comm = has_ids ? field_between(task.text, word.text) : task;
    return has_ids;
}

/* Whether the text takes more than so many columns. An editor may have put tabs for the blanks. */
static bool is_padded(const char *start, const char *end, ptrdiff_t columns)
{
    return end - start > columns || memchr(start, '\t', end - start);
}

/* Without a time: comm tid [cpu] period event: */
static bool parse_untimed_task(struct field task, struct perf_header *header)
{
    struct field word = field_last_word(task), before = field_between(task.text, word.text);
    if (is_padded(field_end(before), field_end(task), PERIOD_COLUMNS) &&
        field_to_number(word, &header->period) && parse_task(before, header))
        return true;
    header->period = 0;
    return parse_task(task, header) && header->comm.length;
}

static void parse_event(struct field word, struct field line, struct perf_header *header)
{
    bool is_event = word.length > 1 && field_end(word)[-1] == ':';
    header->event = (struct field){ word.text, is_event ? word.length - 1 : 0 };
    header->rest =
        field_between(is_event ? skip_blanks(field_end(word)) : word.text, line.text + line.length);
}

bool perf_parse_header(struct field line, struct perf_header *header)
{
    *header = (struct perf_header){ .time_ns = READER_NO_TIME };
    const char *start = skip_blanks(line.text);
    for (const char *colon = start; (colon = strchr(colon, ':')); colon++) {
        if (colon[1] && colon[1] != ' ' && colon[1] != '\t')
            continue;
        struct field word = field_last_word(field_between(start, colon + 1)),
                     task = field_between(start, word.text);
        if (parse_time(word, &header->time_ns)) {
            parse_task(task, header);
            word = field_word_at(colon + 1);
            if (field_to_number(word, &header->period))
                word = field_word_at(field_end(word));
            else
                header->period = 0;
        } else if (!parse_untimed_task(task, header)) {
            continue;
        }
        parse_event(word, line, header);
        return true;
    }
    header->event = header->rest = field_of("");
    return start == line.text && parse_untimed_task(line, header);
}

/* The "(" that matches the last character, or NULL. */
static const char *opening_parenthesis(struct field text)
{
    if (!field_ends_with(text, ")"))
        return NULL;
    int depth = 0;
    for (const char *c = field_end(text); c-- > text.text;)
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
    *frame = (struct perf_frame){ .address = field_between(start, after), .module.text = "" };
    struct field symbol = field_between(skip_blanks(after), field_end(line));
    const char *module = opening_parenthesis(symbol);
    if (module && (module[-1] == ' ' || module[-1] == '\t')) {
        frame->module = field_between(module + 1, field_end(symbol) - 1);
        if (field_ends_with(frame->module, " (deleted)"))
            frame->module.length -= strlen(" (deleted)");
        symbol = field_between(symbol.text, module);
    }
    frame->symbol = symbol_without_offset(symbol);
    frame->offset = field_between(field_end(frame->symbol), field_end(symbol));
    return true;
}

bool perf_parse_last_frame(struct field rest, struct perf_frame *frame)
{
    if (!field_ends_with(rest, ")"))
        return false;
    /* A tracepoint's own text may come first. An address is padded to 16 columns. */
    const char *previous = NULL;
    for (struct field word = field_word_at(rest.text); word.length;
         word = field_word_at(field_end(word))) {
        if ((!previous || is_padded(previous, field_end(word), 16)) &&
            perf_parse_frame(field_between(word.text, field_end(rest)), frame))
            return frame->module.length > 0;
        previous = field_end(word);
    }
    return false;
}
