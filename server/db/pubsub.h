/* Publish and subscribe, over PostgreSQL's NOTIFY. It wakes waiting threads, in this server and in
 * others on the same database, when a commit may concern them. A message is only the name of a
 * topic, and only a hint: the thread that it wakes reads the database again. */
#ifndef SERVER_DB_PUBSUB_H
#define SERVER_DB_PUBSUB_H

#include "db/pool.h"

#define TOPIC_PLACEMENT "placement"

const char *topic_of_job(struct arena *arena, int64_t job_id);
const char *topic_of_group(struct arena *arena, int64_t group_id);
const char *topic_of_agent(struct arena *arena, int64_t agent_id);
const char *topic_of_user(struct arena *arena, int64_t user_id); /* triggers publish revocations */

/* The message is sent when the transaction commits. */
int pubsub_publish(struct tx *tx, const char *topic, struct error *err);

/* Whether any server is running on this database. */
int pubsub_has_listeners(struct tx *tx, struct error *err);

/* Starts the thread that runs LISTEN. Freeing the arena stops the thread. */
struct pubsub *pubsub_start(struct arena *arena, struct db *db);

/* Starts a thread that must return once PUBSUB is closed. Freeing the arena closes PUBSUB and joins
 * the thread. The server needs all such threads, so it exits if one cannot be started. */
void pubsub_start_thread(struct pubsub *pubsub, struct arena *arena, void *(*run)(void *),
                         void *object);

/* Ends every wait, now and from now on. */
void pubsub_close(struct pubsub *pubsub);
bool pubsub_is_closed(const struct pubsub *pubsub);

/* Subscribe before reading the database, or a change between the two is missed. Freeing the arena
 * ends the subscription. */
struct subscription *pubsub_subscribe(struct pubsub *pubsub, struct arena *arena,
                                      const char *topic);

/* Adds a second topic. */
void pubsub_subscribe_also(struct subscription *subscription, const char *topic);

enum awaited {
    AWAITED_MESSAGE,
    AWAITED_TIMEOUT,
    AWAITED_HANGUP, /* the peer of SOCKET has left */
    AWAITED_CLOSE,
};

/* SOCKET may be -1. */
enum awaited pubsub_await(struct subscription *subscription, int socket, int64_t timeout_ms);

#endif
