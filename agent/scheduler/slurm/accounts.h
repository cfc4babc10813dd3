/* Reads what sacctmgr prints, and says with which accounts and QoS a user may use a partition.
 * Pure. */
#ifndef AGENT_SCHEDULER_SLURM_ACCOUNTS_H
#define AGENT_SCHEDULER_SLURM_ACCOUNTS_H

#include "berth/model/offer.h"

#define ASSOCIATION_FORMAT                                                                         \
    "format=Account,User,ParentName,Partition,DefaultQOS,QOS,MaxWall,MaxTRES,GrpTRES,"             \
    "MaxSubmitJobs,GrpSubmitJobs,MaxJobs,GrpJobs"
#define QOS_FORMAT                                                                                 \
    "format=Name,UsageFactor,Preempt,PreemptMode,Flags,MaxWall,MaxTRES,GrpTRES,MaxTRESPU,"         \
    "MaxTRESPA,MinTRES,MaxSubmitJobsPU,GrpSubmitJobs,MaxJobsPU,GrpJobs"

/* What an association or a QoS allows, as it is printed; "" where it sets no limit. */
enum slurm_limit {
    LIMIT_OF_TIME,
    LIMIT_OF_JOB, /* this limit and the next four are lists of TRES */
    LIMIT_OF_GROUP,
    LIMIT_OF_USER,
    LIMIT_OF_ACCOUNT,
    LEAST_OF_JOB,
    LIMIT_OF_USERS_JOBS,
    LIMIT_OF_GROUPS_JOBS,
    LIMIT_OF_USERS_RUNS,
    LIMIT_OF_GROUPS_RUNS,
    SLURM_LIMITS
};

struct slurm_association {
    const char *account, *parent, *partition, *default_qos;
    bool is_users; /* a user's association; else an account's own */
    struct texts qos;
    const char *limits[SLURM_LIMITS];
};

struct slurm_qos {
    const char *name, *preempt_mode;
    int64_t surcharge;
    struct texts preempts, flags;
    const char *limits[SLURM_LIMITS];
};

/* The user's associations and the site's QoS. Empty where the site has no accounting, or does not
 * let users run sacctmgr. */
struct slurm_accounts {
    const char *usual; /* the user's default account on this cluster, or NULL */
    struct {
        LIST_OF(struct slurm_association);
    } associations; /* on this cluster: the user's, and those of the accounts above them */
    struct {
        LIST_OF(struct slurm_qos);
    } qos;
};

/* Each adds what `sacctmgr -nP show` prints of a user, of associations, or of QoS. */
void slurm_read_user(struct arena *arena, const char *output, struct slurm_accounts *accounts);
void slurm_read_associations(struct arena *arena, const char *output, bool of_user,
                             struct slurm_accounts *accounts);
void slurm_read_qos(struct arena *arena, const char *output, struct slurm_accounts *accounts);

/* The parent accounts whose own associations have not been read yet. */
struct texts slurm_unread_accounts(struct arena *arena, const struct slurm_accounts *accounts);

/* Fills in the offer's accounts, QoS and limits. Returns false if the user may not use it. CONFIG
 * and PARTITION are as in settings.h. */
bool slurm_admit(struct arena *arena, const struct slurm_accounts *accounts, const char *config,
                 const char *partition, struct offer *offer);

#endif
