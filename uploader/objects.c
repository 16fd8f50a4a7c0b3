#include "objects.h"

#include "monitor/protocol.h"
#include "s3/digest.h"
#include "s3/signature.h"
#include "s3_error.h"
#include "store/publication.h"

#include <nettle/base64.h>
#include <nettle/md5.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The profile has no Content-Encoding: its readers expect it gzipped. */
static const char *const content_types[] = {
    [STORE_FOLDED] = "text/plain; charset=utf-8",
    [STORE_PPROF] = "application/gzip",
    [STORE_SVG] = "image/svg+xml",
    [STORE_METADATA] = "application/json",
};

static struct error *load(struct object *object, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno("cannot read a file in the spool");
    void *bytes = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (bytes == MAP_FAILED)
        return error_errno("cannot read a file in the spool");
    *object = (struct object){ bytes, status.st_size };
    return NULL;
}

struct error *objects_load(struct objects *objects)
{
    struct publisher_offer offer;
    struct packet_fds fds;
    if (packet_receive(COMPANION_FD, &offer, sizeof(offer), &fds) < 0)
        return error_new(UPLOAD_DELAYED, "the spool could not be opened: see the agent's log");
    struct error *err = *offer.error ? error_new(offer.error_kind, "%s", offer.error) : NULL;
    for (size_t i = 0; !err && i < COUNT_OF(objects->files); i++)
        err = load(&objects->files[i], fds.items[i]);
    packet_fds_close(&fds);
    return err;
}

void objects_release(struct objects *objects)
{
    for (size_t i = 0; i < COUNT_OF(objects->files); i++)
        if (objects->files[i].bytes)
            munmap(objects->files[i].bytes, objects->files[i].size);
}

static void sign(struct buffer *lines, const char *url, struct object object, const char *type,
                 const struct upload_attempt *upload_attempt)
{
    /* A bucket with Object Lock insists on it. */
    struct md5_ctx hash;
    uint8_t digest[MD5_DIGEST_SIZE];
    char md5[BASE64_ENCODE_RAW_LENGTH(MD5_DIGEST_SIZE) + 1] = "";
    md5_init(&hash);
    md5_update(&hash, object.size, object.bytes);
    md5_digest(&hash, DIGEST_INTO(digest, sizeof(digest)));
    base64_encode_raw(md5, sizeof(digest), digest);

    const struct s3_header headers[] = { { "content-md5", md5 }, { "content-type", type } };
    const struct s3_signer signer = { &upload_attempt->credentials, upload_attempt->region,
                                      .time = time(NULL) };
    s3_sign(lines, &signer, "PUT", url, headers, COUNT_OF(headers), object.bytes, object.size);
}

static struct error *put(struct object object, enum store_file file, struct http *http,
                         const struct upload_attempt *upload_attempt)
{
    AUTO(free) char *url = xasprintf("%s%s", upload_attempt->url, store_suffix(file));
    AUTO(buffer_release) struct buffer lines = { 0 };
    object.bytes = object.bytes ?: "";
    sign(&lines, url, object, content_types[file], upload_attempt);
    AUTO(http_reply_release) struct http_reply reply = { 0 };
    struct http_request request = { "PUT",        url,         buffer_text(&lines),
                                    object.bytes, object.size, .direct = false };
    TRY(http_exchange(http, request, &reply));
    if (reply.status / 100 != 2) {
        const char *region = http_reply_header(http, "x-amz-bucket-region");
        return s3_error_explain((struct s3_error){ reply.status, reply.body.data, region },
                                upload_attempt);
    }
    /* Some web servers and portals say yes to anything. */
    if (!http_reply_header(http, "ETag"))
        return error_new(UPLOAD_REFUSED,
                         "the answer has no ETag, so it is not from S3: check endpoint under [s3]");
    return NULL;
}

struct error *objects_put(const struct objects *objects, struct http *http,
                          const struct upload_attempt *upload_attempt)
{
    for (enum store_file file = 0; file < COUNT_OF(objects->files); file++)
        TRY(put(objects->files[file], file, http, upload_attempt));
    return NULL;
}
