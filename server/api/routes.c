/* The route table: every URL that the server answers.
 *
 * A row has the method, the path, the role that the caller needs, the largest body, and the
 * handler. A `true` after the handler makes the route honour Idempotency-Key. `.audit` names the
 * route in the audit log for every call, and `.audit_for_others` only when an admin acts for
 * another member. The first row that matches is taken. A new route also needs its handler in api.h
 * and its entry in docs/openapi.yaml. */
#include "api/routes.h"

#include "api/api.h"
#include "berth/base/limits.h"
#include "berth/model/gpu_use.h"

#define SMALL (4 * KIB)

// clang-format off
const struct route api_routes[] = {
    { "GET",  "/healthz",                            ROLE_ANYONE, 0,           api_health },
    { "GET",  "/v1/authority",                       ROLE_ANYONE, 0,           api_authority },
    { "POST", "/v1/invites/redeem",                  ROLE_ANYONE, SMALL,       api_redeem, .audit = "login" },

    { "GET",  "/",                                   ROLE_ANYONE, 0,           api_web_file },
    { "GET",  "/web/{file}",                         ROLE_ANYONE, 0,           api_web_file },
    { "GET",  "/v1/causes",                          ROLE_ANYONE, 0,           api_cause_list },
    { "POST", "/v1/session/links",                   ROLE_MEMBER, SMALL,       api_link_add },
    { "POST", "/v1/session",                         ROLE_ANYONE, SMALL,       api_session_start, .audit = "browser login" },
    { "GET",  "/v1/session",                         ROLE_MEMBER, 0,           api_session_show },
    { "POST", "/v1/session/end",                     ROLE_MEMBER, SMALL,       api_session_end, .audit = "browser logout" },

    { "GET",  "/v1/users",                           ROLE_MEMBER, 0,           api_user_list },
    { "POST", "/v1/users",                           ROLE_ADMIN,  SMALL,       api_user_add, .audit = "user add" },
    { "POST", "/v1/users/{name}/invite",             ROLE_MEMBER, SMALL,       api_user_invite, .audit = "user invite" },
    { "POST", "/v1/users/{name}/disable",            ROLE_ADMIN,  SMALL,       api_user_disable, .audit = "user disable" },
    { "POST", "/v1/users/{name}/logout",             ROLE_MEMBER, SMALL,       api_user_logout, .audit = "logout others" },
    { "POST", "/v1/logout",                          ROLE_MEMBER, SMALL,       api_logout, .audit = "logout" },
    { "POST", "/v1/logins/confirm",                  ROLE_MEMBER, SMALL,       api_login_confirm, .audit = "confirm" },
    { "POST", "/v1/agent/confirm",                   ROLE_ANYONE, SMALL,       api_agent_confirm, .audit = "confirm" },
    { "GET",  "/v1/audit",                           ROLE_MEMBER, 0,           api_audit },

    { "GET",  "/v1/contact",                         ROLE_MEMBER, 0,           api_contact_show, .audit_for_others = "contact show" },
    { "POST", "/v1/contact",                         ROLE_MEMBER, SMALL,       api_contact_set, .audit_for_others = "contact set" },
    { "POST", "/v1/contact/test",                    ROLE_MEMBER, SMALL,       api_contact_test, .audit_for_others = "contact test" },
    { "GET",  "/v1/webhooks",                        ROLE_ADMIN,  0,           api_webhook_list },
    { "POST", "/v1/webhooks",                        ROLE_ADMIN,  SMALL,       api_webhook_add, .audit = "webhook add" },
    { "POST", "/v1/webhooks/{name}",                 ROLE_ADMIN,  SMALL,       api_webhook_set, .audit = "webhook set" },
    { "POST", "/v1/webhooks/{name}/test",            ROLE_ADMIN,  SMALL,       api_webhook_test, .audit = "webhook test" },
    { "POST", "/v1/webhooks/{name}/remove",          ROLE_ADMIN,  SMALL,       api_webhook_remove, .audit = "webhook rm" },

    { "GET",  "/metrics",                            ROLE_SCRAPER, 0,          api_metrics },
    { "POST", "/v1/metrics/token",                   ROLE_ADMIN,  SMALL,       api_scraper_renew, .audit = "metrics token" },
    { "POST", "/v1/metrics/revoke",                  ROLE_ADMIN,  SMALL,       api_scraper_revoke, .audit = "metrics revoke" },

    { "GET",  "/v1/overview",                        ROLE_MEMBER, 0,           api_overview },
    { "GET",  "/v1/clusters",                        ROLE_MEMBER, 0,           api_cluster_list },
    { "GET",  "/v1/agents",                          ROLE_MEMBER, 0,           api_agent_list },
    { "POST", "/v1/agents",                          ROLE_MEMBER, SMALL,       api_agent_add, .audit = "agent add" },
    { "POST", "/v1/agents/{id}/revoke",              ROLE_MEMBER, SMALL,       api_agent_revoke, .audit = "agent revoke" },
    { "GET",  "/v1/sites",                           ROLE_MEMBER, 0,           api_site_list },
    { "POST", "/v1/agent/site",                      ROLE_AGENT,  LIMIT_CHUNK, api_site_report },

    { "GET",  "/v1/recovery",                        ROLE_MEMBER, 0,           api_recovery_show },
    { "POST", "/v1/recovery/agents/{id}",            ROLE_ADMIN,  SMALL,       api_recovery_override, .audit = "recovery" },
    { "POST", "/v1/agent/replay",                    ROLE_AGENT,  LIMIT_BODY,  api_journal_replay },

    { "PUT",  "/v1/snapshots/{digest}",              ROLE_MEMBER, LIMIT_CHUNK, api_snapshot_put },
    { "PUT",  "/v1/trees/{digest}",                  ROLE_MEMBER, LIMIT_PIECES_BODY, api_tree_put },
    { "POST", "/v1/placements",                      ROLE_MEMBER, LIMIT_BODY,  api_job_try },
    { "POST", "/v1/jobs",                            ROLE_MEMBER, LIMIT_BODY,  api_job_submit, true },
    { "GET",  "/v1/jobs",                            ROLE_MEMBER, 0,           api_job_list },
    { "GET",  "/v1/jobs/{id}",                       ROLE_MEMBER, 0,           api_job_show },
    { "GET",  "/v1/jobs/{id}/spec",                  ROLE_MEMBER, 0,           api_job_spec },
    { "GET",  "/v1/jobs/{id}/signature",             ROLE_MEMBER, 0,           api_job_signature },
    { "GET",  "/v1/jobs/{id}/log",                   ROLE_MEMBER, 0,           api_job_log },
    { "GET",  "/v1/jobs/{id}/log/extent",            ROLE_MEMBER, 0,           api_job_log_extent },
    { "POST", "/v1/jobs/{id}/cancel",                ROLE_MEMBER, SMALL,       api_job_cancel, .audit_for_others = "job cancel" },
    { "POST", "/v1/jobs/{id}/hold",                  ROLE_MEMBER, SMALL,       api_hold, .audit_for_others = "job hold" },
    { "POST", "/v1/jobs/{id}/release",               ROLE_MEMBER, SMALL,       api_release, .audit_for_others = "job release" },
    { "POST", "/v1/jobs/{id}/update",                ROLE_MEMBER, LIMIT_BODY,  api_update },
    { "POST", "/v1/jobs/{id}/purge",                 ROLE_MEMBER, SMALL,       api_job_purge, .audit = "job purge" },
    { "GET",  "/v1/jobs/{id}/why",                   ROLE_MEMBER, 0,           api_job_why },
    { "GET",  "/v1/jobs/{id}/door",                  ROLE_MEMBER, 0,           api_job_shell_access, .audit_for_others = "job shell" },

    { "GET",  "/v1/groups/{id}",                     ROLE_MEMBER, 0,           api_group_show },
    { "GET",  "/v1/groups/{id}/spec",                ROLE_MEMBER, 0,           api_group_spec },
    { "GET",  "/v1/groups/{id}/signature",           ROLE_MEMBER, 0,           api_group_signature },
    { "POST", "/v1/groups/{id}/cancel",              ROLE_MEMBER, SMALL,       api_group_cancel, .audit_for_others = "group cancel" },
    { "POST", "/v1/groups/{id}/hold",                ROLE_MEMBER, SMALL,       api_hold, .audit_for_others = "group hold" },
    { "POST", "/v1/groups/{id}/release",             ROLE_MEMBER, SMALL,       api_release, .audit_for_others = "group release" },
    { "POST", "/v1/groups/{id}/update",              ROLE_MEMBER, LIMIT_BODY,  api_update },
    { "POST", "/v1/groups/{id}/purge",               ROLE_MEMBER, SMALL,       api_group_purge, .audit = "group purge" },

    { "GET",  "/v1/comparison",                      ROLE_MEMBER, 0,           api_comparison },
    { "GET",  "/v1/curves",                          ROLE_MEMBER, 0,           api_curves },

    { "POST", "/v1/jobs/{id}/fetches",               ROLE_MEMBER, LIMIT_CHUNK, api_fetch_add },
    { "POST", "/v1/jobs/zip/plan",                   ROLE_MEMBER, LIMIT_CHUNK, api_zip_plan },
    { "POST", "/v1/jobs/zip",                        ROLE_MEMBER, LIMIT_CHUNK, api_zip },
    { "GET",  "/v1/fetches/{id}",                    ROLE_MEMBER, 0,           api_fetch_show },
    { "GET",  "/v1/fetches/{id}/archive",            ROLE_MEMBER, 0,           api_fetch_read },
    { "GET",  "/v1/fetches/{id}/credentials",        ROLE_MEMBER, 0,           api_fetch_credentials },
    { "GET",  "/v1/fetches/{id}/files",              ROLE_MEMBER, 0,           api_file_list },
    { "GET",  "/v1/fetches/{id}/file",               ROLE_MEMBER, 0,           api_file_read },
    { "GET",  "/v1/fetches/{id}/pieces",             ROLE_MEMBER, 0,           api_fetch_pieces },
    { "POST", "/v1/fetches/{id}/done",               ROLE_MEMBER, SMALL,       api_fetch_drop },
    { "GET",  "/v1/space",                           ROLE_MEMBER, 0,           api_space_show },
    { "POST", "/v1/space/measure",                   ROLE_MEMBER, SMALL,       api_space_measure },
    { "POST", "/v1/space/clean",                     ROLE_MEMBER, LIMIT_CHUNK, api_space_clean },
    { "POST", "/v1/space/drop-uploads",              ROLE_MEMBER, SMALL,       api_uploads_drop },

    { "GET",  "/v1/data",                            ROLE_MEMBER, 0,           api_data_list },
    { "GET",  "/v1/data/references",                 ROLE_MEMBER, 0,           api_data_resolve },
    { "POST", "/v1/data/{name}/plan",                ROLE_MEMBER, 4 * SMALL,   api_data_plan },
    { "POST", "/v1/data/{name}/versions",            ROLE_MEMBER, 4 * SMALL,   api_data_version_add, .audit = "data version" },
    { "POST", "/v1/data/{name}",                     ROLE_MEMBER, 4 * SMALL,   api_data_set, .audit = "data set" },
    { "POST", "/v1/data/{name}/remove",              ROLE_MEMBER, 4 * SMALL,   api_data_remove, .audit = "data rm" },

    { "GET",  "/v1/environments",                    ROLE_MEMBER, 0,           api_environment_list },
    { "POST", "/v1/environments/remove",             ROLE_MEMBER, SMALL,       api_environment_remove },
    { "PUT",  "/v1/agent/environments",              ROLE_AGENT,  LIMIT_BODY,  api_builds_report },

    { "GET",  "/v1/credits",                         ROLE_MEMBER, 0,           api_balance_list },
    { "POST", "/v1/credits/grants",                  ROLE_ADMIN,  SMALL,       api_grant, true, .audit = "credits grant" },
    { "GET",  "/v1/credits/rates",                   ROLE_MEMBER, 0,           api_rate_list },
    { "POST", "/v1/credits/rates",                   ROLE_ADMIN,  SMALL,       api_rate_set, .audit = "credits rate" },
    { "GET",  "/v1/credits/ledger",                  ROLE_MEMBER, 0,           api_ledger },
    { "GET",  "/v1/credits/statements",              ROLE_MEMBER, 0,           api_statement_list },
    { "POST", "/v1/credits/rates/reset",             ROLE_ADMIN,  SMALL,       api_rate_reset, .audit = "credits rate reset" },
    { "POST", "/v1/credits/accept",                  ROLE_ADMIN,  SMALL,       api_accept, .audit = "credits accept" },
    { "GET",  "/v1/credits/days",                    ROLE_MEMBER, 0,           api_credit_days },
    { "GET",  "/v1/credits/budgets",                 ROLE_MEMBER, 0,           api_budget_list },
    { "POST", "/v1/credits/budgets",                 ROLE_ADMIN,  SMALL,       api_budget_set, .audit = "credits budget" },
    { "GET",  "/v1/usage",                           ROLE_MEMBER, 0,           api_usage },
    { "GET",  "/v1/usage/report",                    ROLE_MEMBER, 0,           api_usage_report },
    { "POST", "/v1/agent/balances",                  ROLE_AGENT,  LIMIT_CHUNK, api_balance_report },

    { "POST", "/v1/agent/poll",                      ROLE_AGENT,  SMALL,       api_poll },
    { "POST", "/v1/agent/survey",                    ROLE_AGENT,  LIMIT_BODY,  api_survey },
    { "POST", "/v1/agent/reports",                   ROLE_AGENT,  LIMIT_BODY,  api_reports },
    { "POST", "/v1/agent/imports",                   ROLE_AGENT,  LIMIT_BODY,  api_import },
    { "GET",  "/v1/agent/attempts/{attempt}/spec",        ROLE_AGENT, 0,                api_attempt_spec },
    { "GET",  "/v1/agent/attempts/{attempt}/signature",   ROLE_AGENT, 0,                api_attempt_signature },
    { "GET",  "/v1/agent/attempts/{attempt}/secrets",     ROLE_AGENT, 0,                api_attempt_secrets },
    { "GET",  "/v1/agent/attempts/{attempt}/snapshot",    ROLE_AGENT, 0,                api_attempt_files },
    { "GET",  "/v1/agent/attempts/{attempt}/credentials", ROLE_AGENT, 0,                api_attempt_credentials },
    { "GET",  "/v1/agent/attempts/{attempt}/inputs",      ROLE_AGENT, 0,                api_attempt_inputs },
    { "PUT",  "/v1/agent/attempts/{attempt}/wants",       ROLE_AGENT, LIMIT_CHUNK,      api_attempt_wants },
    { "GET",  "/v1/agent/attempts/{attempt}/pieces",      ROLE_AGENT, 0,                api_attempt_pieces },
    { "POST", "/v1/agent/attempts/{attempt}/versions",    ROLE_AGENT, LIMIT_BODY,       api_attempt_versions },
    { "PUT",  "/v1/agent/attempts/{attempt}/data/wants",  ROLE_AGENT, LIMIT_CHUNK,      api_data_wants },
    { "GET",  "/v1/agent/attempts/{attempt}/data/pieces", ROLE_AGENT, 0,                api_data_pieces },
    { "PUT",  "/v1/agent/attempts/{attempt}/log",         ROLE_AGENT, LIMIT_CHUNK,      api_attempt_log },
    { "POST", "/v1/agent/attempts/{attempt}/log/current", ROLE_AGENT, SMALL,            api_attempt_log_current },
    { "PUT",  "/v1/agent/attempts/{attempt}/metrics",     ROLE_AGENT, LIMIT_CHUNK,      api_attempt_metrics },
    { "PUT",  "/v1/agent/attempts/{attempt}/gpus",        ROLE_AGENT, LIMIT_GPU_RECORD, api_attempt_gpus },
    { "PUT",  "/v1/agent/fetches/{id}/archive",      ROLE_AGENT,  LIMIT_CHUNK, api_fetch_put },
    { "PUT",  "/v1/agent/fetches/{id}/pieces",       ROLE_AGENT,  LIMIT_PIECES_BODY, api_fetch_put_pieces },
    { "PUT",  "/v1/agent/supplies/{id}",             ROLE_AGENT,  LIMIT_PIECES_BODY, api_supply_put },
    { "POST", "/v1/agent/supplies/{id}/failure",     ROLE_AGENT,  LIMIT_CHUNK, api_supply_fail },
    { "POST", "/v1/agent/fetches/{id}",              ROLE_AGENT,  LIMIT_CHUNK, api_fetch_answer },
    { "POST", "/v1/agent/data/listings/{id}",        ROLE_AGENT,  LIMIT_CHUNK, api_data_listed },
    { "PUT",  "/v1/agent/data/copies",               ROLE_AGENT,  LIMIT_BODY,  api_data_inventory },
    { "GET",  "/v1/agent/folders",                   ROLE_AGENT,  0,           api_folder_list },
    { "POST", "/v1/agent/folders",                   ROLE_AGENT,  LIMIT_CHUNK, api_folder_report },
    { "GET",  "/v1/agent/folders/needed",            ROLE_AGENT,  0,           api_folders_needed },
    { 0 },
};
// clang-format on
