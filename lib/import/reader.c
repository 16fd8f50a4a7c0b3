#include "import/reader.h"

#include "base/text.h"
#include "import/symbol.h"
#include "model/spelling.h"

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

struct error *reader_set_measure(struct reader *reader, const char *measure)
{
    char **known = &reader->profile->info.measure;
    if (measure && *known && !text_equal(measure, *known))
        return error_new(ERROR_USAGE,
                         "it counts %s, which cannot be added to the %s of the input before it: "
                         "read them one at a time, or choose with --event-filter",
                         measure, *known);
    if (measure)
        string_replace(known, measure);
    return NULL;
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

struct error *reader_check_size(const struct profile *profile)
{
    if (profile_bytes(profile) + profile->steps.capacity * sizeof(struct step) <=
        INPUT_MAX_PROFILE_BYTES)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "its distinct stacks take more than the limit of %d GiB of memory: "
                     "read a part of it",
                     INPUT_MAX_PROFILE_BYTES >> 30);
}

static void stop_if_too_large(struct reader *reader)
{
    struct source *source = &reader->source;
    if (!source->failure && (source->failure = reader_check_size(reader->profile)))
        source->at = source->window.size;
}

/* Interns the scratch buffer, and empties it. */
static name_id take_scratch(struct reader *reader)
{
    struct buffer *name = &reader->scratch;
    for (char *c = buffer_text(name); (c += strcspn(c, ";\r\n")) < name->data + name->size;)
        *c = *c == ';' ? ':' : ' ';
    name_id frame = names_intern(reader->profile->names, name->data, name->size);
    name->size = 0;
    stop_if_too_large(reader);
    return frame;
}

name_id reader_marked_frame(struct reader *reader, struct field text, const char *mark)
{
    if (!text.length)
        text = field_of(FRAME_UNKNOWN);
    buffer_add(&reader->scratch, text.text, text.length);
    buffer_add_text(&reader->scratch, mark);
    return take_scratch(reader);
}

name_id reader_frame(struct reader *reader, struct field text)
{
    return reader_marked_frame(reader, text, "");
}

name_id reader_process_frame(struct reader *reader, struct field name, struct field pid,
                             struct field tid)
{
    struct buffer *out = &reader->scratch;
    reader->labels.size = 0;
    reader_label(reader, LABEL_COMM, name);
    reader_label(reader, LABEL_THREAD, name);
    /* Unless it is asked for both, perf prints the thread's id alone. */
    reader_label(reader, LABEL_PID, pid.length ? pid : tid);
    reader_label(reader, LABEL_TID, tid);
    for (size_t i = 0; i < name.length; i++)
        buffer_add_char(out, name.text[i] == ' ' ? '_' : name.text[i]);
    /* The idle task, 0, is no process. */
    if (!pid.length || field_is(pid, "0"))
        pid = field_of("?");
    if (reader->options->pid || reader->options->tid) {
        buffer_add_char(out, '-');
        buffer_add(out, pid.text, pid.length);
    }
    if (reader->options->tid && tid.length) {
        buffer_add_char(out, '/');
        buffer_add(out, tid.text, tid.length);
    }
    return take_scratch(reader);
}

void reader_record(struct reader *reader)
{
    profile_recording(reader->profile)->is_ordered = reader->options->ordered;
}

void reader_label(struct reader *reader, const char *key, struct field value)
{
    if (!reader->profile->recording)
        return;
    AUTO(free) char *text = xstrndup(value.text ?: "", value.length);
    labels_add(&reader->labels, (struct label){ .key = key, .value = text });
}

static void record_sample(struct reader *reader, node_id leaf, double weight)
{
    const struct profile *profile = reader->profile;
    struct recording *recording = profile->recording;
    for (node_id id = reader->recorded_nodes.count; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        node_id recorded =
            id == PROFILE_ROOT
                ? id
                : nodes_child(&recording->nodes, reader->recorded_nodes.items[node->parent],
                              frame_table_parse(&recording->frames,
                                                names_text(profile->names, node->name),
                                                names_length(profile->names, node->name)));
        *ARRAY_PUSH(&reader->recorded_nodes) = recorded;
    }
    name_id labels = recording_labels(recording, labels_in(&reader->labels));
    recording_add(recording, (struct recorded_sample){ reader->recorded_nodes.items[leaf], labels,
                                                       .weight = weight });
}

void reader_count(struct reader *reader, node_id leaf, double weight)
{
    struct profile *profile = reader->profile;
    weight *= profile->info.weight_per_count; /* not 1 if a pprof file came before */
    profile->nodes.items[leaf].weight += weight;
    reader->stack_count++;
    if (profile->recording)
        record_sample(reader, leaf, weight);
    stop_if_too_large(reader);
    if (!reader->options->ordered || profile->recording)
        return;
    if (profile->steps.count && profile->steps.items[profile->steps.count - 1].leaf == leaf)
        profile->steps.items[profile->steps.count - 1].weight += weight;
    else
        *ARRAY_PUSH(&profile->steps) = (struct step){ leaf, weight };
}

void reader_add(struct reader *reader, double weight)
{
    if (!reader->stack.count)
        reader_push_text(reader, field_of(FRAME_UNKNOWN));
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

void reader_reverse_from(struct reader *reader, size_t first)
{
    name_id *frames = reader->stack.items;
    for (size_t end = reader->stack.count; first + 1 < end; first++, end--) {
        name_id swapped = frames[first];
        frames[first] = frames[end - 1];
        frames[end - 1] = swapped;
    }
}

void reader_push_inlined(struct reader *reader, struct field symbol, const char *mark,
                         struct field (*tidy)(struct field name))
{
    size_t first = reader->stack.count;
    for (;; mark = FRAME_INLINED_MARK) {
        struct field name = symbol_before_inlined(symbol);
        reader_push(reader, reader_marked_frame(reader, tidy(name), mark));
        if (name.length == symbol.length || reader->source.failure)
            break;
        symbol = field_after(symbol, name.length + strlen("->"));
    }
    reader_reverse_from(reader, first);
}

bool reader_parse_count(struct field text, double *count)
{
    uint64_t whole;
    if (text.length < 20 && field_to_number(text, &whole)) {
        *count = whole;
        return true;
    }
    if (!text.length || (!is_digit(*text.text) && *text.text != '.') ||
        strspn(text.text, "0123456789.eE+-") < text.length)
        return false;
    char *end;
    *count = strtod(text.text, &end);
    /* The bound keeps every sum, and every sum of squares, finite. */
    return end == field_end(text) && *count < 1e30;
}
