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
    struct news *news;
    const char *topic;
    char second_topic[TOPIC_SIZE]; /* here, since it must last until the subscription has ended */
    int bell;                      /* an eventfd */
    struct subscription *next;
};

struct news {
    struct db *db;
    int closed; /* an eventfd that is never read, so that it wakes everyone */
    pthread_mutex_t mutex;
    struct subscription *subscriptions;
    struct error last_trouble;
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

int news_publish(struct tx *tx, const char *topic, struct error *err)
{
    return db_queue(tx, QUERY("SELECT pg_notify('berth', $1)", TEXT(topic)), err);
}

int news_has_listeners(struct tx *tx, struct error *err)
{
    return db_exec(tx,
                   QUERY("SELECT FROM pg_stat_activity WHERE datname = current_database()"
                         " AND query = '" LISTEN "' LIMIT 1"),
                   err);
}

/* A NULL topic is for everyone. */
static void ring(struct news *news, const char *topic)
{
    pthread_mutex_lock(&news->mutex);
    for (struct subscription *each = news->subscriptions; each; each = each->next)
        if (!topic || text_equal(each->topic, topic) || text_equal(each->second_topic, topic))
            eventfd_write(each->bell, 1);
    pthread_mutex_unlock(&news->mutex);
}

/* Returns when the connection breaks or cannot listen, or the news is closed. */
static void relay(struct news *news, PGconn *pg)
{
    struct pollfd fds[] = { { PQsocket(pg), POLLIN, 0 }, { news->closed, POLLIN, 0 } };

    PGresult *answer = PQexec(pg, LISTEN);
    bool listens = PQresultStatus(answer) == PGRES_COMMAND_OK;
    struct error err;

    PQclear(answer);
    error_set(&err, ERROR_UNAVAILABLE, "PostgreSQL refuses LISTEN, so it is polled: %s",
              PQerrorMessage(pg));
    log_change("listening", &news->last_trouble, listens ? NULL : &err);
    ring(news, NULL); /* for what happened while nobody listened */
    while (listens && !fds[1].revents && PQconsumeInput(pg)) {
        for (PGnotify *notice; (notice = PQnotifies(pg)); PQfreemem(notice))
            ring(news, notice->extra);
        poll(fds, COUNT(fds), -1);
    }
}

static void *listen_until_closed(void *object)
{
    struct news *news = object;
    struct error ignored; /* requests report a database that is down */

    do {
        PGconn *pg = db_connect(news->db, &ignored);

        if (pg)
            relay(news, pg);
        PQfinish(pg);
    } while (poll(&(struct pollfd){ news->closed, POLLIN, 0 }, 1, RECONNECT_MS) <= 0);
    return NULL;
}

void news_close(struct news *news)
{
    eventfd_write(news->closed, 1);
}

bool news_is_closed(const struct news *news)
{
    return poll(&(struct pollfd){ news->closed, POLLIN, 0 }, 1, 0) > 0;
}

struct reader {
    struct news *news;
    pthread_t thread;
};

static void stop_reader(void *object)
{
    struct reader *reader = object;

    news_close(reader->news);
    pthread_join(reader->thread, NULL);
}

void news_start_thread(struct news *news, struct arena *arena, void *(*run)(void *), void *object)
{
    struct reader *reader = arena_alloc(arena, sizeof *reader);

    reader->news = news;
    if (pthread_create(&reader->thread, NULL, run, object) != 0) {
        log_event(LOG_ERROR, NO_FIELDS, "cannot start a thread; is this account at its limit?");
        _exit(EXIT_FAILURE);
    }
    arena_defer(arena, stop_reader, reader);
}

static void release(void *object)
{
    close(((struct news *)object)->closed);
}

struct news *news_start(struct arena *arena, struct db *db)
{
    struct news *news = arena_alloc(arena, sizeof *news);

    news->db = db;
    news->closed = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_init(&news->mutex, NULL);
    arena_defer(arena, release, news);
    news_start_thread(news, arena, listen_until_closed, news);
    return news;
}

static void unsubscribe(void *object)
{
    struct subscription *subscription = object;
    struct subscription **link = &subscription->news->subscriptions;

    pthread_mutex_lock(&subscription->news->mutex);
    while (*link != subscription)
        link = &(*link)->next;
    *link = subscription->next;
    pthread_mutex_unlock(&subscription->news->mutex);
    close(subscription->bell);
}

struct subscription *news_subscribe(struct news *news, struct arena *arena, const char *topic)
{
    struct subscription *subscription = arena_alloc(arena, sizeof *subscription);

    subscription->news = news;
    subscription->topic = text_copy(arena, topic);
    subscription->bell = eventfd(0, EFD_CLOEXEC); /* without one, a wait just times out */
    pthread_mutex_lock(&news->mutex);
    subscription->next = news->subscriptions;
    news->subscriptions = subscription;
    pthread_mutex_unlock(&news->mutex);
    arena_defer(arena, unsubscribe, subscription);
    return subscription;
}

void news_subscribe_also(struct subscription *subscription, const char *topic)
{
    pthread_mutex_lock(&subscription->news->mutex);
    snprintf(subscription->second_topic, sizeof subscription->second_topic, "%s", topic);
    pthread_mutex_unlock(&subscription->news->mutex);
}

enum awaited news_await(struct subscription *subscription, int socket, int64_t timeout_ms)
{
    struct pollfd fds[] = {
        { subscription->news->closed, POLLIN, 0 },
        { socket, POLLRDHUP, 0 },
        { subscription->bell, POLLIN, 0 },
    };
    eventfd_t rings;

    if (poll(fds, COUNT(fds), (int)MAX(0, timeout_ms)) <= 0)
        return AWAITED_TIMEOUT;
    if (fds[0].revents)
        return AWAITED_CLOSE;
    if (fds[1].revents)
        return AWAITED_HANGUP;
    eventfd_read(subscription->bell, &rings);
    return AWAITED_NEWS;
}
