#include "analysis/describe.h"
#include "base/text.h"
#include "export/output.h"
#include "export/pprof.h"
#include "export/protobuf.h"
#include "model/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <zlib.h>

struct writer {
    const struct profile *profile;
    FILE *file;
    z_stream gzip;
    struct buffer out, message, inner; /* by depth of nesting */
    struct names *strings;
    const struct recording *recording;
    bool *is_written; /* by frame, whose id is that of its location */
    struct map mapping_of_file, function_of_hash;
    struct buffer text;
    const struct profile_kind *second; /* its column comes just before the weights; may be NULL */
    bool has_counts;                   /* a column of counts comes first */
    int decimals; /* weights are multiplied by this power of ten, as values are integers */
};

static void add_string(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
    protobuf_add_number(out, field, names_intern_text(writer->strings, text));
}

static void compress_out(struct writer *writer, int flush)
{
    if (flush == Z_NO_FLUSH && writer->out.size < 65536)
        return;
    writer->gzip.next_in = (Bytef *)writer->out.data;
    writer->gzip.avail_in = writer->out.size;
    do {
        Bytef chunk[16384];
        writer->gzip.next_out = chunk;
        writer->gzip.avail_out = sizeof(chunk);
        deflate(&writer->gzip, flush);
        fwrite(chunk, 1, sizeof(chunk) - writer->gzip.avail_out, writer->file);
    } while (writer->gzip.avail_out == 0);
    writer->gzip.next_out = NULL;
    writer->out.size = 0;
}

static void add_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    add_string(writer, &writer->message, PPROF_TYPE_NAME, name);
    add_string(writer, &writer->message, PPROF_TYPE_UNIT, unit);
    protobuf_add_message(&writer->out, field, &writer->message);
}

static int decimals_for(double weight, double total, int decimals)
{
    for (; decimals < PPROF_MAX_DECIMALS; decimals++) {
        double scale = decimals ? pow(10, decimals) : 1, scaled = weight * scale;
        if (fabs(scaled - round(scaled)) <= scaled * 1e-15 || total * scale * 10 >= 0x1p63)
            break;
    }
    return decimals;
}

/* The fewest decimals that keep every weight to 15 digits, as far as 63 bits hold their sum. */
static int choose_decimals(const struct profile *profile, const struct recording *recording)
{
    double total = profile_total_weight(profile);
    int decimals = 0;
    while (total * pow(10, decimals) >= 0x1p63 && decimals > -PPROF_MAX_DECIMALS)
        decimals--;
    ARRAY_EACH (sample, &recording->samples)
        decimals = decimals_for(sample->weight, total, decimals);
    return decimals;
}

static void add_types(struct writer *writer)
{
    const struct profile_info *info = &writer->profile->info;
    const char *name =
        info->kind ? info->kind->pprof_type ?: info->kind->name : describe_count(writer->profile);
    AUTO(buffer_release) struct buffer unit = { 0 };
    buffer_add_text(&unit, describe_unit(writer->profile));
    if (writer->decimals)
        buffer_printf(&unit, "*1e%d", -writer->decimals);

    if (writer->has_counts)
        add_type(writer, PPROF_SAMPLE_TYPE, "samples", "count");
    if (writer->second)
        add_type(writer, PPROF_SAMPLE_TYPE, writer->second->pprof_type,
                 describe_unit_of(writer->second));
    add_type(writer, PPROF_SAMPLE_TYPE, name, buffer_text(&unit));
    add_type(writer, PPROF_PERIOD_TYPE, name, describe_unit(writer->profile));
    protobuf_add_number(&writer->out, PPROF_PERIOD, llround(info->weight_per_count));
    protobuf_add_number(&writer->out, PPROF_TIME, info->start_ns);
    if (info->end_ns > info->start_ns)
        protobuf_add_number(&writer->out, PPROF_DURATION, info->end_ns - info->start_ns);
}

#define ADD_SETTING(writer, ...)                                                                   \
    do {                                                                                           \
        AUTO(free) char *setting_ = xasprintf(PPROF_COMMENT_PREFIX __VA_ARGS__);                   \
        add_string(writer, &(writer)->out, PPROF_COMMENT, setting_);                               \
    } while (0)

static void add_comments(struct writer *writer)
{
    const struct profile_info *info = &writer->profile->info;
    ADD_SETTING(writer, "version=%d", PPROF_VERSION);
    ADD_SETTING(writer, "decimals=%d", writer->decimals);
    ADD_SETTING(writer, "weight_per_count=%.17g", info->weight_per_count);
    ADD_SETTING(writer, "hz=%u", info->hz);
    ADD_SETTING(writer, "sample_weight=%.17g", info->sample_weight);
    ADD_SETTING(writer, "count_name=%s", describe_count(writer->profile));
    if (info->kind)
        ADD_SETTING(writer, "kind=%s", info->kind->name);
    if (writer->second)
        ADD_SETTING(writer, "value=%s", info->kind->value);
    if (info->latency)
        ADD_SETTING(writer, "latency=%s", info->latency);
    for (const struct pprof_setting *setting = pprof_settings; setting->key; setting++) {
        const void *value = (const char *)info + setting->offset;
        if (setting->type == PPROF_COUNT)
            ADD_SETTING(writer, "%s=%" PRIu64, setting->key, *(const uint64_t *)value);
        else if (*(char *const *)value)
            ADD_SETTING(writer, "%s=%s", setting->key, *(char *const *)value);
    }
    ARRAY_EACH (note, &writer->profile->notes)
        add_string(writer, &writer->out, PPROF_COMMENT, *note);
}

/* A mapping covers a whole file at the addresses it was linked for. */
static uint64_t mapping_of(struct writer *writer, struct module_file module)
{
    name_id path = names_intern_text(writer->strings, module.path ?: "");
    name_id build_id = names_intern_text(writer->strings, module.build_id ?: "");
    uint64_t key = (uint64_t)path << 32 | build_id, id = map_number(&writer->mapping_of_file, key);
    if (id || !key)
        return id;
    id = writer->mapping_of_file.count + 1;
    map_set_number(&writer->mapping_of_file, key, id);

    struct buffer *mapping = &writer->message;
    protobuf_add_number(mapping, PPROF_ID, id);
    protobuf_add_number(mapping, PPROF_MAPPING_LIMIT, UINT64_MAX);
    protobuf_add_number(mapping, PPROF_MAPPING_FILE, path);
    protobuf_add_number(mapping, PPROF_MAPPING_BUILD_ID, build_id);
    /* Or pprof would look the addresses up itself, and most frames have none. */
    for (unsigned tag = PPROF_MAPPING_HAS_FUNCTIONS; tag <= PPROF_MAPPING_HAS_INLINED; tag++)
        protobuf_add_number(mapping, tag, true);
    protobuf_add_message(&writer->out, PPROF_MAPPING, mapping);
    return id;
}

static uint64_t function_of(struct writer *writer, const struct frame *frame)
{
    const struct function *function = &frame->function;
    struct buffer *text = &writer->text, *message = &writer->message;
    text->size = 0;
    spelling_add(text, frame);
    /* pprof takes a name that equals its system name for one to simplify, and drops all that is in
     * brackets: <T as Drop>::drop would become ::drop. */
    if (text_equal(buffer_text(text), function->name) && strpbrk(function->name, "<("))
        buffer_add_char(text, ' ');
    name_id system_name = names_intern(writer->strings, text->data, text->size);
    uint64_t key = function_hash(function) + system_name * 0x9e3779b97f4a7c15ULL;
    uint64_t id = map_number(&writer->function_of_hash, key);
    if (id)
        return id;
    id = writer->function_of_hash.count + 1;
    map_set_number(&writer->function_of_hash, key, id);

    protobuf_add_number(message, PPROF_ID, id);
    add_string(writer, message, PPROF_FUNCTION_NAME, function->name);
    protobuf_add_number(message, PPROF_FUNCTION_SYSTEM_NAME, system_name);
    add_string(writer, message, PPROF_FUNCTION_FILE, function->path ?: function->file ?: "");
    protobuf_add_number(message, PPROF_FUNCTION_FIRST_LINE, function->first_line);
    protobuf_add_number(message, PPROF_FUNCTION_KIND, function->kind);
    add_string(writer, message, PPROF_FUNCTION_SHOWN_FILE, function->file ?: "");
    protobuf_add_message(&writer->out, PPROF_FUNCTION, message);
    return id;
}

static void add_location(struct writer *writer, frame_id id)
{
    const struct frame *frame = frame_table_get(&writer->recording->frames, id);
    uint64_t function = function_of(writer, frame),
             mapping = mapping_of(writer, frame->function.module);
    struct buffer *message = &writer->message;
    protobuf_add_number(message, PPROF_ID, id);
    protobuf_add_number(message, PPROF_LOCATION_MAPPING, mapping);
    protobuf_add_number(message, PPROF_LOCATION_ADDRESS, frame->address);
    protobuf_add_number(&writer->inner, PPROF_LINE_FUNCTION, function);
    protobuf_add_number(&writer->inner, PPROF_LINE_NUMBER,
                        frame->line ?: frame->function.first_line);
    protobuf_add_message(message, PPROF_LOCATION_LINE, &writer->inner);
    protobuf_add_number(message, PPROF_LOCATION_FLAGS, frame->flags + 1);
    protobuf_add_message(&writer->out, PPROF_LOCATION, message);
    writer->is_written[id] = true;
}

static void add_labels(struct writer *writer, struct cursor set)
{
    for (struct label label; labels_next(&set, &label);) {
        add_string(writer, &writer->inner, PPROF_LABEL_KEY, label.key);
        if (label.unit)
            protobuf_add_number(&writer->inner, PPROF_LABEL_NUMBER, strtoll(label.value, NULL, 10));
        add_string(writer, &writer->inner, label.unit ? PPROF_LABEL_UNIT : PPROF_LABEL_TEXT,
                   label.unit ?: label.value);
        protobuf_add_message(&writer->message, PPROF_SAMPLE_LABEL, &writer->inner);
    }
}

/* Returns whether it left any out. */
static bool add_stack(struct writer *writer, node_id leaf, unsigned tag, uint32_t unwanted_flags)
{
    const struct node *nodes = writer->recording->nodes.items;
    bool left_out = false;
    for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent) {
        if (recording_frame_at(writer->recording, id)->flags & unwanted_flags)
            left_out = true;
        else
            buffer_add_varint(&writer->inner, nodes[id].name);
    }
    protobuf_add_message(&writer->message, tag, &writer->inner);
    return left_out;
}

static void add_sample(struct writer *writer, const struct recorded_sample *sample)
{
    if (add_stack(writer, sample->leaf, PPROF_SAMPLE_LOCATION, FRAME_IS_COVERED))
        add_stack(writer, sample->leaf, PPROF_SAMPLE_WHOLE_STACK, 0);
    if (writer->has_counts)
        buffer_add_varint(
            &writer->inner,
            llround(sample->count ?: sample->weight / writer->profile->info.weight_per_count));
    if (writer->second)
        buffer_add_varint(&writer->inner, llround(sample->second));
    buffer_add_varint(&writer->inner, llround(sample->weight * pow(10, writer->decimals)));
    protobuf_add_message(&writer->message, PPROF_SAMPLE_VALUE, &writer->inner);
    add_labels(writer, recording_label_set(writer->recording, sample->labels));
    protobuf_add_message(&writer->out, PPROF_SAMPLE, &writer->message);
}

static void add_profile(struct writer *writer)
{
    const struct recording *recording = writer->recording;
    const struct nodes *nodes = &recording->nodes;
    add_types(writer);
    add_comments(writer);
    /* What a filter has removed must not be left in the file. */
    AUTO(free) bool *needed = recording_used_nodes(recording);
    for (node_id id = 1; id < nodes->count; id++) {
        if (needed[id] && !writer->is_written[nodes->items[id].name])
            add_location(writer, nodes->items[id].name);
        compress_out(writer, Z_NO_FLUSH);
    }
    ARRAY_EACH (sample, &recording->samples) {
        add_sample(writer, sample);
        compress_out(writer, Z_NO_FLUSH);
    }
    for (name_id id = 0; id < names_count(writer->strings); id++) {
        protobuf_add_bytes(&writer->out, PPROF_STRING, names_text(writer->strings, id),
                           names_length(writer->strings, id));
        compress_out(writer, Z_NO_FLUSH);
    }
    compress_out(writer, Z_FINISH);
}

static struct error *write_pprof(const struct profile *profile,
                                 const struct render_options *options, FILE *file)
{
    (void)options;
    AUTO(recording_free)
    struct recording *parsed = profile->recording ? NULL : profile_parse(profile);
    const struct recording *recording = profile->recording ?: parsed;
    struct writer writer = {
        .profile = profile,
        .file = file,
        .strings = names_new(),
        .recording = recording,
        .is_written = xcalloc(recording->frames.all.count + 1, sizeof(bool)),
        .second = profile_kind_other(profile->info.kind),
        .has_counts = profile->info.kind && profile->info.kind->unit != UNIT_COUNT &&
                      text_equal(describe_count(profile), "samples"),
        .decimals = choose_decimals(profile, recording),
    };
    enum {
        GZIP_WRAPPER = 16,
        MEMORY_LEVEL = 8
    };
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    add_profile(&writer);
    deflateEnd(&writer.gzip);
    buffer_release(&writer.out);
    buffer_release(&writer.message);
    buffer_release(&writer.inner);
    names_free(writer.strings);
    buffer_release(&writer.text);
    free(writer.is_written);
    map_release(&writer.function_of_hash);
    map_release(&writer.mapping_of_file);
    return NULL;
}

const struct output_format output_pprof = { "pprof", ".pb.gz", "application/gzip", write_pprof };
