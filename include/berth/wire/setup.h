/* The dialogue of `berth connect`, over the standard input and output of one ssh session.
 *
 * The cluster's side leads: first cli/connect/bootstrap.sh, and then `berth-agent setup`. It sends
 * a setup_message, and the user's machine gives the answer that goes with the message's kind. So no
 * invite is ever on a command line, and none is made before the cluster is ready for it.
 *
 * A message or an answer is one line: SETUP_MARK, and JSON. Other lines are skipped, since a
 * shell's start-up files print what they like. */
#ifndef BERTH_WIRE_SETUP_H
#define BERTH_WIRE_SETUP_H

#include <stdio.h>

#include "berth/base/record.h"

#define SETUP_MARK "berth-setup "

enum setup_kind {
    SETUP_ASK_PROGRAMS,     /* a line with a size, and a tar.gz of that size */
    SETUP_ASK_PLAN,         /* struct setup_plan */
    SETUP_ASK_CLUSTER,      /* struct setup_cluster */
    SETUP_ASK_CONSENT,      /* struct setup_consent, to taking over the settings in `text` */
    SETUP_ASK_LOGIN_INVITE, /* struct invitation */
    SETUP_ASK_AGENT_INVITE, /* struct invitation */
    SETUP_DONE,             /* no answer */
    SETUP_FAILED,           /* no answer; `text` has the cause, and all that was made is undone */
};

struct setup_message {
    enum setup_kind kind;
    const char *step; /* what the cluster's side is doing, as in "joining the lab" */
    const char *text;

    /* With SETUP_ASK_CLUSTER. `cluster` is NULL unless the user or an existing agent names it. */
    const char *cluster, *cluster_id;

    int64_t online_within_s; /* with SETUP_DONE; 0 if the agent may stay offline for long */
};

/* Who connects, and the options that they gave. */
struct setup_plan {
    int64_t protocol;
    const char *user;
    const char *url, *authority; /* of the lab, as in struct credentials */
    const char *destination;     /* as given to ssh */
    const char *cluster;         /* or NULL */
    bool must_exist;             /* only repair or upgrade; make no new agent */

    /* For a new profile. */
    const char *signer; /* the public key that signs the user's jobs; or NULL */
    const char *work_dir, *preset, *account, *scheduler;
    int64_t poll_s;
    bool no_import;
};

struct setup_cluster {
    const char *name;
    struct texts profiles;     /* of the lab's agents there; see struct site_report */
    struct texts online_hosts; /* where agents of the user's own are online for this cluster */
};

struct setup_consent {
    bool is_given;
};

extern const struct schema setup_message_schema, setup_plan_schema, setup_cluster_schema,
    setup_consent_schema;

int setup_send(struct arena *arena, int fd, const struct schema *schema, const void *record,
               struct error *err);

/* ERROR_UNAVAILABLE if the other side has gone. */
int setup_receive(struct arena *arena, FILE *stream, const struct schema *schema, void *record,
                  struct error *err);

#endif
