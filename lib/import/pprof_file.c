#include "import/pprof_file.h"

enum {
    /* Each costs more memory than it takes in the file. */
    MAX_MESSAGES = 20 << 20,
    /* Of a function or a mapping, which holds a few numbers and is read again at each use. */
    MAX_SHARED_BYTES = 256,
};

static bool is_plausible(const struct protobuf_field *field)
{
    if (field->tag == 0 || field->tag > PPROF_DOC_URL)
        return false;
    bool is_message = field->tag <= PPROF_STRING || field->tag == PPROF_PERIOD_TYPE;
    return field->wire == (is_message ? PROTOBUF_BYTES : PROTOBUF_VARINT) ||
           (field->tag == PPROF_COMMENT && field->wire == PROTOBUF_BYTES);
}

/* Text can pass for a few fields, but has no bytes as low as the tags inside them. */
bool pprof_recognize(const void *bytes, size_t size)
{
    struct cursor head = cursor_over(bytes, size);
    struct protobuf_field field;
    unsigned count = 0;
    for (; count < 16 && protobuf_next(&head, &field); count++)
        if (!is_plausible(&field))
            return false;
    return count >= 2 && memchr(bytes, PPROF_ID << 3, size);
}

const char *pprof_file_string(struct pprof_file *file, uint64_t index)
{
    file->damaged |= index >= file->strings.count;
    return index < file->strings.count ? names_text(file->texts, file->strings.items[index]) : "";
}

struct pprof_numbers pprof_file_numbers(struct pprof_file *file, struct cursor message)
{
    struct pprof_numbers numbers = { 0 };
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.tag < COUNT_OF(numbers.of))
            numbers.of[field.tag] = field.number;
        else if (field.tag - PPROF_OWN < COUNT_OF(numbers.own))
            numbers.own[field.tag - PPROF_OWN] = field.number;
    file->damaged |= message.overrun;
    return numbers;
}

struct pprof_numbers pprof_file_find(struct pprof_file *file, const struct pprof_table *table,
                                     uint64_t id)
{
    uint64_t number = map_number(&table->index_of_id, id);
    if (number && table->all.items[number - 1].size > MAX_SHARED_BYTES)
        number = 0;
    file->damaged |= id && !number;
    return pprof_file_numbers(file,
                              id && number ? table->all.items[number - 1] : (struct cursor){ 0 });
}

static void add_field(struct pprof_file *file, struct protobuf_field field)
{
    struct pprof_table *tables[] = {
        [PPROF_SAMPLE_TYPE] = &file->types,  [PPROF_SAMPLE] = &file->samples,
        [PPROF_MAPPING] = &file->mappings,   [PPROF_LOCATION] = &file->locations,
        [PPROF_FUNCTION] = &file->functions,
    };
    if (field.tag > PPROF_DOC_URL)
        return;
    if (!is_plausible(&field)) {
        file->damaged = true;
    } else if (field.tag < COUNT_OF(tables)) {
        struct pprof_table *table = tables[field.tag];
        *ARRAY_PUSH(&table->all) = field.bytes;
        if (field.tag >= PPROF_MAPPING)
            map_set_number(&table->index_of_id, pprof_file_numbers(file, field.bytes).of[PPROF_ID],
                           table->all.count);
    } else if (field.tag == PPROF_STRING) {
        *ARRAY_PUSH(&file->strings) =
            names_intern(file->texts, (const char *)field.bytes.data, field.bytes.size);
    } else if (field.tag == PPROF_COMMENT) {
        while (cursor_left(&field.bytes) && file->comments.count < 1000)
            *ARRAY_PUSH(&file->comments) = cursor_varint(&field.bytes);
    } else if (field.tag == PPROF_PERIOD_TYPE) {
        file->period_type = field.bytes;
    } else {
        file->numbers.of[field.tag] = field.number;
    }
}

struct error *pprof_file_parse(struct pprof_file *file, const void *bytes, size_t size)
{
    *file = (struct pprof_file){ .texts = names_new() };
    struct cursor in = cursor_over(bytes, size);
    size_t count = 0;
    for (struct protobuf_field field; !file->damaged && protobuf_next(&in, &field);) {
        if (++count > MAX_MESSAGES)
            return error_new(ERROR_LIMIT, "the pprof file has more than the limit of %d entries",
                             MAX_MESSAGES);
        add_field(file, field);
    }
    if (in.overrun || file->damaged || !file->types.all.count || !file->strings.count)
        return error_new(ERROR_MALFORMED, "the pprof file is damaged or cut short: fetch it again");
    return NULL;
}

void pprof_file_release(struct pprof_file *file)
{
    struct pprof_table *tables[] = { &file->types, &file->samples, &file->mappings,
                                     &file->locations, &file->functions };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        free(tables[i]->all.items);
        map_release(&tables[i]->index_of_id);
    }
    free(file->comments.items);
    free(file->strings.items);
    names_free(file->texts);
}
