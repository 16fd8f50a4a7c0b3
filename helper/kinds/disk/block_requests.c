#include "kinds/disk/block_requests.h"

#include <sys/param.h>

enum {
    MOST_OPEN = 2048, /* each completion on the host looks at all of them */
    AVERAGED = 32,
};

void block_requests_release(struct block_requests *requests)
{
    free(requests->open.items);
    map_release(&requests->usual_ns);
}

static uint64_t key_of(const struct block_request *request)
{
    return (uint64_t)request->range.device << 2 | (request->range.sectors ? request->writes : 2);
}

static void end_by_estimate(struct block_requests *requests, const struct block_request *request,
                            uint64_t most_ns)
{
    requests->estimated++;
    requests->end(requests->context, request,
                  MIN(map_number(&requests->usual_ns, key_of(request)), most_ns));
}

void block_requests_add(struct block_requests *requests, struct block_request request)
{
    if (requests->open.count < MOST_OPEN)
        *ARRAY_PUSH(&requests->open) = request;
    else
        end_by_estimate(requests, &request, UINT64_MAX);
}

static bool ends(struct block_range completed, struct block_range request)
{
    if (completed.device != request.device)
        return false;
    return request.sectors
               ? request.sector + request.sectors - 1 - completed.sector < completed.sectors
               : !completed.sectors;
}

void block_requests_complete(struct block_requests *requests, struct block_range range,
                             uint64_t time_ns)
{
    size_t kept = 0;
    ARRAY_EACH (request, &requests->open) {
        if (!ends(range, request->range)) {
            requests->open.items[kept++] = *request;
            continue;
        }
        uint64_t took_ns = time_ns - MIN(request->queued_ns, time_ns);
        uint64_t usual_ns = map_number(&requests->usual_ns, key_of(request)) ?: took_ns;
        map_set_number(&requests->usual_ns, key_of(request),
                       (usual_ns * (AVERAGED - 1) + took_ns) / AVERAGED);
        requests->timed++;
        requests->end(requests->context, request, took_ns);
    }
    requests->open.count = kept;
}

void block_requests_give_up(struct block_requests *requests, uint64_t before_ns, uint64_t now)
{
    size_t kept = 0;
    ARRAY_EACH (request, &requests->open) {
        if (request->queued_ns < before_ns)
            end_by_estimate(requests, request, now - MIN(request->queued_ns, now));
        else
            requests->open.items[kept++] = *request;
    }
    requests->open.count = kept;
}
