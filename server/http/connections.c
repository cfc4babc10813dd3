#include "http/connections.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "berth/base/clock.h"

#define SWEEP_EVERY_MS 1000

struct http_connection {
    struct arena arena; /* owns this struct */
    struct connections *connections;
    int socket;
    struct throttle_bucket *bucket; /* NULL once the connection is closed */
    int64_t deadline;
    TAILQ_ENTRY(http_connection) link;
};

struct connections {
    int64_t most;
    pthread_t sweeper;
    int stopped; /* an eventfd */

    pthread_mutex_t mutex; /* guards all below, and each bucket's count of connections */
    TAILQ_HEAD(, http_connection) open;
    int64_t count, anonymous;
};

static void change_counts(const struct http_connection *connection, int64_t change)
{
    connection->bucket->connections += change;
    connection->connections->count += change;
    connection->connections->anonymous +=
        connection->bucket->caller_class == CALLER_ANONYMOUS ? change : 0;
}

static void close_connection(struct http_connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    TAILQ_REMOVE(&connection->connections->open, connection, link);
    change_counts(connection, -1);
    connection->bucket = NULL;
}

static bool should_close_before(const struct http_connection *a, const struct http_connection *b)
{
    int64_t more = a->bucket->connections - b->bucket->connections;

    return more ? more > 0 : a->deadline < b->deadline;
}

/* Closes one connection of the bucket that has the most. Anonymous callers can spread over many
 * addresses, and so many buckets. So once they have more than an eighth of all connections, one of
 * theirs is always chosen. */
static void make_room(struct connections *connections)
{
    bool only_anonymous = connections->anonymous > connections->most / 8;
    struct http_connection *connection, *chosen = NULL;

    TAILQ_FOREACH(connection, &connections->open, link)
    if ((!only_anonymous || connection->bucket->caller_class == CALLER_ANONYMOUS)
        && (!chosen || should_close_before(connection, chosen)))
        chosen = connection;
    if (chosen)
        close_connection(chosen);
}

struct http_connection *connection_add(struct connections *connections, int socket,
                                       struct throttle_bucket *bucket, int64_t deadline)
{
    struct arena arena = { 0 };
    struct http_connection *connection = arena_alloc(&arena, sizeof *connection);

    *connection = (struct http_connection){ arena, connections, socket, bucket, deadline };
    pthread_mutex_lock(&connections->mutex);
    if (connections->count >= connections->most)
        make_room(connections);
    TAILQ_INSERT_TAIL(&connections->open, connection, link);
    change_counts(connection, 1);
    pthread_mutex_unlock(&connections->mutex);
    return connection;
}

void connection_remove(struct http_connection *connection)
{
    struct arena arena = connection->arena;

    pthread_mutex_lock(&connection->connections->mutex);
    if (connection->bucket)
        close_connection(connection);
    pthread_mutex_unlock(&connection->connections->mutex);
    arena_free(&arena);
}

void connection_update(struct http_connection *connection, struct throttle_bucket *bucket,
                       int64_t deadline)
{
    pthread_mutex_lock(&connection->connections->mutex);
    if (connection->bucket) {
        change_counts(connection, -1);
        connection->bucket = bucket;
        connection->deadline = deadline;
        change_counts(connection, 1);
    }
    pthread_mutex_unlock(&connection->connections->mutex);
}

static void *sweep(void *object)
{
    struct connections *connections = object;

    while (poll(&(struct pollfd){ connections->stopped, POLLIN, 0 }, 1, SWEEP_EVERY_MS) <= 0) {
        int64_t now = clock_steady();

        pthread_mutex_lock(&connections->mutex);
        for (struct http_connection *connection = TAILQ_FIRST(&connections->open), *next;
             connection; connection = next) {
            next = TAILQ_NEXT(connection, link);
            if (now > connection->deadline)
                close_connection(connection);
        }
        pthread_mutex_unlock(&connections->mutex);
    }
    return NULL;
}

static void stop(void *object)
{
    struct connections *connections = object;

    eventfd_write(connections->stopped, 1);
    pthread_join(connections->sweeper, NULL);
    close(connections->stopped);
}

int connections_start(struct arena *arena, int64_t most, struct connections **started,
                      struct error *err)
{
    struct connections *connections = *started = arena_alloc(arena, sizeof *connections);

    connections->most = most;
    TAILQ_INIT(&connections->open);
    pthread_mutex_init(&connections->mutex, NULL);
    connections->stopped = eventfd(0, EFD_CLOEXEC);
    if (connections->stopped < 0)
        return fail_errno(err, "cannot make an eventfd");
    if (pthread_create(&connections->sweeper, NULL, sweep, connections) != 0) {
        close(connections->stopped);
        return fail(err, ERROR_INTERNAL, "cannot start a thread; is this account at its limit?");
    }
    arena_defer(arena, stop, connections);
    return 0;
}
