/* The handlers of the HTTP API, and the helpers that they share.
 *
 * A handler is a short chain of steps: read the request, call store/ or jobs/, and reply. It runs
 * in a transaction, which commits unless it fails, and sees no socket and no SQL. By then the
 * caller has the role that routes.c names, and visibility.h has checked that the caller may see the
 * job. member/ has the routes of members and browsers, agent/ the routes of agents, and this folder
 * the subjects that both use. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "berth/wire/files.h"
#include "core/state/machine.h"
#include "http/request.h"
#include "store/job_status.h"
#include "store/jobs.h"
#include "store/tree_files.h"
#include "store/trees.h"

/* member/overview.c */
handler_fn api_cluster_list, api_overview;

/* member/agents.c */
handler_fn api_agent_list, api_agent_add, api_agent_revoke;

/* The cluster that the query names, as the lab spells it; or NULL. */
int read_cluster(struct request *req, const char **cluster, struct error *err);

/* Gives the CLUSTERS the lab's spelling. */
int find_clusters(struct request *req, struct texts clusters, struct error *err);

/* member/anonymous.c */
handler_fn api_health, api_authority, api_redeem;

/* member/audit.c */
handler_fn api_audit;

/* member/comparison.c */
handler_fn api_comparison, api_curves;

/* member/credits.c */
handler_fn api_balance_list, api_grant, api_accept, api_credit_days, api_ledger, api_balance_report;
handler_fn api_statement_list;

/* member/data_sets.c */
handler_fn api_data_list, api_data_resolve, api_data_plan, api_data_version_add, api_data_set,
    api_data_remove;

/* member/fetch_files.c */
handler_fn api_file_list, api_file_read;

/* member/groups.c */
handler_fn api_group_show, api_group_cancel;

parse_fn parse_group_id; /* "g3" or "3", into an int64_t */

/* member/history.c */
handler_fn api_job_list, api_job_show;

/* Replies with a job and its attempts. */
int reply_job(struct request *req, int64_t id, struct error *err);

/* Reads the state of the job in the path, and has a waiting request run again when it changes. */
int watch_job(struct request *req, struct dependency_state *job, struct error *err);

/* member/logs.c */
handler_fn api_job_log, api_job_log_extent;

/* member/jobs.c */
handler_fn api_job_cancel, api_job_why, api_job_shell_access, api_hold, api_release;

/* The cancel event that the body asks for. Fails unless the caller may cancel the set's jobs. */
int read_cancellation(struct request *req, const struct job_set *set, struct event *event,
                      struct error *err);

/* The job or group that the path names. Fails unless the caller may change it: the caller must be
 * its owner or an admin, and it must be unfinished, not interactive, and not a single task. VERB is
 * for the messages. */
int read_changeable_job(struct request *req, const char *verb, struct reference *id,
                        struct job_status *status, struct error *err);

/* member/metrics.c */
handler_fn api_metrics, api_scraper_renew, api_scraper_revoke;

/* member/purge.c */
handler_fn api_job_purge, api_group_purge;

/* member/rates.c */
handler_fn api_rate_list, api_rate_set, api_rate_reset;

/* member/receivers.c */
handler_fn api_webhook_list, api_webhook_add, api_webhook_set, api_webhook_test, api_webhook_remove,
    api_contact_show, api_contact_set, api_contact_test;

/* member/sessions.c */
handler_fn api_link_add, api_session_start, api_session_show, api_session_end;

/* member/sites.c */
handler_fn api_site_list, api_site_report;

/* member/space.c */
handler_fn api_space_show, api_space_measure, api_space_clean, api_uploads_drop;

/* member/submissions.c */
handler_fn api_job_try, api_job_submit, api_update;

/* member/usage.c */
handler_fn api_usage, api_usage_report, api_budget_list, api_budget_set;

/* member/users.c */
handler_fn api_user_list, api_user_add, api_user_invite, api_login_confirm, api_agent_confirm,
    api_logout, api_user_logout, api_user_disable;

/* member/web.c */
handler_fn api_web_file, api_cause_list;

/* member/zip.c */
handler_fn api_zip_plan, api_zip;

/* agent/attempts.c */
handler_fn api_attempt_secrets, api_attempt_files, api_attempt_credentials, api_attempt_log,
    api_attempt_log_current;

/* agent/data_copies.c */
handler_fn api_data_wants, api_data_pieces, api_data_listed, api_data_inventory;

/* agent/folders.c */
handler_fn api_folder_list, api_folder_report, api_folders_needed;

/* agent/imports.c */
handler_fn api_import;

/* agent/inputs.c */
handler_fn api_attempt_inputs, api_attempt_wants, api_attempt_pieces, api_supply_put,
    api_supply_fail;

int read_wants(struct request *req, struct wanted_pieces *wanted, struct error *err);

/* reply_pieces() for the pieces that another agent has supplied for FETCH, which are then dropped.
 * A handler that watches the fetch's topic waits for the first piece. */
int reply_wanted_pieces(struct request *req, int64_t fetch, struct error *err);

/* agent/job_metrics.c */
handler_fn api_attempt_metrics;

/* agent/protocol.c */
handler_fn api_poll, api_survey, api_reports;

/* archives.c */
handler_fn api_snapshot_put;

/* Stores the body in the archive DIGEST, at the query's offset, and replies with the size stored so
 * far. Unless USER_ID is 0, the archive counts against that user's quota. Unless QUOTA is 0, an
 * archive that would take the user past QUOTA is refused. */
int receive_archive(struct request *req, const char *digest, int64_t user_id, int64_t quota,
                    struct error *err);

/* Refuses TO_COME more bytes if they would take the user past the QUOTA. */
int check_quota(struct request *req, int64_t user_id, int64_t quota, int64_t to_come,
                struct error *err);

/* Fails unless the server has the complete archive, or DIGEST is NULL. LASTING keeps the archive
 * for as long as its job's other files. */
int require_archive(struct request *req, const char *digest, bool lasting, struct error *err);

/* Fails if the archive contains a credential file. Call it before anyone but the owner gets an
 * archive: Berth's own programs keep credentials out, but an archive from another program or an
 * older release may contain some. */
int require_shareable(struct request *req, const char *digest, struct error *err);

/* Replies with one part of the archive that is stored under KEY, from the URL's ?offset= on. */
int reply_archive(struct request *req, const char *key, struct error *err);

/* fetches.c */
handler_fn api_fetch_add, api_fetch_show, api_fetch_read, api_fetch_pieces, api_fetch_drop,
    api_fetch_credentials, api_fetch_put, api_fetch_put_pieces, api_fetch_answer;

/* The fetch that the path names. */
int read_fetch(struct request *req, struct fetch_view *fetch, struct error *err);

const char *topic_of_fetch(struct arena *arena, int64_t id);

/* Visits the files that FETCH has brought, which include no credential file. */
int walk_fetch(struct request *req, const struct fetch_view *fetch, file_visitor *visit,
               void *context, struct error *err);

/* environments.c */
handler_fn api_environment_list, api_environment_remove, api_builds_report, api_attempt_versions;

/* Adds the key `environment` to the JSON of a job, after conceal_job(). */
int add_environment(struct request *req, const struct job_view *job, json_t *json,
                    struct error *err);

/* gpu_use.c */
handler_fn api_attempt_gpus;

/* Sets "gpu_use" in the JSON of a job. */
int add_gpu_use(struct request *req, const struct job_view *job, json_t *json, struct error *err);

/* recovery.c */
handler_fn api_journal_replay, api_recovery_show, api_recovery_override;

/* Fills EPOCH_INFO for the calling agent, whose poll named AGENT_EPOCH. Returns 1 if the agent must
 * replay its journal before it gets orders. */
int open_epoch(struct request *req, int64_t agent_epoch, struct epoch_info *epoch_info,
               struct error *err);

/* Each answer to a poll has a *stamp*: the epoch and the agent's count of polls, signed. The agent
 * sends its last stamp back. A stamp that is ahead of the database shows that the database has gone
 * back in time, and check_stamp() then starts a new epoch. Call it before the lease is renewed. */
int check_stamp(struct request *req, const char *stamp, struct error *err);
const char *make_stamp(struct request *req, int64_t epoch, int64_t polls);

/* Refuses a message from an agent that is in another epoch. Such a message refers to orders that
 * the restored database may have lost. */
int require_epoch(struct request *req, int64_t agent_epoch, struct error *err);

/* specs.c */
handler_fn api_job_spec, api_group_spec, api_job_signature, api_group_signature, api_attempt_spec,
    api_attempt_signature;

/* trees.c */
handler_fn api_tree_put;

/* Stores the pieces in the body. Returns 1 if the sender has no more, and asks what is missing. */
int receive_pieces(struct request *req, struct scope scope, struct error *err);

/* receive_pieces() for the tree DIGEST. Replies with the pieces that are still missing, if the
 * sender asks. */
int receive_tree(struct request *req, struct scope scope, const char *digest, struct error *err);

/* Replies with as many of the pieces that the query names as fit, in order, and gives their digests
 * in SENT. */
int reply_pieces(struct request *req, struct piece_grant grant, struct texts *sent,
                 struct error *err);

/* reply_pieces() for the pieces of one tree. Replies with an error if the first piece is
 * missing. */
int reply_tree_pieces(struct request *req, int64_t tree_id, struct error *err);

#endif
