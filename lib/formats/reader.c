#include "formats/reader.h"

#include "profile/frame.h"

#include <ctype.h>
#include <inttypes.h>

void reader_reject_lines(struct reader *reader, uint64_t first, uint64_t count)
{
    if (count && (!reader->bad_lines || first < reader->first_bad_line))
        reader->first_bad_line = first;
    reader->bad_lines += count;
}

void reader_reject(struct reader *reader)
{
    reader_reject_lines(reader, reader->source.line_number, 1);
}

void reader_refuse_depth(struct reader *reader)
{
    struct source *source = &reader->source;
    if (!source->failure)
        source->failure = error_new(
            ERROR_LIMIT, "line %" PRIu64 ": a stack is deeper than the limit of %d frames",
            source->line_number, INPUT_MAX_DEPTH);
    source->at = source->window.size;
}

name_id reader_frame(struct reader *reader, const char *text, size_t length)
{
    struct names *names = reader->profile->names;
    if (!length)
        return names_intern_text(names, FRAME_UNKNOWN);
    if (!memchr(text, ';', length) && !memchr(text, '\r', length) && !memchr(text, '\0', length))
        return names_intern(names, text, length);
    AUTO(free) char *name = xstrndup(text, length);
    AUTO(buffer_release) struct buffer spelled = { 0 };
    frame_add_name(&spelled, name);
    return names_intern_text(names, spelled.size ? buffer_text(&spelled) : FRAME_UNKNOWN);
}

void reader_count(struct reader *reader, node_id leaf, double weight)
{
    struct profile *profile = reader->profile;
    profile->nodes.items[leaf].weight += weight;
    reader->stack_count++;
    if (!reader->options->ordered)
        return;
    if (profile->steps.count && profile->steps.items[profile->steps.count - 1].leaf == leaf)
        profile->steps.items[profile->steps.count - 1].weight += weight;
    else
        *ARRAY_PUSH(&profile->steps) = (struct step){ leaf, weight };
}

void reader_add(struct reader *reader, double weight)
{
    if (!reader->stack.count)
        reader_push_text(reader, "", 0);
    node_id node = PROFILE_ROOT;
    while (reader->stack.count)
        node = profile_child(reader->profile, node, reader->stack.items[--reader->stack.count]);
    reader_count(reader, node, weight);
}

void reader_add_sample(struct reader *reader, double weight, uint64_t time_ns)
{
    if (time_ns != READER_NO_TIME) {
        if (!reader->timed)
            reader->first_ns = time_ns;
        reader->timed = true;
        uint64_t offset_ns = time_ns > reader->first_ns ? time_ns - reader->first_ns : 0;
        if (!filter_admits(&reader->options->filter, offset_ns)) {
            reader->out_of_range += weight;
            reader->stack_count++;
            reader->stack.count = 0;
            return;
        }
    }
    reader->weight += weight;
    reader->weight_squares += weight * weight;
    reader_add(reader, weight);
}

bool reader_parse_count(const char *text, size_t length, double *count)
{
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < length && isdigit((unsigned char)text[digits]); digits++)
        whole = whole * 10 + (text[digits] - '0');
    if (digits && digits == length && digits < 20) {
        *count = whole;
        return true;
    }
    char copy[64], *end;
    if (length >= sizeof(copy) || (!digits && (!length || *text != '.')))
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    *count = strtod(copy, &end);
    /* The bound keeps every sum, and every sum of squares, finite. */
    return end == copy + length && !strpbrk(copy, "xX") && *count < 1e30;
}

void reader_reverse_from(struct reader *reader, size_t first)
{
    name_id *frames = reader->stack.items;
    for (size_t end = reader->stack.count; first + 1 < end; first++, end--) {
        name_id swapped = frames[first];
        frames[first] = frames[end - 1];
        frames[end - 1] = swapped;
    }
}
