#include "base/text.h"
#include "import/pprof_info.h"
#include "import/reader.h"
#include "model/spelling.h"

#include <inttypes.h>

enum {
    BYTES_AS_A_FRAME = 16, /* of text, which take about as long to read */
    MAX_LABELS_BYTES = 1 << 20,
};

/* A stretch of `frames`. */
struct span {
    uint32_t first, count;
};

struct stacks {
    struct pprof_file file;
    struct profile *profile;
    struct pprof_column column;
    frame_list frames; /* of each location, innermost first */
    ARRAY(struct span) of_location;
    ARRAY(struct span) stack;
    struct buffer name, labels;
    uint64_t frame_budget; /* a few bytes can stand for very many frames */
    uint64_t negative;
};

static void stacks_release(struct stacks *stacks)
{
    pprof_file_release(&stacks->file);
    free(stacks->frames.items);
    free(stacks->of_location.items);
    free(stacks->stack.items);
    buffer_release(&stacks->name);
    buffer_release(&stacks->labels);
}
DEFINE_AUTO_VALUE(stacks_release, struct stacks)

/* A string is read again for each of its uses, so that counts against the file's size. NULL for "".
 */
static const char *string_of(struct stacks *stacks, uint64_t index)
{
    const char *text = pprof_file_string(&stacks->file, index);
    stacks->frame_budget -=
        strnlen(text, stacks->frame_budget * BYTES_AS_A_FRAME) / BYTES_AS_A_FRAME;
    return *text && stacks->frame_budget ? text : NULL;
}

static struct error *check_budget(const struct stacks *stacks)
{
    return stacks->frame_budget
               ? NULL
               : error_new(ERROR_LIMIT, "the pprof file repeats more text than its size allows");
}

static void add_frame(struct stacks *stacks, const struct frame *frame)
{
    *ARRAY_PUSH(&stacks->frames) = frame_table_add(&stacks->profile->recording->frames, frame);
}

/* Of the first release, or after another program has written ours anew: the text is all there is.
 */
static void take_spelled(struct stacks *stacks, const char *system_name, struct frame *frame)
{
    stacks->name.size = 0;
    frame_add_name(&stacks->name, system_name);
    size_t length = strlen(frame->function.name);
    if (stacks->name.size == length + 1 && system_name[length] == ' ')
        stacks->name.size--;
    struct frame known = *frame;
    *frame = spelling_parse(buffer_text(&stacks->name));
    frame->function.module = known.function.module;
    frame->address = known.address;
    frame->flags |= known.address ? FRAME_IS_UNNAMED : 0;
}

static void read_line(struct stacks *stacks, struct cursor message, uint64_t own_flags,
                      struct frame frame)
{
    struct pprof_file *file = &stacks->file;
    struct pprof_numbers line = pprof_file_numbers(file, message);
    struct pprof_numbers numbers =
        pprof_file_find(file, &file->functions, line.of[PPROF_LINE_FUNCTION]);
    struct function *function = &frame.function;
    const char *system_name = string_of(stacks, numbers.of[PPROF_FUNCTION_SYSTEM_NAME]) ?: "";
    function->name = string_of(stacks, numbers.of[PPROF_FUNCTION_NAME])
                         ?: stacks->column.is_ours ? ""
                                                   : system_name;
    function->path = string_of(stacks, numbers.of[PPROF_FUNCTION_FILE]);
    function->first_line = numbers.of[PPROF_FUNCTION_FIRST_LINE];
    frame.line = line.of[PPROF_LINE_NUMBER];
    if (!stacks->column.is_ours) {
        function->file = function->path ? text_basename(function->path) : NULL;
    } else if (own_flags) {
        function->file = string_of(stacks, numbers.own[PPROF_FUNCTION_SHOWN_FILE - PPROF_OWN]);
        function->kind = numbers.own[PPROF_FUNCTION_KIND - PPROF_OWN] % FUNCTION_KIND_COUNT;
        frame.flags = (own_flags - 1) & FRAME_ALL_FLAGS;
    } else {
        take_spelled(stacks, system_name, &frame);
    }
    if (*frame.function.name || stacks->column.is_ours)
        add_frame(stacks, &frame);
}

static struct error *read_location(struct stacks *stacks, struct cursor message)
{
    struct pprof_file *file = &stacks->file;
    struct pprof_numbers location = pprof_file_numbers(file, message);
    struct pprof_numbers mapping =
        pprof_file_find(file, &file->mappings, location.of[PPROF_LOCATION_MAPPING]);
    uint64_t address = location.of[PPROF_LOCATION_ADDRESS];
    /* Other programs give addresses as they were in memory, by which nothing can be named later. */
    struct frame frame = { .function.module = { string_of(stacks, mapping.of[PPROF_MAPPING_FILE]),
                                                string_of(stacks,
                                                          mapping.of[PPROF_MAPPING_BUILD_ID]) },
                           .address = stacks->column.is_ours ? address : 0 };
    size_t first = stacks->frames.count;
    for (struct protobuf_field field; stacks->frame_budget && protobuf_next(&message, &field);)
        if (field.tag == PPROF_LOCATION_LINE)
            read_line(stacks, field.bytes, location.own[PPROF_LOCATION_FLAGS - PPROF_OWN], frame);
    if (stacks->frames.count == first) {
        AUTO(free)
        char *name =
            xasprintf("[%s+0x%" PRIx64 "]", text_basename(frame.function.module.path ?: "unknown"),
                      address - mapping.of[PPROF_MAPPING_START] + mapping.of[PPROF_MAPPING_OFFSET]);
        frame.function.name = name;
        frame.flags = FRAME_IS_UNNAMED;
        add_frame(stacks, &frame);
    }
    *ARRAY_PUSH(&stacks->of_location) = (struct span){ first, stacks->frames.count - first };
    TRY(check_budget(stacks));
    return reader_check_size(stacks->profile);
}

static struct error *list_locations(struct stacks *stacks, struct cursor ids, size_t *depth)
{
    while (cursor_left(&ids)) {
        uint64_t number = map_number(&stacks->file.locations.index_of_id, cursor_varint(&ids));
        stacks->file.damaged |= !number || ids.overrun;
        if (stacks->file.damaged)
            break;
        struct span span = *ARRAY_PUSH(&stacks->stack) = stacks->of_location.items[number - 1];
        if ((*depth += span.count) > INPUT_MAX_DEPTH || span.count > stacks->frame_budget)
            return error_new(ERROR_LIMIT,
                             "the pprof file has a stack deeper than the limit of %d frames, or "
                             "more frames than its size allows",
                             INPUT_MAX_DEPTH);
        stacks->frame_budget -= span.count;
    }
    return NULL;
}

static void add_stack(struct stacks *stacks, struct recorded_sample sample)
{
    struct recording *recording = stacks->profile->recording;
    if (!stacks->stack.count)
        sample.leaf = recording_stack_of_word(recording, FRAME_UNKNOWN);
    for (size_t i = stacks->stack.count; i-- > 0;)
        for (struct span span = stacks->stack.items[i]; span.count--;)
            sample.leaf = nodes_child(&recording->nodes, sample.leaf,
                                      stacks->frames.items[span.first + span.count]);
    sample.labels = recording_labels(recording, labels_in(&stacks->labels));
    recording_add(recording, sample);
}

static void read_label(struct stacks *stacks, struct cursor message)
{
    struct pprof_numbers numbers = pprof_file_numbers(&stacks->file, message);
    struct label label = { string_of(stacks, numbers.of[PPROF_LABEL_KEY]),
                           .value = string_of(stacks, numbers.of[PPROF_LABEL_TEXT]) };
    char number[24];
    if (!label.value) {
        snprintf(number, sizeof(number), "%" PRId64, (int64_t)numbers.of[PPROF_LABEL_NUMBER]);
        label.value = number;
        label.unit = string_of(stacks, numbers.of[PPROF_LABEL_UNIT]) ?: "";
    }
    if (label.key)
        labels_add(&stacks->labels, label);
    if (stacks->labels.size > MAX_LABELS_BYTES)
        stacks->frame_budget = 0;
}

static struct error *read_sample(struct stacks *stacks, struct cursor message)
{
    size_t depth = 0, columns = 0;
    int64_t value = 0, count = 0, second = 0;
    stacks->stack.count = stacks->labels.size = 0;
    for (struct protobuf_field field; stacks->frame_budget && protobuf_next(&message, &field);) {
        bool is_whole = field.tag == PPROF_SAMPLE_WHOLE_STACK && stacks->column.is_ours;
        if (is_whole)
            stacks->stack.count = depth = 0;
        if (field.tag == PPROF_SAMPLE_LOCATION || is_whole)
            TRY(list_locations(stacks, field.bytes, &depth));
        if (field.tag == PPROF_SAMPLE_LABEL)
            read_label(stacks, field.bytes);
        while (field.tag == PPROF_SAMPLE_VALUE && cursor_left(&field.bytes)) {
            int64_t next = cursor_varint(&field.bytes);
            count = columns == stacks->column.count_index && next > 0 ? next : count;
            second = columns == stacks->column.second_index && next > 0 ? next : second;
            value = columns++ == stacks->column.index ? next : value;
        }
        stacks->file.damaged |= field.bytes.overrun;
    }
    TRY(check_budget(stacks));
    stacks->file.damaged |= message.overrun || columns != stacks->file.types.all.count;
    stacks->negative += value < 0;
    if (value > 0 || (!value && second))
        add_stack(stacks, (struct recorded_sample){ .count = count,
                                                    .weight = value / stacks->column.divisor,
                                                    .second = second });
    return reader_check_size(stacks->profile);
}

static struct error *read_file(const void *bytes, size_t size, const char *type,
                               struct profile *profile)
{
    AUTO(stacks_release)
    struct stacks stacks = { .profile = profile, .frame_budget = 32 * size + (1 << 20) };
    TRY(pprof_file_parse(&stacks.file, bytes, size));
    TRY(pprof_info_read(&stacks.file, type, profile, &stacks.column));
    ARRAY_EACH (location, &stacks.file.locations.all)
        TRY(read_location(&stacks, *location));
    ARRAY_EACH (sample, &stacks.file.samples.all)
        TRY(read_sample(&stacks, *sample));
    if (stacks.file.damaged)
        return error_new(ERROR_MALFORMED,
                         "the pprof file is damaged: it refers to things that it does not hold");
    if (stacks.negative)
        profile_notef(profile,
                      "Left out %" PRIu64 " stacks of negative weight: compare the two original "
                      "profiles with 'pmflamegraph diff'.",
                      stacks.negative);
    return NULL;
}

static bool recognize(const struct head *head)
{
    return pprof_recognize(head->bytes, head->size);
}

static struct error *read_input(struct reader *reader)
{
    struct source *source = &reader->source;
    while (source_fill(source))
        if (source->window.size > PPROF_MAX_BYTES)
            return error_new(ERROR_LIMIT, "the pprof file holds more than the limit of %d MiB",
                             PPROF_MAX_BYTES >> 20);
    TRY(take(&source->failure));
    /* A stored profile without stacks is a result, and its notes say why. */
    reader->stack_count++;
    reader_record(reader);
    return read_file(source->window.data, source->window.size, reader->options->event,
                     reader->profile);
}

const struct input_format pprof_input = {
    .name = "pprof",
    .description = "pprof profile",
    .recognize = recognize,
    .is_not_only_lines = true,
    .read = read_input,
};
