/* Where libpcp_pmda calls into the agent. */
#pragma once

#include "pcp/agent.h"

#include <pcp/pmda.h>

/* For a `dispatch` that pmdaDaemon() has set up. Both must last for as long as it is served. */
void callbacks_install(pmdaInterface *dispatch, struct agent *served);
