/* The tasks of an array or a sweep: makes each task's own spec from its group's. No I/O.
 *
 * A task index counts all of a group's tasks from 0. It differs from the array index that the
 * script sees: with --array=5-7, the task with index 0 has the array index 5. */
#ifndef BERTH_MODEL_TASKS_H
#define BERTH_MODEL_TASKS_H

#include "berth/model/spec.h"

struct indices {
    LIST_OF(int64_t);
};

/* Reads "5", "1-100" or "0-20:5". */
bool read_range(struct arena *arena, const char *text, int64_t *first, int64_t *last,
                int64_t *step);

/* Reads ranges with commas between. INDICES come out in rising order, each once. More than MOST of
 * them is ERROR_TOO_LARGE. */
int indices_read(struct arena *arena, const char *text, int64_t most, struct indices *indices,
                 struct error *err);

/* Writes rising INDICES as ranges: "1-3,7". */
const char *indices_write(struct arena *arena, struct indices indices);

struct sweep {
    const char *name;
    struct texts values;
};

/* A series is the parsed form of a spec's --array and --sweep, from which each task of the group is
 * made. There is a task for every index of the array with every combination of the sweeps' values.
 * The last sweep varies fastest. */
struct series {
    const struct spec *spec;
    struct indices array;
    struct {
        LIST_OF(struct sweep);
    } sweeps;
    struct indices task_indices; /* the task indices to run; empty if the spec is a single job's */
    int64_t count;               /* of all the tasks, including those that tasks.only leaves out */
    int64_t at_once;             /* how many tasks may run at once; 0 for no limit */
};

/* Whether the spec has an array or a sweep. */
bool tasks_make_group(const struct tasks *tasks);

/* Parses and checks the spec's tasks. SERIES points to SPEC, which must last as long. */
int series_read(struct arena *arena, const struct spec *spec, struct series *series,
                struct error *err);

/* A task's BERTH_TASK_ID: its array index, or its task index if the group has no array. */
int64_t series_task_id(const struct series *series, int64_t task_index);

/* The value that a task has of one of the series' sweeps. */
const char *series_value(const struct series *series, const struct sweep *sweep,
                         int64_t task_index);

/* A task's label for people: "7", or "lr=1e-3 seed=1". */
const char *series_label(struct arena *arena, const struct series *series, int64_t task_index);

/* TEXT with each "{NAME}" of a sweep replaced. A shell's "${NAME}" is left to the shell. */
const char *series_fill(struct arena *arena, const struct series *series, int64_t task_index,
                        const char *text);

/* The spec with that task's values in its variables, arguments, name and output files. */
struct spec series_spec(struct arena *arena, const struct series *series, int64_t task_index);

#endif
