/* A request as its handler sees it: no socket, no SQL, and nothing to free. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "berth/base/dates.h"
#include "db/pubsub.h"
#include "http/throttle.h"

struct reply {
    int status;
    const char *content_type;
    struct bytes body;
    int file; /* unless it is 0, the body is this file, which has FILE_SIZE bytes */
    int64_t file_size;
    const char *session; /* the session cookie to set; "" makes the browser forget its cookie */
    int retry_after_s;
    bool is_repeat; /* this repeats the first answer to the same Idempotency-Key */
};

struct request;
typedef int handler_fn(struct request *req, struct error *err);

/* What all requests share. */
struct service {
    const struct route *routes; /* the last row is zeros */
    handler_fn *before_handler; /* runs after authentication, and can refuse the request */
    struct db *db;
    struct pubsub *pubsub;
    const char *authority; /* in PEM; NULL if clients trust the system's authorities */
    struct throttle *throttle;
    int64_t quota;                     /* bytes of archives for each member */
    int64_t keep_files_s, keep_logs_s; /* 0 for ever */
};

struct request {
    const struct service *service;
    const struct route *route;
    const char *parameter;                         /* the {part} of the route's path */
    struct texts query;                            /* KEY=VALUE, decoded */
    const char *token, *idempotency_key, *secrets; /* from headers */
    const char *signature;                         /* from a header too */
    const char *session;                           /* from a cookie, if there is no token */
    bool same_origin; /* the browser says that the dashboard sent this */
    bool has_uploads; /* the body brings other requests; see berth/net/uploads.h */
    struct bytes body;
    int socket;
    const char *address; /* the client's */
    struct throttle_bucket *bucket;
    int64_t started; /* by clock_steady() */

    /* A handler runs in a transaction, which commits unless it fails. */
    struct arena *arena;
    struct tx *tx;
    struct caller caller;

    /* Whether the caller counts as the owner of the job, group or fetch in the path. guard_route()
     * of api/visibility.h sets this. */
    bool reads_as_owner;

    int64_t on_behalf_of; /* the member for whom an admin acts, or 0 */
    struct reply reply;

    /* For long polls. */
    struct arena *lasting;             /* outlives the handler's passes */
    struct subscription *subscription; /* if the query has `wait` */
    bool is_long_poll; /* the query has `wait`, and the handler called request_watch() */
    int64_t deadline;
    handler_fn *on_hangup; /* run if the client hangs up during the wait */
};

/* The route's parameter as a row's id. */
int request_id(const struct request *req, int64_t *id, struct error *err);

/* Leaves OUT alone if the query has no such key. */
int request_query(const struct request *req, const char *key, parse_fn *parse, void *out,
                  struct error *err);

/* The caller's time zone, as the database names it: the query's `zone`; or if the database does not
 * know that one, the query's `utc_offset`; or without either, UTC. */
int request_zone(const struct request *req, const char **zone, struct error *err);

/* As request_query(), for a date, a time or an age in the caller's time zone. Read every time in a
 * query with this, since the server's own zone means nothing to the caller. */
int request_time(const struct request *req, const char *key, enum range_end end, int64_t *time_ms,
                 struct error *err);

/* Parsers for request_query(), into an int64_t. */
parse_fn parse_natural;   /* an id or an offset */
parse_fn parse_page_size; /* 1 to LIMIT_PAGE */

int request_body(const struct request *req, const struct schema *schema, void *record,
                 struct error *err);

/* If the query has `wait`, subscribes to the revocation of the caller's tokens. Call it before
 * authenticating, or a revocation between the two steps would be missed. */
int request_prepare_wait(struct request *req, struct error *err);

/* A long poll. The handler calls request_watch() before it reads anything. If it then has nothing
 * to say and request_can_wait(), it returns without a reply. It is run again when TOPIC is
 * published, or when the query's `wait` has passed. While it waits, the request has no database
 * connection. */
void request_watch(struct request *req, const char *topic);
bool request_can_wait(const struct request *req);

/* Refuses a login that its member has not confirmed, and says how they can. */
int require_confirmed(const struct request *req, struct error *err);

/* The caller must be the member OWNER_ID, or else an admin, whose request is then audited. REFUSAL
 * is the error for anyone else. */
int require_owner(struct request *req, int64_t owner_id, const char *refusal, struct error *err);

/* Call this for any change that a browser asks for, since a browser sends its cookie even if
 * another website's page makes the request. */
int require_same_origin(const struct request *req, struct error *err);

json_t *error_to_json(struct arena *arena, const struct error *err);

/* These set the reply and return 0, so that a handler can end with `return reply_...()`. */
int reply_json(struct request *req, int status, const json_t *json);
int reply_record(struct request *req, int status, const struct schema *schema, const void *record);
int reply_list(struct request *req, const struct schema *schema, const void *list);
int reply_bytes(struct request *req, const char *content_type, struct bytes body);
int reply_nothing(struct request *req);
int reply_error(struct request *req, const struct error *err);

/* For a reply that may be too large for memory. The first opens a temporary file for about SIZE
 * bytes, unless the caller has too much on the way already. The second replies with what has been
 * written to that file. */
int reply_file_open(struct request *req, int64_t size, struct error *err);
int reply_file(struct request *req, const char *content_type, int fd, struct error *err);

#endif
