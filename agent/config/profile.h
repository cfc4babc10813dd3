/* The profile: what the agent's owner has chosen in DIR/agent.yaml. `join` writes that file, and
 * people edit it. The site's offers are discovered, unless the profile lists them itself. The code
 * that reads, writes and completes a profile is in profile/. */
#ifndef AGENT_CONFIG_PROFILE_H
#define AGENT_CONFIG_PROFILE_H

#include "berth/base/clock.h"
#include "berth/model/offer.h"
#include "config/balance_source.h"

#define DEFAULT_POLL_S 30
#define DEFAULT_MAX_QUEUED 200

/* The offer that `prepare: login` adds. */
#define LOGIN_OFFER "login-node"

struct setting {
    const char *name, *value;
};

struct setting_list {
    LIST_OF(struct setting);
};

/* Maps the modules, conda environments and paths in another site's scripts to this site's. */
struct aliases {
    struct setting_list modules, conda, paths;
};

struct profile {
    const char *scheduler;
    struct texts scheduler_env; /* NAME=VALUE, for the scheduler's commands */
    const char *work_dir;
    struct texts serves;
    struct texts signers; /* if there are any, only what these keys have signed may run */
    int64_t poll_s;       /* the survey interval */
    int64_t max_queued;
    int64_t cpu_limit_s;  /* the site's CPU time limit for a process, if no rlimit shows it; or 0 */
    const char *account;  /* the account that pays, on every offer that accepts it */
    struct offers offers; /* listed under `offers`, or discovered and then changed by `adjust` */
    bool lists_offers, adjusts_offers;
    struct texts unmatched;   /* names under `adjust` that no offer or partition has */
    struct qos_list qos;      /* all of the site's QoS, with their surcharges */
    const char *cluster_id;   /* the scheduler's own name for the cluster; NULL if not discovered */
    bool counts_gpus;         /* the scheduler's accounting records the GPUs of each job */
    int64_t discovered_at;    /* 0 before the first discovery */
    int64_t partial_since;    /* since when each discovery has been incomplete; or 0 */
    int64_t keep_s;           /* how long an ended job's folder is kept; 0 for ever */
    struct setting_list envs; /* for --env: a name, and its shell lines */
    struct setting_list data; /* for --data: a name, and its path */
    struct aliases aliases;
    bool no_import;
    /* "login" lets builds and `berth prepare` use the login node if no offer has network. "no" and
     * NULL do not, but a new profile says "login" in place of NULL. */
    const char *prepare;
    bool no_publish;             /* the lab is not told the settings that describe the site */
    bool keeps_outputs;          /* what jobs write may not leave the site */
    struct setting_list folders; /* folder -> the member who owns direct jobs sent from it */
    bool races;                  /* a job may queue here and on other clusters at once */
    bool forwards;               /* the site lets ssh forward ports */
    const char *ssh;             /* the ssh destination of this account; NULL for ACCOUNT@HOST */
    struct rates rates;
    struct balance_source balance;
};

/* The value of the setting NAME, or NULL. */
const char *setting_value(struct setting_list settings, const char *name);

/* Whether the profile has no offers yet, because it lists none and no discovery has been saved. */
bool profile_awaits_offers(const struct profile *profile);

#endif
