/* jansson, with its values tied to a scope. */
#pragma once

#include "base/cleanup.h"

#include <jansson.h>

DEFINE_AUTO(json_decref, json_t *)
