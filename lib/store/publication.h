/* How the agent runs flamegraph-publisher.
 *
 *   flamegraph-publisher publish STORE_TYPE DIRECTORY USER
 *
 * Standard input carries a job's messages (collector/message.h); USER reads and draws them.
 * PUBLISHER_JOB_FD is a file with the job's summary as it was at the start. Standard output is
 * another, which the agent keeps current until it ends the stream; if that one then says "running",
 * the agent has died. The publisher stores the job, writes the summary back as it turned out, and
 * exits with 0.
 *
 *   flamegraph-publisher remove STORE_TYPE DIRECTORY JOB_ID...
 */
#pragma once

#define PUBLISHER_PROGRAM "flamegraph-publisher"
#define PUBLISHER_PUBLISH "publish"
#define PUBLISHER_REMOVE "remove"
#define PUBLISHER_JOB_FD 3

#define AGENT_STOPPED_REASON "the agent stopped before the job had ended"
