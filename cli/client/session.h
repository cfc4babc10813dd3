/* The user's login, and calls to their server. */
#ifndef CLI_CLIENT_SESSION_H
#define CLI_CLIENT_SESSION_H

#include "berth/net/client.h"
#include "berth/os/user_folder.h"

#define STILL_TRYING "still trying, and the job is not affected"

struct session {
    struct arena *arena;
    struct credentials credentials;
    struct client *client;
    bool has_answered;
    int64_t deadline; /* by clock_steady(): when session_persist() gives up; 0 for never */
};

int login_path(struct arena *arena, const char **path, struct error *err);

int session_open(struct arena *arena, struct session *session, struct error *err);

/* Opens a session for a single call. */
int call_server(struct arena *arena, struct call *call, struct error *err);

int session_call(struct session *session, struct call *call, struct error *err);

/* A call for following a job. Once the server has answered in this session, the call is repeated
 * through any outage, until the session's deadline. */
int session_persist(struct session *session, struct arena *arena, struct call *call,
                    struct error *err);

/* Reads a list that the server pages by id, as one JSON array of up to LIMIT items. It starts after
 * the item with the id BEFORE, or at the first item if BEFORE is 0. PATH ends in '?' or '&'. */
int session_read_pages(struct session *session, const char *path, int64_t before, int64_t limit,
                       json_t **items, struct error *err);

/* Adds "KEY=VALUE&" unless VALUE is NULL. */
void query_add(struct buf *path, const char *key, const char *value);

#endif
