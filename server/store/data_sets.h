/* Data sets as their members see and change them (berth/model/data_set.h). A VIEWER_ID sees their
 * own sets and the shared ones; the viewer 0 sees only the shared ones. */
#ifndef SERVER_STORE_DATA_SETS_H
#define SERVER_STORE_DATA_SETS_H

#include "berth/wire/data.h"
#include "core/model/job.h"
#include "db/pool.h"

/* With no name in WHICH, the newest version of each set. With a name, all the versions that match.
 * The names in the profiles of the agents that serve USER_ID follow. */
int store_data_views(struct tx *tx, int64_t viewer_id, int64_t user_id, struct data_reference which,
                     struct data_views *views, struct error *err);

/* The newest version of each set that REFERENCE could mean to the viewer. The viewer's own set
 * wins. Next, a plain name in the profile of an agent that serves the viewer wins, and gives no
 * version. Otherwise each colleague's shared set of that name gives a version. */
int store_data_resolve(struct tx *tx, int64_t viewer_id, struct data_reference reference,
                       struct texts *versions, struct error *err);

/* Fills in the job set's `data`, from its needs. */
int store_data_needs(struct tx *tx, struct job_set *set, struct error *err);

/* Notes that a job has the versions among REFERENCES, which keeps them. */
int store_data_use(struct tx *tx, struct texts references, struct error *err);

struct data_set {
    int64_t id; /* 0 if the member has never had a set of that name */
    int64_t user_id;
    const char *name;
    bool shared;
    int64_t last_version;
    struct data_version newest; /* has no reference if the set has no version */
    int64_t others;             /* how many other sets the member has */
};

/* Looks up OWNER's set NAME, which need not exist. ERROR_NOT_FOUND only if there is no such
 * member. */
int store_data_set(struct tx *tx, const char *owner, const char *name, struct data_set *set,
                   struct error *err);

/* These add the version REFERENCE, whose number is the set's next, and set the id of a new SET.
 * store_data_push() takes only the signature if REFERENCE is the newest version already.
 * store_data_add() asks the agent to look at the place. */
int store_data_push(struct tx *tx, struct data_set *set, const char *reference,
                    const struct data_change *change, int64_t tree_id, struct error *err);
int store_data_add(struct tx *tx, struct data_set *set, const char *reference,
                   const struct data_place *place, int64_t agent_id, struct error *err);

/* Changes whether the set is shared, and the clusters that it may be copied to. */
int store_data_rules(struct tx *tx, int64_t set_id, const struct data_rules *rules,
                     struct error *err);

/* Removes the versions that REMOVAL names, and returns how many there were. */
int store_data_remove(struct tx *tx, int64_t set_id, const struct data_removal *removal,
                      struct error *err);

/* Removes the old versions that have expired, deletes the removed ones that no unfinished job has,
 * and has the agents remove the copies that are of no more use. */
step_fn store_data_tidy;

#endif
