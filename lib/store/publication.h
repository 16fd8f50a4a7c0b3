/* How the agent runs flamegraph-publisher.
 *
 *   flamegraph-publisher publish STORE_TYPE DIRECTORY USER GID
 *
 * Standard input carries a job's messages (collector/message.h); USER reads and draws them.
 * The group GID may read the SVG, unless it is 0.
 * PUBLISHER_JOB_FD is a file with the job's summary as it was at the start. Standard output is
 * another, which the agent keeps current until it ends the stream; if that one then says "running",
 * the agent has died. The publisher stores the job, writes the summary back as it turned out, and
 * exits with 0.
 *
 *   flamegraph-publisher remember STORE_TYPE DIRECTORY
 *
 * Stores only the summary in PUBLISHER_JOB_FD.
 *
 *   flamegraph-publisher remove STORE_TYPE DIRECTORY JOB_ID...
 */
#pragma once

#define PUBLISHER_PROGRAM "flamegraph-publisher"
#define PUBLISHER_PUBLISH "publish"
#define PUBLISHER_REMEMBER "remember"
#define PUBLISHER_REMOVE "remove"
#define PUBLISHER_JOB_FD 3

#define AGENT_STOPPED_REASON "the agent stopped before the job had ended"
