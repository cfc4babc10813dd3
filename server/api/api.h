/* The handlers, a file for each resource. api/routes.c says who may call which. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "core/state/machine.h"
#include "http/request.h"
#include "store/job_status.h"
#include "store/trees.h"

/* entry.c */
handler_fn api_health, api_authority, api_redeem;

/* web.c */
handler_fn api_web_file, api_cause_list;

/* sessions.c */
handler_fn api_link_add, api_session_start, api_session_show, api_session_end;

/* contents.c */
handler_fn api_file_list, api_file_read;

/* users.c */
handler_fn api_user_list, api_user_add, api_user_invite, api_user_disable, api_user_logout,
    api_logout, api_login_confirm, api_agent_confirm;

/* audit.c */
handler_fn api_audit;

/* agents.c */
handler_fn api_cluster_list, api_agent_list, api_agent_add, api_agent_revoke;

/* archives.c */
handler_fn api_snapshot_put;

/* trees.c */
handler_fn api_tree_put;

/* inputs.c */
handler_fn api_attempt_inputs, api_attempt_wants, api_attempt_pieces, api_supply_put,
    api_supply_fail;

/* space.c */
handler_fn api_space_show, api_space_measure, api_space_clean;

/* fetches.c */
handler_fn api_fetch_add, api_fetch_show, api_fetch_read, api_fetch_credentials, api_fetch_pieces,
    api_fetch_drop, api_fetch_put, api_fetch_put_pieces, api_fetch_answer;

/* submissions.c */
handler_fn api_job_try, api_job_submit, api_update;

/* jobs.c */
handler_fn api_job_cancel, api_hold, api_release, api_job_why, api_job_shell_access;

/* specs.c */
handler_fn api_job_spec, api_group_spec, api_attempt_spec, api_job_signature, api_group_signature,
    api_attempt_signature;

/* purge.c */
handler_fn api_job_purge, api_group_purge;

/* folders.c */
handler_fn api_folder_list, api_folder_report, api_folders_needed;

/* groups.c */
handler_fn api_group_show, api_group_cancel;

/* history.c */
handler_fn api_job_list, api_job_show, api_job_log, api_job_log_extent;

/* credits.c */
handler_fn api_balance_list, api_grant, api_accept, api_credit_days, api_ledger, api_balance_report;

/* rates.c */
handler_fn api_rate_list, api_rate_set, api_rate_reset;

/* usage.c */
handler_fn api_usage, api_budget_list, api_budget_set;

/* receivers.c */
handler_fn api_webhook_list, api_webhook_add, api_webhook_set, api_webhook_test, api_webhook_remove,
    api_contact_show, api_contact_set, api_contact_test;

/* metrics.c */
handler_fn api_metrics, api_scraper_renew, api_scraper_revoke;

/* exchange.c */
handler_fn api_poll, api_survey, api_reports;

/* recovery.c */
handler_fn api_recovery_show, api_recovery_override, api_journal_replay;

/* Fills ERA for the calling agent. Returns 1 if it must testify before it gets orders. */
int open_epoch(struct request *req, int64_t its_epoch, struct epoch_info *epoch_info,
               struct error *err);

/* Starts a new epoch if the STAMP of the agent's last answer shows that the database has lost what
 * it then knew. It must come before the lease is renewed. */
int check_stamp(struct request *req, const char *stamp, struct error *err);
const char *make_stamp(struct request *req, int64_t epoch, int64_t polls);

/* What an agent says under orders from before a restore counts on what the server has lost. */
int require_epoch(struct request *req, int64_t its_epoch, struct error *err);

/* imports.c */
handler_fn api_import;

/* attempts.c */
handler_fn api_attempt_secrets, api_attempt_files, api_attempt_credentials, api_attempt_log;

/* gpu_use.c */
handler_fn api_attempt_gpus;

/* Sets "gpu_use" in the JSON of a job. */
int add_gpu_use(struct request *req, const struct job_view *job, json_t *json, struct error *err);

/* The cluster that the query names, or NULL. */
int read_cluster(struct request *req, const char **cluster, struct error *err);

/* The fetch that the path names. */
int read_fetch(struct request *req, struct fetch_view *fetch, struct error *err);

/* Stores the body as the part of an archive that the query says, and replies with its extent. It
 * counts against USER_ID, unless that is 0, and is refused past a QUOTA other than 0. */
int receive_archive(struct request *req, const char *digest, int64_t user_id, int64_t quota,
                    struct error *err);

/* Refuses TO_COME more bytes if they would take the user past the QUOTA. */
int check_quota(struct request *req, int64_t user_id, int64_t quota, int64_t to_come,
                struct error *err);

/* Stores the pieces in the body. Returns 1 if the sender has no more, and asks what is missing. */
int receive_pieces(struct request *req, struct scope scope, struct error *err);

/* The same for those of the tree DIGEST, and replies. */
int receive_tree(struct request *req, struct scope scope, const char *digest, struct error *err);

/* Puts the first pieces that the query names into the reply, and gives their digests. */
int reply_pieces(struct request *req, struct piece_grant grant, struct texts *sent,
                 struct error *err);

/* The same for those of a tree, of which none may be missing. */
int reply_tree_pieces(struct request *req, int64_t tree_id, struct error *err);

const char *topic_of_fetch(struct arena *arena, int64_t id);

/* The tree of a fetch that has one. */
int read_fetch_tree(struct request *req, const struct fetch_view *fetch, struct shown_tree *tree,
                    struct error *err);

/* Unless DIGEST is NULL, that archive must be whole. If it is LASTING, it stays with its job. */
int require_archive(struct request *req, const char *digest, bool lasting, struct error *err);

/* For an archive that is to reach someone else than its owner. Berth's own programs keep
 * credentials out of those, but other programs and older jobs may not have. */
int require_shareable(struct request *req, const char *digest, struct error *err);

/* Replies with the part of a blob that the query's offset asks for. */
int reply_archive(struct request *req, const char *key, struct error *err);

parse_fn parse_group_id; /* "g3" or "3", into an int64_t */

/* The event that the body asks for, if the caller may cancel the party's jobs. */
int read_cancellation(struct request *req, const struct job_set *set, struct event *event,
                      struct error *err);

/* The job or group of the path, if the caller may VERB it and it has not ended. */
int read_changeable_job(struct request *req, const char *verb, struct reference *id,
                        struct job_status *status, struct error *err);

/* Replies with a job and its attempts. */
int reply_job(struct request *req, int64_t id, struct error *err);

#endif
