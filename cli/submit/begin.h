/* When a job may begin, as sbatch, qsub and Berth's own --begin write it. Times are local. */
#ifndef CLI_SUBMIT_BEGIN_H
#define CLI_SUBMIT_BEGIN_H

#include "berth/base/units.h"

/* Parsers into an int64_t time in milliseconds. A time that is not in the future gives NONE. */
parse_fn parse_begin;      /* "now+2hours", "2h", "16:00", "tomorrow", "2027-03-01T08:00" */
parse_fn parse_qsub_begin; /* "[[[[CC]YY]MM]DD]hhmm[.SS]" */

#endif
