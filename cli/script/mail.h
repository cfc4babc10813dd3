/* A header's mail lines. Berth sends the mail itself, so the scheduler never sees them. */
#ifndef CLI_SCRIPT_MAIL_H
#define CLI_SCRIPT_MAIL_H

#include "berth/base/units.h"

struct mail_lines {
    struct texts events; /* when to send mail, as in a spec's policy.notify */
    const char *user;    /* only compared with the member's own address, never mailed */
    bool names_events;   /* --mail-type or PBS's -m was given, if only to ask for no mail */
};

/* For these parsers OUT is the struct request itself, not one of its members. */
parse_fn parse_mail_type;   /* sbatch's --mail-type: "END,FAIL" */
parse_fn parse_mail_points; /* qsub's -m: "abe" */
parse_fn parse_mail_list;   /* qsub's -M */

#endif
