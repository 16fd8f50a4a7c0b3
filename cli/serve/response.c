#include "serve/response.h"

#include "serve/routes.h"

enum {
    STREAM_BLOCK_BYTES = 65536
};

#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"
#define DATA_POLICY "default-src 'none'; frame-ancestors 'none'; sandbox"

static const char *const common_headers[][2] = {
    { "Cache-Control", "no-store" },
    { "Cross-Origin-Opener-Policy", "same-origin" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Referrer-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
    { "X-Frame-Options", "DENY" },
};

static enum MHD_Result queue(struct MHD_Connection *connection, unsigned status,
                             struct MHD_Response *response, const char *media_type,
                             const char *policy)
{
    if (!response)
        return MHD_NO;
    http.add_response_header(response, "Content-Type", media_type);
    http.add_response_header(response, "Content-Security-Policy", policy);
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        http.add_response_header(response, common_headers[i][0], common_headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        http.add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result result = http.queue_response(connection, status, response);
    http.destroy_response(response);
    return result;
}

enum MHD_Result respond_with_asset(struct MHD_Connection *connection, const struct asset *asset)
{
    struct MHD_Response *response = http.create_response_from_buffer(
        strlen(asset->text), (void *)asset->text, MHD_RESPMEM_PERSISTENT);
    return queue(connection, MHD_HTTP_OK, response, asset_media_type(asset), PAGE_POLICY);
}

enum MHD_Result respond_with_error(struct MHD_Connection *connection, const char *path,
                                   unsigned status, struct error *err)
{
    AUTO(error_free) struct error *owned = err;
    AUTO(buffer_release) struct buffer json = { 0 };
    status = route_add_error(path, &json, status, owned);
    struct MHD_Response *response =
        http.create_response_from_buffer(json.size, json.data, MHD_RESPMEM_MUST_COPY);
    return queue(connection, status, response, MEDIA_JSON, DATA_POLICY);
}

enum MHD_Result respond_with_stream(struct MHD_Connection *connection,
                                    const struct answer_head *head,
                                    MHD_ContentReaderCallback read_body, void *context)
{
    struct MHD_Response *response = http.create_response_from_callback(
        MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_body, context, NULL);
    if (response && *head->file_name) {
        AUTO(free) char *disposition = xasprintf("attachment; filename=\"%s\"", head->file_name);
        http.add_response_header(response, "Content-Disposition", disposition);
    }
    return queue(connection, head->status, response, head->media_type, DATA_POLICY);
}
