#include "jobs/job_spec.h"

void job_spec_release(struct job_spec *spec)
{
    request_free(spec->request);
    free(spec->arguments.expected.items);
    block_ring_release(&spec->recent.blocks);
    *spec = (struct job_spec){ 0 };
}
