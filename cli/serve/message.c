#include "serve/message.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/spell.h"
#include "base/text.h"
#include "export/protobuf.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum {
    UNKNOWN_TAG = 1000,
    MAX_NAME_BYTES = 64,
};

void message_add_double(struct buffer *wire, unsigned tag, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    buffer_add_varint(wire, tag << 3 | PROTOBUF_FIXED64);
    buffer_add_u64(wire, htole64(bits));
}

static const char *in_camel_case(const char *name, char out[MAX_NAME_BYTES])
{
    char *at = out;
    for (; *name; name++)
        *at++ = *name == '_' ? toupper(*++name) : *name;
    *at = '\0';
    return out;
}

static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type,
                                                  const char *key)
{
    char camel[MAX_NAME_BYTES];
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (text_equal(key, field->name) || text_equal(key, in_camel_case(field->name, camel)))
            return field;
    return NULL;
}

/* A number may come as a string. */
static bool take_number(const json_t *value, double *number)
{
    char *end = NULL;
    const char *text = json_string_value(value);
    *number = text ? strtod(text, &end) : json_number_value(value);
    return text ? end > text && !*end : json_is_number(value);
}

/* None of a request's integers needs more bits than a double has. */
static bool take_integer(const ProtobufCFieldDescriptor *field, const json_t *value, int64_t *out)
{
    const ProtobufCEnumValue *named = field->type == PROTOBUF_C_TYPE_ENUM && json_is_string(value)
                                          ? protobuf_c_enum_descriptor_get_value_by_name(
                                                field->descriptor, json_string_value(value))
                                          : NULL;
    double number = named ? named->value : 0;
    if ((!named && !take_number(value, &number)) || !(fabs(number) <= 0x1p63))
        return false;
    *out = number == 0x1p63 ? INT64_MAX : (int64_t)number;
    return number == floor(number);
}

static struct error *add_object(struct buffer *wire, const ProtobufCMessageDescriptor *type,
                                json_t *object);

/* NOLINTNEXTLINE(misc-no-recursion): no message of ours holds its own type */
static struct error *add_value(struct buffer *wire, const ProtobufCFieldDescriptor *field,
                               json_t *value)
{
    AUTO(buffer_release) struct buffer inner = { 0 };
    double number;
    int64_t integer;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && json_is_object(value)) {
        TRY(add_object(&inner, field->descriptor, value));
        protobuf_add_message(wire, field->id, &inner);
    } else if (field->type == PROTOBUF_C_TYPE_STRING && json_is_string(value)) {
        protobuf_add_bytes(wire, field->id, json_string_value(value), json_string_length(value));
    } else if (field->type == PROTOBUF_C_TYPE_DOUBLE && take_number(value, &number)) {
        message_add_double(wire, field->id, number);
    } else if ((field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_ENUM) &&
               take_integer(field, value, &integer)) {
        protobuf_add_number(wire, field->id, integer);
    } else {
        return error_new(ERROR_USAGE, "%s has a value of the wrong type", field->name);
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static struct error *add_object(struct buffer *wire, const ProtobufCMessageDescriptor *type,
                                json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const ProtobufCFieldDescriptor *field = find_field(type, json_object_iter_key(at));
        json_t *value = json_object_iter_value(at);
        if (json_is_null(value))
            continue;
        if (!field)
            protobuf_add_number(wire, UNKNOWN_TAG, 0);
        else if (field->label != PROTOBUF_C_LABEL_REPEATED)
            TRY(add_value(wire, field, value));
        else if (!json_is_array(value))
            return error_new(ERROR_USAGE, "%s must be an array", field->name);
        else
            for (size_t i = 0; i < json_array_size(value); i++)
                TRY(add_value(wire, field, json_array_get(value, i)));
    }
    return NULL;
}

struct error *message_parse(const ProtobufCMessageDescriptor *type, struct cursor bytes,
                            bool is_json, ProtobufCMessage **out)
{
    AUTO(buffer_release) struct buffer wire = { 0 };
    if (is_json) {
        json_error_t fault;
        AUTO(json_decref)
        json_t *object =
            json_loadb((const char *)bytes.data ?: "", bytes.size, JSON_REJECT_DUPLICATES, &fault);
        if (!json_is_object(object))
            return error_new(ERROR_USAGE, "the body is no JSON object: %s",
                             object ? "it is an array" : fault.text);
        TRY(add_object(&wire, type, object));
        bytes = cursor_over(wire.data, wire.size);
    }
    *out = protobuf_c_message_unpack(type, NULL, bytes.size, bytes.data);
    return *out ? NULL : error_new(ERROR_USAGE, "the body is not this method's protobuf message");
}

/* The types that replies have. Returns the size of one. */
/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static size_t spell_value(struct buffer *out, ProtobufCType type, const void *value)
{
    switch (type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        message_add_json(out, *(ProtobufCMessage *const *)value);
        return sizeof(void *);
    case PROTOBUF_C_TYPE_STRING:
        spell_json(out, *(char *const *)value, strlen(*(char *const *)value));
        return sizeof(char *);
    case PROTOBUF_C_TYPE_DOUBLE:
        buffer_printf(out, "%.17g", *(const double *)value);
        return sizeof(double);
    case PROTOBUF_C_TYPE_BOOL:
        buffer_add_text(out, *(const protobuf_c_boolean *)value ? "true" : "false");
        return sizeof(protobuf_c_boolean);
    default:
        buffer_add_char(out, '"');
        spell_u64(out, *(const uint64_t *)value);
        buffer_add_char(out, '"');
        return sizeof(uint64_t);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
void message_add_json(struct buffer *out, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    size_t members = 0;
    buffer_add_char(out, '{');
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        const char *value = (const char *)message + field->offset;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED &&
            !*(void *const *)value)
            continue;
        size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
        char camel[MAX_NAME_BYTES];
        buffer_add_text(out, members++ ? ",\"" : "\"");
        buffer_add_text(out, in_camel_case(field->name, camel));
        buffer_add_text(out, "\":");
        if (field->label != PROTOBUF_C_LABEL_REPEATED) {
            spell_value(out, field->type, value);
            continue;
        }
        buffer_add_char(out, '[');
        for (value = *(const char *const *)value; count--;) {
            value += spell_value(out, field->type, value);
            buffer_add_text(out, count ? "," : "");
        }
        buffer_add_char(out, ']');
    }
    buffer_add_char(out, '}');
}
