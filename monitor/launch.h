/* Starting and ending the programs that do the work. */
#pragma once

#include "monitor.h"
#include "program.h"

/* PROGRAM_COUNT if no program has that mode. */
enum monitor_program launch_find(const char *mode);

/* Turns this process into the program, with its companions and its monitor as children. */
__attribute__((noreturn)) void launch_here(const struct policy *policy, enum monitor_program which,
                                           struct monitor_job job, char *const *words,
                                           struct program_fds fds);

/* The program becomes a child of the agent's, and leads a process group. */
call_answerer launch_for_agent;

/* Signals such a group. */
call_answerer launch_signal;

/* Runs `flamegraph-helper attach` as the user of the process. */
call_answerer launch_attach;

/* For when the agent has gone: nobody would limit its time. */
void launch_end_uploader(const struct monitor *monitor);
