/* The profile's `balance`: where the site's own figure comes from. */
#ifndef AGENT_CONFIG_BALANCE_SOURCE_H
#define AGENT_CONFIG_BALANCE_SOURCE_H

#include "berth/model/credits.h"

#define DEFAULT_BALANCE_EVERY_S 3600
#define BALANCE_OFF "off"

/* All zeros looks for a known command on the PATH. */
struct balance_source {
    const char *command;        /* a line for sh, or BALANCE_OFF */
    const char *pattern;        /* for a layout that is not known */
    const char *account, *unit; /* of figures that do not say */
    const char *decimal;        /* "." or ",", for the pattern's numbers; NULL if it is not known */
    int64_t divide_by;
    int64_t every_s;
};

#endif
