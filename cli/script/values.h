/* Parsers for the values that sbatch and qsub write alike. */
#ifndef CLI_SCRIPT_VALUES_H
#define CLI_SCRIPT_VALUES_H

#include "berth/model/tasks.h"
#include "script/request.h"

parse_fn parse_nothing;      /* for an option that changes nothing about the job */
parse_fn parse_text_or_null; /* into a const char *; an empty value is NULL */
parse_fn parse_array;        /* "0-20:5%2", into a struct array_line */
parse_fn parse_signal;       /* OUT is the struct request itself, not one of its members */
parse_fn parse_switch;       /* into a bool: true, unless the value says no */

/* The items of a list such as "a=1, b='2,3'", without their quotes. Empty items are kept. */
struct texts split_list(struct arena *arena, const char *text);

#endif
