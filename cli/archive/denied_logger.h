/* An archive whose pmlogger the agent turned away looks like one in which no job ran. */
#pragma once

#include "archive/archives.h"

/* An error with the lines to add, if the newest archive ends in a refusal. */
struct error *refusal_in(const struct archives *archives);
