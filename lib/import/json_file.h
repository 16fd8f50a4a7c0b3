/* What the readers of JSON formats share. */
#pragma once

#include "base/json.h"
#include "import/reader.h"

enum {
    JSON_MAX_BYTES = 256 << 20
};

/* Whether it starts as an object or a list does. */
bool json_recognize(const struct head *head);

/* Whether it is JSON with that key near its start. */
bool json_head_has(const struct head *head, const char *key);

/* Reads all of the input. */
struct error *json_file_read(struct reader *reader, json_t **out);

/* Empty unless the member is a string. */
static inline struct field json_file_text(const json_t *object, const char *key)
{
    return field_of(json_string_value(json_object_get(object, key)) ?: "");
}

/* The frame "name (file:line)". The file may be empty, and the line 0. */
name_id json_file_frame(struct reader *reader, struct field name, struct field file,
                        json_int_t line);

/* -1 unless it is a number from 0 to 2^31. */
static inline json_int_t json_file_index(const json_t *value)
{
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number <= INT32_MAX ? (json_int_t)number : -1;
}
