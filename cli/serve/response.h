/* Responses, each with the headers that keep other sites and hostile text from doing harm. */
#pragma once

#include "serve/assets.h"
#include "serve/call.h"
#include "serve/http.h"

enum MHD_Result respond_with_asset(struct MHD_Connection *connection, const struct asset *asset);

/* Frees the error. A `status` of 0 is that of its kind. */
enum MHD_Result respond_with_error(struct MHD_Connection *connection, const char *path,
                                   unsigned status, struct error *err);

/* The body comes from `read_body`, as MHD_create_response_from_callback() describes. */
enum MHD_Result respond_with_stream(struct MHD_Connection *connection,
                                    const struct answer_head *head,
                                    MHD_ContentReaderCallback read_body, void *context);
