/* The output of --csv. */
#ifndef CLI_OUTPUT_CSV_H
#define CLI_OUTPUT_CSV_H

#include "berth/base/record.h"

/* Prints these keys of each object in ROWS as RFC 4180, with a line of titles. Returns 0. */
int print_csv(struct arena *arena, struct texts keys, const json_t *rows);

#endif
