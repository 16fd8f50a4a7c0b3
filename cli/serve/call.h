/* One request to a route, as the process that answers it sees it. That process writes a
 * `struct answer_head` and then the body to its standard output. */
#pragma once

#include "serve/sources.h"

#include "base/buffer.h"

#define MEDIA_JSON "application/json"
#define MEDIA_PROTOBUF "application/proto"

enum {
    /* A call that has written nothing new for this long is ended. */
    CALL_PATIENCE_SECONDS = 120,
};

struct answer_head {
    unsigned status;
    char media_type[60];
    char file_name[128]; /* "" unless it is a download */
};

struct parameter {
    char *name, *value;
};

struct call {
    const struct sources *sources;
    char *path;
    unsigned other_queries; /* of Grafana's, under way as this one starts */
    bool body_is_json;      /* only of Grafana's, where it is otherwise protobuf */
    ARRAY(struct parameter) parameters;
    struct buffer body;
    bool has_begun; /* its answer */
};

void call_release(struct call *call);

/* NULL if it is absent or empty. */
const char *call_parameter(const struct call *call, const char *name);

/* Fails if it is absent. */
struct error *call_require(const struct call *call, const char *name, const char **value);

/* Reads milliseconds as nanoseconds, and leaves *time_ns alone if the parameter is absent. */
struct error *call_time(const struct call *call, const char *name, uint64_t *time_ns);

/* The source that the parameter `name` names. It may be left out if there is only one. */
struct error *call_source(const struct call *call, const char *name, const struct source **source);

/* Likewise for "source", which must be of that sort. */
struct error *call_host(const struct call *call, const struct source **source);
struct error *call_archive(const struct call *call, const struct source **source);

/* Writes the head. `file_name` may be NULL. */
void call_begin(struct call *call, unsigned status, const char *media_type, const char *file_name);

/* The whole answer. */
void call_answer_json(struct call *call, unsigned status, const struct buffer *json);

/* Appends `"key":"text"`, after a comma unless it is the first of its object. */
void json_add_text(struct buffer *out, const char *key, const char *text);

/* Appends a comma, unless an array or an object has just been opened. */
void json_separate(struct buffer *out);

/* Appends {"error":{"kind":…,"message":…,"advice":…}} and a line break. */
void json_add_error(struct buffer *out, const struct error *err);

unsigned status_of_error(const struct error *err);

/* Appends the error as the Connect protocol has it, and returns its status. One that is given
 * stands for the error's own. */
unsigned json_add_connect_error(struct buffer *out, unsigned status, const struct error *err);
