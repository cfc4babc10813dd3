/* The profile's key `balance`: how the agent reads the site's own account balance. */
#ifndef AGENT_CONFIG_BALANCE_SOURCE_H
#define AGENT_CONFIG_BALANCE_SOURCE_H

#include "berth/model/credits.h"

#define DEFAULT_BALANCE_EVERY_S 3600
#define BALANCE_OFF "off"

/* If all members are zero, the agent looks for a known balance command on the PATH. */
struct balance_source {
    const char *command;        /* a line for sh, or BALANCE_OFF */
    const char *pattern;        /* for output in a layout that Berth does not know */
    const char *account, *unit; /* for balances whose output does not name them */
    const char *decimal;        /* "." or ",", for the pattern's numbers; NULL if it is not known */
    int64_t divide_by;
    int64_t every_s;
};

#endif
