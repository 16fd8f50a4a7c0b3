#include "base/text.h"
#include "formats/output.h"
#include "formats/pprof.h"
#include "profile/describe.h"
#include "profile/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <zlib.h>

#define INFO_AT(member) offsetof(struct profile_info, member)

const struct pprof_setting pprof_settings[] = {
    { "job", INFO_AT(job), PPROF_TEXT },
    { "name", INFO_AT(name), PPROF_TEXT },
    { "title", INFO_AT(title), PPROF_TEXT },
    { "colors", INFO_AT(colors), PPROF_TEXT },
    { "host", INFO_AT(host), PPROF_TEXT },
    { "target", INFO_AT(target), PPROF_TEXT },
    { "start_ns", INFO_AT(start_ns), PPROF_U64 },
    { "end_ns", INFO_AT(end_ns), PPROF_U64 },
    { "samples", INFO_AT(quality.samples), PPROF_U64 },
    { "lost", INFO_AT(quality.lost), PPROF_U64 },
    { "truncated", INFO_AT(quality.truncated), PPROF_U64 },
    { "unnamed", INFO_AT(quality.unnamed), PPROF_U64 },
    { "late", INFO_AT(quality.late), PPROF_U64 },
    { 0 },
};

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

static void add_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(out, value | 0x80);
    buffer_add_char(out, value);
}

static void add_number(struct buffer *out, unsigned field, uint64_t value)
{
    add_varint(out, field << 3);
    add_varint(out, value);
}

static void add_bytes(struct buffer *out, unsigned field, const char *bytes, size_t size)
{
    add_varint(out, field << 3 | 2);
    add_varint(out, size);
    buffer_add(out, bytes, size);
}

/* Empties `message`. */
static void add_message(struct buffer *out, unsigned field, struct buffer *message)
{
    add_bytes(out, field, message->data, message->size);
    message->size = 0;
}

static void add_string(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
    add_number(out, field, names_intern_text(writer->strings, text));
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
    add_message(&writer->out, field, &writer->message);
}

/* The fewest decimals that keep every weight to 15 digits, as far as 63 bits hold their sum. */
static int choose_decimals(const struct profile *profile)
{
    double total = profile_total_weight(profile), scale = 1;
    int decimals = 0;
    for (; total * scale >= 0x1p63 && decimals > -300; decimals--)
        scale /= 10;
    ARRAY_EACH (node, &profile->nodes) {
        while (fabs(node->weight * scale - round(node->weight * scale)) >
                   node->weight * scale * 1e-15 &&
               total * scale * 10 < 0x1p63 && decimals < 300)
            scale = pow(10, ++decimals);
    }
    return decimals;
}

static void add_types(struct writer *writer)
{
    const struct profile_info *info = &writer->profile->info;
    const char *name = info->kind ? info->kind->name : "samples";
    AUTO(buffer_release) struct buffer unit = { 0 };
    buffer_add_text(&unit, describe_unit(writer->profile));
    if (writer->decimals)
        buffer_printf(&unit, "*1e%d", -writer->decimals);

    if (writer->has_counts)
        add_type(writer, PPROF_SAMPLE_TYPE, "samples", "count");
    add_type(writer, PPROF_SAMPLE_TYPE, name, buffer_text(&unit));
    add_type(writer, PPROF_PERIOD_TYPE, name, describe_unit(writer->profile));
    add_number(&writer->out, PPROF_PERIOD, llround(info->weight_per_count));
    add_number(&writer->out, PPROF_TIME, info->start_ns);
    if (info->end_ns > info->start_ns)
        add_number(&writer->out, PPROF_DURATION, info->end_ns - info->start_ns);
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
    if (info->kind)
        ADD_SETTING(writer, "kind=%s", info->kind->name);
    for (const struct pprof_setting *setting = pprof_settings; setting->key; setting++) {
        const void *value = (const char *)info + setting->offset;
        if (setting->type == PPROF_U64)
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
    add_number(mapping, PPROF_ID, id);
    add_number(mapping, PPROF_MAPPING_LIMIT, UINT64_MAX);
    add_string(writer, mapping, PPROF_MAPPING_FILE, names_text(names, origin->path));
    add_string(writer, mapping, PPROF_MAPPING_BUILD_ID, names_text(names, origin->build_id));
    add_number(mapping, PPROF_MAPPING_HAS_FUNCTIONS, true);
    add_message(&writer->out, PPROF_MAPPING, mapping);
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

    add_number(message, PPROF_ID, id);
    add_number(message, PPROF_FUNCTION_NAME,
               names_intern(writer->strings, frame, parts.function_length));
    add_number(message, PPROF_FUNCTION_SYSTEM_NAME, names_intern(writer->strings, frame, length));
    add_number(message, PPROF_FUNCTION_FILE,
               names_intern(writer->strings, parts.file, parts.file_length));
    add_message(&writer->out, PPROF_FUNCTION, message);

    const struct origin *origin = profile_origin(writer->profile, name);
    if (origin) {
        add_number(message, PPROF_LOCATION_MAPPING, mapping_of(writer, origin));
        add_number(message, PPROF_LOCATION_ADDRESS, origin->address);
    }
    add_number(message, PPROF_ID, id);
    add_number(&writer->inner, PPROF_LINE_FUNCTION, id);
    add_number(&writer->inner, PPROF_LINE_NUMBER, parts.line);
    add_message(message, PPROF_LOCATION_LINE, &writer->inner);
    add_message(&writer->out, PPROF_LOCATION, message);
}

static void add_sample(struct writer *writer, node_id leaf)
{
    const struct node *nodes = writer->profile->nodes.items;
    for (node_id id = leaf; id != PROFILE_ROOT; id = nodes[id].parent)
        add_varint(&writer->inner, writer->location_of_name[nodes[id].name]);
    add_message(&writer->message, PPROF_SAMPLE_LOCATION, &writer->inner);
    double weight = nodes[leaf].weight;
    if (writer->has_counts)
        add_varint(&writer->inner, llround(weight / writer->profile->info.weight_per_count));
    add_varint(&writer->inner, llround(weight * pow(10, writer->decimals)));
    add_message(&writer->message, PPROF_SAMPLE_VALUE, &writer->inner);
    add_message(&writer->out, PPROF_SAMPLE, &writer->message);
}

static void add_profile(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    add_types(writer);
    add_comments(writer);
    for (node_id id = 0; id < profile->nodes.count; id++) {
        if (id != PROFILE_ROOT)
            add_frame(writer, profile->nodes.items[id].name);
        if (profile->nodes.items[id].weight != 0)
            add_sample(writer, id);
        compress_out(writer, Z_NO_FLUSH);
    }
    for (name_id id = 0; id < names_count(writer->strings); id++) {
        add_bytes(&writer->out, PPROF_STRING, names_text(writer->strings, id),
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
