/* pmcd serves nobody until it has written a reply, and has no time-out for that. If the client's
 * socket can take all of the reply, it does not matter whether the client reads. */
#pragma once

#include "monitor.h"

/* Raises the limit of the send buffer of pmcd's connections to that client. */
call_answerer pmcd_sockets_widen;
