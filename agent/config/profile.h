/* DIR/agent.yaml: what the agent's owner has chosen. `join` writes it, and people edit it. What the
 * site offers is discovered (discovery.h), unless the profile lists its offers itself. */
#ifndef AGENT_CONFIG_PROFILE_H
#define AGENT_CONFIG_PROFILE_H

#include "berth/base/clock.h"
#include "berth/model/offer.h"
#include "config/balance_source.h"

#define DEFAULT_POLL_S 30
#define DEFAULT_MAX_QUEUED 200

struct setting {
    const char *name, *value;
};

struct setting_list {
    LIST_OF(struct setting);
};

/* What another site's scripts call things, and what they are called here. */
struct aliases {
    struct setting_list modules, conda, paths;
};

struct profile {
    const char *scheduler;
    struct texts scheduler_env; /* NAME=VALUE, for the scheduler's commands */
    const char *work_dir;
    struct texts serves;
    struct texts signers; /* if there are any, only what these keys have signed may run */
    int64_t poll_s, max_queued;
    int64_t cpu_limit_s;  /* of one process, where no resource limit shows it; or 0 */
    const char *account;  /* that pays wherever it can */
    struct offers offers; /* those that it lists, or the discovered ones with its adjustments */
    bool lists_offers, adjusts_offers;
    struct texts unmatched;   /* names under `adjust` that no offer or partition has */
    struct qos_list qos;      /* all of the site's, with their surcharges */
    bool counts_gpus;         /* the site's records have the GPUs of its jobs */
    int64_t discovered_at;    /* 0 before the first discovery */
    int64_t partial_since;    /* the discovery has lacked a part from then on; or 0 */
    int64_t keep_s;           /* an ended job's folder; 0 for ever */
    struct setting_list envs; /* shell lines */
    struct setting_list data; /* paths */
    struct aliases aliases;
    bool no_import;
    bool keeps_outputs;          /* what jobs write may not leave the site */
    struct setting_list folders; /* whose direct jobs are sent from where */
    bool races;                  /* a job may queue here and on other clusters at once */
    bool forwards;               /* the site lets ssh forward ports */
    const char *ssh; /* how people reach this account, if not by its name and this host's */
    struct rates rates;
    struct balance_source balance;
};

/* NULL if there is none of that name. */
const char *setting_value(struct setting_list settings, const char *name);

/* Whether it has no offers yet, since they are to be discovered. */
bool profile_awaits_offers(const struct profile *profile);

#endif
