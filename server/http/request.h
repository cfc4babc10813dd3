/* A request as its handler sees it: no socket, no SQL, and nothing to free. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "db/pubsub.h"
#include "http/throttle.h"

struct reply {
    int status;
    const char *content_type;
    struct bytes body;
    const char *session; /* for the browser to keep; "" to forget the one that it has */
    int retry_after_s;
    bool is_repeat; /* of the answer that its Idempotency-Key had before */
};

struct request;
typedef int handler_fn(struct request *req, struct error *err);

/* What all requests share. */
struct service {
    const struct route *routes; /* the last row is zeros */
    handler_fn *before_handler; /* runs after authentication, and can refuse the request */
    struct db *db;
    struct news *news;
    const char *authority; /* in PEM; NULL if clients use the system's */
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
    bool same_origin;                              /* a browser says that our own page sent it */
    struct bytes body;
    int socket;
    const char *address; /* the client's */
    struct throttle_bucket *bucket;
    int64_t started; /* by clock_steady() */

    /* A handler runs in a transaction, which commits unless it fails. */
    struct arena *arena;
    struct tx *tx;
    struct caller caller;
    bool reads_as_owner;  /* of the job, group or fetch in the path; see api/visibility.h */
    int64_t on_behalf_of; /* the member for whom an admin acts, or 0 */
    struct reply reply;

    /* For long polls. */
    struct arena *lasting;             /* outlives the handler's passes */
    struct subscription *subscription; /* if the query has `wait` */
    bool is_long_poll;                 /* and the handler has a topic */
    int64_t deadline;
    handler_fn *on_hangup; /* run if the client leaves while it waits */
};

/* The route's parameter as a row's id. */
int request_id(const struct request *req, int64_t *id, struct error *err);

/* Leaves OUT alone if the query has no such key. */
int request_query(const struct request *req, const char *key, parse_fn *parse, void *out,
                  struct error *err);

/* Parsers for request_query(), into an int64_t. */
parse_fn parse_natural;   /* an id or an offset */
parse_fn parse_page_size; /* 1 to LIMIT_PAGE */

int request_body(const struct request *req, const struct schema *schema, void *record,
                 struct error *err);

/* For a request that may wait: listens for the revocation of its caller. It comes before they are
 * authenticated, or that news could slip in between. */
int request_prepare_wait(struct request *req, struct error *err);

/* A long poll. The handler calls request_watch() before it reads anything. If it then has nothing
 * to say and request_can_wait(), it returns without a reply, and is run again on news of TOPIC or
 * when the query's `wait` has passed. While it waits it holds no database connection. */
void request_watch(struct request *req, const char *topic);
bool request_can_wait(const struct request *req);

/* Refuses a login that its member has not confirmed, and says how they can. */
int require_confirmed(const struct request *req, struct error *err);

/* The caller must be that user, or an admin, which is audited. REFUSAL says so if not. */
int require_owner(struct request *req, int64_t owner_id, const char *refusal, struct error *err);

/* For what a browser changes: it sends its cookie whichever page asks it to. */
int require_same_origin(const struct request *req, struct error *err);

json_t *error_to_json(struct arena *arena, const struct error *err);

/* These return 0, to end a handler with. */
int reply_json(struct request *req, int status, const json_t *json);
int reply_record(struct request *req, int status, const struct schema *schema, const void *record);
int reply_list(struct request *req, const struct schema *schema, const void *list);
int reply_bytes(struct request *req, const char *content_type, struct bytes body);
int reply_nothing(struct request *req);
int reply_error(struct request *req, const struct error *err);

#endif
