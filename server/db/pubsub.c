#include "db/pubsub.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "berth/os/log.h"

#define LISTEN "LISTEN berth"
#define RECONNECT_MS 500
#define TOPIC_SIZE 32 /* a word and an id */

struct subscription {
    struct pubsub *pubsub;
    const char *topic;
    char second_topic[TOPIC_SIZE]; /* a copy, as it must outlive its caller's arena */
    int wakeup;                    /* an eventfd */
    struct subscription *next;
};

struct pubsub {
    struct db *db;
    int closed; /* an eventfd that is never read, so that it wakes everyone */
    pthread_mutex_t mutex;
    struct subscription *subscriptions;
    struct error last_error;
};

const char *topic_of_job(struct arena *arena, int64_t job_id)
{
    return text_format(arena, "job/%" PRId64, job_id);
}

const char *topic_of_group(struct arena *arena, int64_t group_id)
{
    return text_format(arena, "group/%" PRId64, group_id);
}

const char *topic_of_agent(struct arena *arena, int64_t agent_id)
{
    return text_format(arena, "agent/%" PRId64, agent_id);
}

const char *topic_of_user(struct arena *arena, int64_t user_id)
{
    return text_format(arena, "user/%" PRId64, user_id);
}

int pubsub_publish(struct tx *tx, const char *topic, struct error *err)
{
    return db_queue(tx, QUERY("SELECT pg_notify('berth', $1)", TEXT(topic)), err);
}

int pubsub_has_listeners(struct tx *tx, struct error *err)
{
    return db_exec(tx,
                   QUERY("SELECT FROM pg_stat_activity WHERE datname = current_database()"
                         " AND query = '" LISTEN "' LIMIT 1"),
                   err);
}

/* Wakes the topic's subscribers, or for NULL all subscribers. */
static void wake(struct pubsub *pubsub, const char *topic)
{
    pthread_mutex_lock(&pubsub->mutex);
    for (struct subscription *each = pubsub->subscriptions; each; each = each->next)
        if (!topic || text_equal(each->topic, topic) || text_equal(each->second_topic, topic))
            eventfd_write(each->wakeup, 1);
    pthread_mutex_unlock(&pubsub->mutex);
}

/* Passes NOTIFY messages on to subscribers. Returns when the connection breaks or cannot listen, or
 * when PUBSUB is closed. */
static void relay(struct pubsub *pubsub, PGconn *pg)
{
    struct pollfd fds[] = { { PQsocket(pg), POLLIN, 0 }, { pubsub->closed, POLLIN, 0 } };

    PGresult *answer = PQexec(pg, LISTEN);
    bool listens = PQresultStatus(answer) == PGRES_COMMAND_OK;
    struct error err;

    PQclear(answer);
    error_set(&err, ERROR_UNAVAILABLE, "PostgreSQL refuses LISTEN, so it is polled: %s",
              PQerrorMessage(pg));
    log_change("listening", &pubsub->last_error, listens ? NULL : &err);
    wake(pubsub, NULL); /* for what happened while nobody listened */
    while (listens && !fds[1].revents && PQconsumeInput(pg)) {
        for (PGnotify *message; (message = PQnotifies(pg)); PQfreemem(message))
            wake(pubsub, message->extra);
        poll(fds, COUNT(fds), -1);
    }
}

static void *listen_until_closed(void *object)
{
    struct pubsub *pubsub = object;
    struct error ignored; /* requests report a database that is down */

    do {
        PGconn *pg = db_connect(pubsub->db, &ignored);

        if (pg)
            relay(pubsub, pg);
        PQfinish(pg);
    } while (poll(&(struct pollfd){ pubsub->closed, POLLIN, 0 }, 1, RECONNECT_MS) <= 0);
    return NULL;
}

void pubsub_close(struct pubsub *pubsub)
{
    eventfd_write(pubsub->closed, 1);
}

bool pubsub_is_closed(const struct pubsub *pubsub)
{
    return poll(&(struct pollfd){ pubsub->closed, POLLIN, 0 }, 1, 0) > 0;
}

struct started_thread {
    struct pubsub *pubsub;
    pthread_t thread;
};

static void stop_thread(void *object)
{
    struct started_thread *started = object;

    pubsub_close(started->pubsub);
    pthread_join(started->thread, NULL);
}

void pubsub_start_thread(struct pubsub *pubsub, struct arena *arena, void *(*run)(void *),
                         void *object)
{
    struct started_thread *started = arena_alloc(arena, sizeof *started);

    started->pubsub = pubsub;
    if (pthread_create(&started->thread, NULL, run, object) != 0) {
        log_event(LOG_ERROR, NO_FIELDS, "cannot start a thread; is this account at its limit?");
        _exit(EXIT_FAILURE);
    }
    arena_defer(arena, stop_thread, started);
}

static void release(void *object)
{
    close(((struct pubsub *)object)->closed);
}

struct pubsub *pubsub_start(struct arena *arena, struct db *db)
{
    struct pubsub *pubsub = arena_alloc(arena, sizeof *pubsub);

    pubsub->db = db;
    pubsub->closed = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_init(&pubsub->mutex, NULL);
    arena_defer(arena, release, pubsub);
    pubsub_start_thread(pubsub, arena, listen_until_closed, pubsub);
    return pubsub;
}

static void unsubscribe(void *object)
{
    struct subscription *subscription = object;
    struct subscription **link = &subscription->pubsub->subscriptions;

    pthread_mutex_lock(&subscription->pubsub->mutex);
    while (*link != subscription)
        link = &(*link)->next;
    *link = subscription->next;
    pthread_mutex_unlock(&subscription->pubsub->mutex);
    close(subscription->wakeup);
}

struct subscription *pubsub_subscribe(struct pubsub *pubsub, struct arena *arena, const char *topic)
{
    struct subscription *subscription = arena_alloc(arena, sizeof *subscription);

    subscription->pubsub = pubsub;
    subscription->topic = text_copy(arena, topic);
    subscription->wakeup = eventfd(0, EFD_CLOEXEC); /* if this fails, a wait just times out */
    pthread_mutex_lock(&pubsub->mutex);
    subscription->next = pubsub->subscriptions;
    pubsub->subscriptions = subscription;
    pthread_mutex_unlock(&pubsub->mutex);
    arena_defer(arena, unsubscribe, subscription);
    return subscription;
}

void pubsub_subscribe_also(struct subscription *subscription, const char *topic)
{
    pthread_mutex_lock(&subscription->pubsub->mutex);
    snprintf(subscription->second_topic, sizeof subscription->second_topic, "%s", topic);
    pthread_mutex_unlock(&subscription->pubsub->mutex);
}

enum awaited pubsub_await(struct subscription *subscription, int socket, int64_t timeout_ms)
{
    struct pollfd fds[] = {
        { subscription->pubsub->closed, POLLIN, 0 },
        { socket, POLLRDHUP, 0 },
        { subscription->wakeup, POLLIN, 0 },
    };
    eventfd_t wakeups;

    if (poll(fds, COUNT(fds), (int)MAX(0, timeout_ms)) <= 0)
        return AWAITED_TIMEOUT;
    if (fds[0].revents)
        return AWAITED_CLOSE;
    if (fds[1].revents)
        return AWAITED_HANGUP;
    eventfd_read(subscription->wakeup, &wakeups);
    return AWAITED_MESSAGE;
}
