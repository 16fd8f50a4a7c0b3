/* One HTTP request from its headers to the end of its response: it is checked, and then answered
 * with an asset or by an request process. */
#pragma once

#include "serve/http.h"
#include "serve/request_process.h"

struct exchange {
    struct MHD_Connection *connection;
    const struct route *route; /* NULL for an asset */
    const struct source *source;
    struct call call;
    struct request_process request_process;
    bool is_waiting; /* for its request process, with its connection suspended */
    bool is_abandoned;
    struct error *refusal; /* to give once the body has come; or NULL */
    unsigned refusal_status;
    size_t body_bytes;
    uint64_t turn; /* if not 0, it is a query that waits for others to end, the lowest first */
};

/* What the exchanges of a server share. */
struct exchanges {
    const char *token;
    const char *read_token; /* which serves only for Grafana's routes; or NULL */
    bool has_tls;
    uint64_t last_turn;
    const struct sources *sources;
    ARRAY(struct exchange *) open;
};

/* libmicrohttpd's callbacks for a request and for its end. Their context is `struct exchanges`. */
enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **slot);
void exchange_end(void *context, struct MHD_Connection *connection, void **slot,
                  enum MHD_RequestTerminationCode why);

/* Lets a waiting exchange go on; or, if it is `abandoned`, come to its end. */
void exchange_wake(struct exchange *exchange, bool abandoned);
