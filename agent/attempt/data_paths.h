/* Where an attempt's data sets are on this cluster, or why it cannot have them. The data loop
 * writes that into DIR/data/ATTEMPT, and only then is the attempt staged. While the record is
 * there, the copies that it names are not removed. */
#ifndef AGENT_ATTEMPT_DATA_PATHS_H
#define AGENT_ATTEMPT_DATA_PATHS_H

#include "berth/model/spec.h"
#include "config/agent.h"

struct data_path {
    const char *reference, *path;
    const char *tree; /* of a copy; NULL for a place */
    int64_t entries;  /* the files and links in a copy */
};

struct data_paths {
    struct {
        LIST_OF(struct data_path);
    } paths;
    const char *problem; /* or NULL */
    bool may_pass;       /* the problem is this machine's, so the attempt is only returned */
};

/* Whether the order needs data sets, and has no record yet. */
bool data_paths_are_due(struct arena *arena, const struct agent *agent, const struct order *order);

int data_paths_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    const struct data_paths *paths, struct error *err);

/* Shell lines for the versions that a job needs. */
struct data_lines {
    const char *variables; /* for env.sh */
    const char *checks;    /* end the wrapper if a copy has lost files while the job was queued */
};

/* Fails with the record's problem, if it has one. */
int data_paths_lines(struct arena *arena, const struct agent *agent, const char *attempt_id,
                     const struct needs *needs, struct data_lines *lines, struct error *err);

/* Removes the records of the attempts that are over, and lists the trees that the others name. */
int data_paths_tidy(struct arena *arena, const struct agent *agent, const struct orders *orders,
                    struct texts *trees, struct error *err);

#endif
