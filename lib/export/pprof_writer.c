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
    uint32_t *location_of_name, location_count;
    struct map mapping_of_file;
    bool has_counts; /* a column of counts comes before the weights */
    int decimals;    /* weights are multiplied by this power of ten, as values are integers */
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
static int choose_decimals(const struct profile *profile)
{
    double total = profile_total_weight(profile);
    int decimals = 0;
    while (total * pow(10, decimals) >= 0x1p63 && decimals > -PPROF_MAX_DECIMALS)
        decimals--;
    ARRAY_EACH (node, &profile->nodes)
        decimals = decimals_for(node->weight, total, decimals);
    ARRAY_EACH (step, &profile->steps)
        decimals = decimals_for(step->weight, total, decimals);
    return decimals;
}

static void add_types(struct writer *writer)
{
    const struct profile_info *info = &writer->profile->info;
    const char *name = info->kind ? info->kind->name : describe_count(writer->profile);
    AUTO(buffer_release) struct buffer unit = { 0 };
    buffer_add_text(&unit, describe_unit(writer->profile));
    if (writer->decimals)
        buffer_printf(&unit, "*1e%d", -writer->decimals);

    if (writer->has_counts)
        add_type(writer, PPROF_SAMPLE_TYPE, "samples", "count");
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
static uint64_t mapping_of(struct writer *writer, const struct origin *origin)
{
    uint64_t key = (uint64_t)origin->path << 32 | origin->build_id;
    uint64_t id = map_number(&writer->mapping_of_file, key);
    if (id)
        return id;
    id = writer->mapping_of_file.count + 1;
    map_set_number(&writer->mapping_of_file, key, id);

    const struct names *names = writer->profile->names;
    struct buffer *mapping = &writer->message;
    protobuf_add_number(mapping, PPROF_ID, id);
    protobuf_add_number(mapping, PPROF_MAPPING_LIMIT, UINT64_MAX);
    add_string(writer, mapping, PPROF_MAPPING_FILE, names_text(names, origin->path));
    add_string(writer, mapping, PPROF_MAPPING_BUILD_ID, names_text(names, origin->build_id));
    protobuf_add_number(mapping, PPROF_MAPPING_HAS_FUNCTIONS, true);
    protobuf_add_message(&writer->out, PPROF_MAPPING, mapping);
    return id;
}

/* Each frame is one function and one location, of the same id. */
static void add_frame(struct writer *writer, name_id name)
{
    if (writer->location_of_name[name])
        return;
    uint32_t id = writer->location_of_name[name] = ++writer->location_count;
    const char *frame = names_text(writer->profile->names, name);
    size_t length = names_length(writer->profile->names, name);
    struct spelling parts = spelling_of(frame, length);
    struct buffer *message = &writer->message;

    protobuf_add_number(message, PPROF_ID, id);
    protobuf_add_number(message, PPROF_FUNCTION_NAME,
                        names_intern(writer->strings, frame, parts.function_length));
    protobuf_add_number(message, PPROF_FUNCTION_SYSTEM_NAME,
                        names_intern(writer->strings, frame, length));
    protobuf_add_number(message, PPROF_FUNCTION_FILE,
                        names_intern(writer->strings, parts.file, parts.file_length));
    protobuf_add_message(&writer->out, PPROF_FUNCTION, message);

    const struct origin *origin = profile_origin(writer->profile, name);
    if (origin) {
        protobuf_add_number(message, PPROF_LOCATION_MAPPING, mapping_of(writer, origin));
        protobuf_add_number(message, PPROF_LOCATION_ADDRESS, origin->address);
    }
    protobuf_add_number(message, PPROF_ID, id);
    protobuf_add_number(&writer->inner, PPROF_LINE_FUNCTION, id);
    protobuf_add_number(&writer->inner, PPROF_LINE_NUMBER, parts.line);
    protobuf_add_message(message, PPROF_LOCATION_LINE, &writer->inner);
    protobuf_add_message(&writer->out, PPROF_LOCATION, message);
}

static void add_sample(struct writer *writer, node_id leaf, double weight)
{
    const struct node *nodes = writer->profile->nodes.items;
    for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent)
        buffer_add_varint(&writer->inner, writer->location_of_name[nodes[id].name]);
    protobuf_add_message(&writer->message, PPROF_SAMPLE_LOCATION, &writer->inner);
    if (writer->has_counts)
        buffer_add_varint(&writer->inner, llround(weight / writer->profile->info.weight_per_count));
    buffer_add_varint(&writer->inner, llround(weight * pow(10, writer->decimals)));
    protobuf_add_message(&writer->message, PPROF_SAMPLE_VALUE, &writer->inner);
    protobuf_add_message(&writer->out, PPROF_SAMPLE, &writer->message);
}

static void add_profile(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    add_types(writer);
    add_comments(writer);
    for (node_id id = 0; id < profile->nodes.count; id++) {
        if (id != PROFILE_ROOT)
            add_frame(writer, profile->nodes.items[id].name);
        if (profile->nodes.items[id].weight != 0 && !profile->steps.count)
            add_sample(writer, id, profile->nodes.items[id].weight);
        compress_out(writer, Z_NO_FLUSH);
    }
    ARRAY_EACH (step, &profile->steps) {
        add_sample(writer, step->leaf, step->weight);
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
    struct writer writer = {
        .profile = profile,
        .file = file,
        .strings = names_new(),
        .location_of_name = xcalloc(names_count(profile->names), sizeof(uint32_t)),
        .has_counts = profile->info.kind && profile->info.kind->unit != UNIT_COUNT &&
                      text_equal(describe_count(profile), "samples"),
        .decimals = choose_decimals(profile),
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
    free(writer.location_of_name);
    map_release(&writer.mapping_of_file);
    return NULL;
}

const struct output_format output_pprof = { "pprof", ".pb.gz", "application/gzip", write_pprof };
