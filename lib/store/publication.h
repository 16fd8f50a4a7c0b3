/* How the agent has flamegraph-publisher run.
 *
 *   flamegraph-publisher publish STORE_TYPE DIRECTORY GID
 *
 * Standard input carries a job's messages (collector/message.h). The monitor also starts the mode
 * `render`, as the confined user, which reads and draws them. The group GID may read the SVG,
 * unless it is 0. PUBLISHER_JOB_FD is a file with the job's summary as it was at the start.
 * Standard output is another, which the agent keeps current until it ends the stream; if that one
 * then says "running", the agent has died. The publisher stores the job, writes the summary back as
 * it turned out, and exits with 0.
 *
 *   flamegraph-publisher remember STORE_TYPE DIRECTORY
 *
 * Stores only the summary in PUBLISHER_JOB_FD.
 *
 *   flamegraph-publisher remove STORE_TYPE DIRECTORY JOB_ID...
 *
 *   flamegraph-publisher offer STORE_TYPE DIRECTORY [JOB_ID]
 *
 * Sends a struct publisher_offer to the uploader, whose user cannot open the store.
 */
#pragma once

#include <stdint.h>

#define PUBLISHER_PROGRAM "flamegraph-publisher"
#define PUBLISHER_JOB_FD 3

#define AGENT_STOPPED_REASON "the agent stopped before the job had ended"

/* It comes with the job's files up to STORE_METADATA, or else has an error. */
struct publisher_offer {
    uint32_t error_kind;
    char error[4096];
};
