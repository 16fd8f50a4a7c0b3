#include "base/text.h"
#include "import/pprof_info.h"
#include "import/reader.h"
#include "model/frame.h"

#include <inttypes.h>

/* A mapping's path and build id are read again for each of its locations. */
enum {
    MAX_PATH_BYTES = 16384
};

/* A stretch of `frames`. */
struct span {
    uint32_t first, count;
};

struct stacks {
    struct pprof_file file;
    struct profile *profile;
    struct pprof_column column;
    bool ordered;
    ARRAY(name_id) frames; /* of each location, innermost first */
    ARRAY(struct span) of_location;
    ARRAY(struct span) stack;
    struct buffer name;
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
}
DEFINE_AUTO_VALUE(stacks_release, struct stacks)

/* Takes the name that was spelled. */
static struct error *add_frame(struct stacks *stacks)
{
    if (stacks->name.size > stacks->frame_budget)
        return error_new(ERROR_LIMIT, "the pprof file repeats more text than its size allows");
    stacks->frame_budget -= stacks->name.size;
    *ARRAY_PUSH(&stacks->frames) =
        names_intern(stacks->profile->names, stacks->name.data, stacks->name.size);
    stacks->name.size = 0;
    return NULL;
}

static const char *function_of(struct stacks *stacks, struct cursor line)
{
    struct pprof_file *file = &stacks->file;
    uint64_t id = pprof_file_numbers(file, line).of[PPROF_LINE_FUNCTION];
    struct pprof_numbers function = pprof_file_find(file, &file->functions, id);
    const char *name = pprof_file_string(file, function.of[PPROF_FUNCTION_NAME]);
    if (stacks->column.is_ours || !*name)
        return pprof_file_string(file, function.of[PPROF_FUNCTION_SYSTEM_NAME]);
    return name;
}

static struct error *read_location(struct stacks *stacks, struct cursor message)
{
    struct pprof_file *file = &stacks->file;
    struct pprof_numbers location = pprof_file_numbers(file, message);
    size_t first = stacks->frames.count;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.tag != PPROF_LOCATION_LINE)
            continue;
        frame_add_name(&stacks->name, function_of(stacks, field.bytes));
        if (stacks->name.size || stacks->column.is_ours)
            TRY(add_frame(stacks));
    }

    struct pprof_numbers mapping =
        pprof_file_find(file, &file->mappings, location.of[PPROF_LOCATION_MAPPING]);
    const char *path = pprof_file_string(file, mapping.of[PPROF_MAPPING_FILE]);
    const char *build_id = pprof_file_string(file, mapping.of[PPROF_MAPPING_BUILD_ID]);
    if (strnlen(path, MAX_PATH_BYTES) + strnlen(build_id, MAX_PATH_BYTES) >= MAX_PATH_BYTES)
        return error_new(ERROR_LIMIT,
                         "the pprof file has a path and build id past the limit of %d bytes",
                         MAX_PATH_BYTES);
    uint64_t address = location.of[PPROF_LOCATION_ADDRESS];
    if (stacks->frames.count == first) {
        buffer_add_char(&stacks->name, '[');
        frame_add_name(&stacks->name, *path ? text_basename(path) : "unknown");
        buffer_printf(&stacks->name, "+0x%" PRIx64 "]",
                      address - mapping.of[PPROF_MAPPING_START] + mapping.of[PPROF_MAPPING_OFFSET]);
        TRY(add_frame(stacks));
    }
    if (stacks->column.is_ours && location.of[PPROF_LOCATION_MAPPING])
        profile_set_origin(stacks->profile,
                           names_text(stacks->profile->names, stacks->frames.items[first]), path,
                           build_id, address);
    *ARRAY_PUSH(&stacks->of_location) = (struct span){ first, stacks->frames.count - first };
    return NULL;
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

static void add_stack(struct stacks *stacks, double weight)
{
    struct profile *profile = stacks->profile;
    node_id node = PROFILE_ROOT;
    if (!stacks->stack.count)
        node = profile_child(profile, node, names_intern_text(profile->names, FRAME_UNKNOWN));
    for (size_t i = stacks->stack.count; i-- > 0;)
        for (struct span span = stacks->stack.items[i]; span.count--;)
            node = profile_child(profile, node, stacks->frames.items[span.first + span.count]);
    profile->nodes.items[node].weight += weight;
    if (stacks->ordered)
        *ARRAY_PUSH(&profile->steps) = (struct step){ node, weight };
}

static struct error *read_sample(struct stacks *stacks, struct cursor message)
{
    size_t depth = 0, columns = 0;
    int64_t value = 0;
    stacks->stack.count = 0;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.tag == PPROF_SAMPLE_LOCATION)
            TRY(list_locations(stacks, field.bytes, &depth));
        while (field.tag == PPROF_SAMPLE_VALUE && cursor_left(&field.bytes)) {
            int64_t next = cursor_varint(&field.bytes);
            value = columns++ == stacks->column.index ? next : value;
        }
        stacks->file.damaged |= field.bytes.overrun;
    }
    stacks->file.damaged |= message.overrun || columns != stacks->file.types.all.count;
    stacks->negative += value < 0;
    if (value > 0)
        add_stack(stacks, value / stacks->column.divisor);
    return reader_check_size(stacks->profile);
}

struct error *pprof_read(const void *bytes, size_t size, const char *type, bool ordered,
                         struct profile *profile)
{
    AUTO(stacks_release)
    struct stacks stacks = { .profile = profile,
                             .ordered = ordered,
                             .frame_budget = 32 * size + (1 << 20) };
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
    return pprof_read(source->window.data, source->window.size, reader->options->event,
                      reader->options->ordered, reader->profile);
}

const struct input_format pprof_input = {
    .name = "pprof",
    .description = "pprof profile",
    .recognize = recognize,
    .is_not_only_lines = true,
    .read = read_input,
};
