/* Jobs in words and in tables. */
#ifndef CLI_OUTPUT_JOBS_H
#define CLI_OUTPUT_JOBS_H

#include "berth/wire/views.h"
#include "output/terminal.h"

#define FACT_INDENT 11 /* the column at which print_fact() starts a value */

enum colour job_colour(const struct job_view *job);

/* The name of the job's state, or "being cancelled". */
const char *job_state_words(const struct job_view *job);

/* "redone by job 45: succeeded", or NULL. */
const char *job_redone(struct arena *arena, const struct job_view *job);

/* job_gpus() is NULL for a job without GPUs, and job_run_time() for a job that has not started. */
const char *job_gpus(struct arena *arena, const struct job_view *job);     /* "2 a100" */
const char *job_run_time(struct arena *arena, const struct job_view *job); /* "1h30m" */

/* "1 failed, 60 succeeded, 3 running" */
const char *describe_counts(struct arena *arena, const struct task_counts *counts);

/* Prints a line of `berth show`, or nothing if VALUE is NULL. */
void print_fact(struct arena *arena, const char *label, const char *value);

enum job_columns {
    WITH_USER = 1,
    WITH_REASON = 2,
    WITH_ACCOUNTS = 4, /* when the job was submitted, and what it cost */
    WITHOUT_NAME = 8,
};

/* Prints a table of the jobs in JSON, which is the server's array. COLUMNS is a set of enum
 * job_columns flags. */
int print_jobs(struct arena *arena, const json_t *json, int columns, const char *when_empty,
               struct error *err);

/* What has happened to a job's folder, as in "its folder was ..."; NULL if it is there. */
const char *folder_loss(enum folder_state state);

#endif
