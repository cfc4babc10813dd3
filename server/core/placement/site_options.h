/* Chooses a job's site options on one offer: its account, QoS and group. Their names differ from
 * site to site, so a name in the script applies only where the offer knows that name. */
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

/* The offer's QoS that the job may use with ACCOUNT. If the offer does not know ACCOUNT, the
 * offer's usual account is taken instead. */
struct qos_list site_options_qos(struct arena *arena, const struct offer *offer,
                                 const struct needs *needs, const char *account);

/* Fills in the shape's site options. Returns NULL, or why no QoS or account will do. With
 * PLAIN_QOS, the account's default QoS is preferred to a cheaper one.
 *
 * Many sites have a queue called "gpu", so a matching queue does not prove that the script was
 * written for this site. The script's QoS or account applies only if the offer knows that name, or
 * if the queue matches and the offer lists no QoS or accounts at all. */
const char *site_options_choose(struct arena *arena, const struct survey *survey,
                                const struct offer *offer, const struct needs *needs,
                                bool plain_qos, struct shape *shape);

#endif
