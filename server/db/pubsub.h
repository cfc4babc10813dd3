/* Tells waiting threads, in this server and in others on the same database, that a commit may
 * concern them. News is only a hint: who hears it reads the database again. */
#ifndef SERVER_DB_PUBSUB_H
#define SERVER_DB_PUBSUB_H

#include "db/pool.h"

#define TOPIC_PLACEMENT "placement"

const char *topic_of_job(struct arena *arena, int64_t job_id);
const char *topic_of_group(struct arena *arena, int64_t group_id);
const char *topic_of_agent(struct arena *arena, int64_t agent_id);
const char *topic_of_user(struct arena *arena, int64_t user_id); /* triggers tell of revocations */

/* Goes out when the transaction commits. */
int pubsub_publish(struct tx *tx, const char *topic, struct error *err);

/* Whether any server is running on this database. */
int pubsub_has_listeners(struct tx *tx, struct error *err);

/* Starts the thread that listens. The arena stops it. */
struct pubsub *pubsub_start(struct arena *arena, struct db *db);

/* For a thread that runs until the news is closed, which the arena does before it joins it. A
 * server is of no use without one of these, so it exits if there is no room for it. */
void pubsub_start_thread(struct pubsub *pubsub, struct arena *arena, void *(*run)(void *),
                         void *object);

/* Ends every wait, now and from now on. */
void pubsub_close(struct pubsub *pubsub);
bool pubsub_is_closed(const struct pubsub *pubsub);

/* Subscribe before reading, or news can slip in between. The arena ends the subscription. */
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
