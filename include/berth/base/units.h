/* The values that people type: counts, sizes, durations, amounts, dates and names. */
#ifndef BERTH_BASE_UNITS_H
#define BERTH_BASE_UNITS_H

#include "berth/base/text.h"

/* An amount of credit is a whole number of millionths. */
#define MILLION INT64_C(1000000)

/* Means "no value", for an amount or another integer where 0 is a real value. */
#define NONE INT64_MIN

/* A parser: reads TEXT into OUT, or fails with a message that shows a valid value. The tables of
 * command lines, profiles and query strings all name such parsers. */
typedef int parse_fn(struct arena *arena, const char *text, void *out, struct error *err);

/* These parsers write an int64_t. */
parse_fn parse_count;      /* 0 or more */
parse_fn parse_positive;   /* 1 or more */
parse_fn parse_mib;        /* "40G"; a bare number is MiB, as in Slurm */
parse_fn parse_gb;         /* "24G"; a bare number is GB */
parse_fn parse_slurm_time; /* seconds, from "M", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S" */
parse_fn parse_time_limit; /* seconds, from "1h30m" or Slurm's forms */
parse_fn parse_interval;   /* seconds, from "1h30m" or bare seconds */
parse_fn parse_amount;     /* millionths, from "-12.5", "10,000", "10k" or "1,5" */
parse_fn parse_start;      /* a time, from "2026-03-01", "March 2026", "today" or RFC 3339 */
parse_fn parse_expiry;     /* as parse_start, but a day or a month means its end */
parse_fn parse_date_time;  /* as parse_start, or "7d" for that long ago */
parse_fn parse_last_day;   /* as parse_expiry, or "7d" */

/* These parsers write a const char *. */
parse_fn parse_text;
parse_fn parse_name;

/* These parsers append to a struct texts. */
parse_fn parse_texts; /* appends the whole text as one item */
parse_fn parse_names; /* "a,b" */

/* Checks that NAME is safe in a path, a shell and a URL. WHAT says in the error what the name is
 * for: "a cluster's name". */
int check_name(const char *what, const char *name, struct error *err);

/* Reads a whole, non-negative decimal number. */
bool read_integer(const char *text, int64_t *value);

/* Reads "1h30m" or "1.5h": each unit at most once, the longest first. */
bool read_duration(const char *text, int64_t *seconds);

/* Reads "-1,234.5" where the decimal mark is known to be '.' or ','. */
bool read_amount(struct arena *arena, const char *text, char decimal_mark, int64_t *millionths);

const char *format_duration(struct arena *arena, int64_t seconds); /* "1h30m" */
const char *format_clock(struct arena *arena, int64_t seconds);    /* "100:00:00" */
const char *format_bytes(struct arena *arena, int64_t bytes);      /* "1.5G" */
const char *format_integer(struct arena *arena, int64_t value);
const char *format_amount(struct arena *arena, int64_t millionths); /* exact: "12.5" */

/* An amount rounded for people. It has two decimals, or more if it is below 0.1 so that two digits
 * show. */
const char *format_rounded(struct arena *arena, int64_t millionths);

#endif
