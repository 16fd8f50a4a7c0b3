#pragma once

#include "collector/arguments.h"

struct error *collector_confine(void);

/* Runs a job from start to end, and writes its messages. Returns the exit status. */
int collector_run(const struct collector_arguments *arguments);
