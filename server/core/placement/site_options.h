/* A job's needs, and its script's site-only lines, against one offer. */
#ifndef SERVER_CORE_PLACEMENT_SITE_OPTIONS_H
#define SERVER_CORE_PLACEMENT_SITE_OPTIONS_H

#include "berth/model/offer.h"
#include "berth/model/spec.h"

/* Returns NULL, or why the offer is not for this job. */
const char *site_options_why_not(struct arena *arena, const struct survey *survey,
                                 const struct offer *offer, const struct needs *needs);

/* Whether the script names the offer's partition or queue. */
bool site_options_name_queue(struct arena *arena, const struct offer *offer,
                             const struct site_lines *lines);

/* The offer's QoS that the job may have with ACCOUNT, or with the offer's usual one. */
struct qos_list site_options_qos(struct arena *arena, const struct offer *offer,
                                 const struct needs *needs, const char *account);

/* Fills in the shape's terms. Returns NULL, or why no QoS or account will do. With PLAIN_QOS the
 * account's default is preferred to a cheaper one.
 *
 * Many sites have a queue called "gpu", so that alone does not show whose script it is: a QoS or
 * an account applies only if the offer knows it, or has no such thing of its own to go by. */
const char *site_options_choose(struct arena *arena, const struct survey *survey,
                                const struct offer *offer, const struct needs *needs,
                                bool plain_qos, struct shape *shape);

#endif
