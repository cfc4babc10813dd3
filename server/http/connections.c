#include "http/connections.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "berth/base/clock.h"

#define SWEEP_EVERY_MS 1000

struct peer {
    struct arena arena; /* which it lives in */
    struct connections *connections;
    int socket;
    struct share *share; /* NULL once it is closed */
    int64_t deadline;
    TAILQ_ENTRY(peer) link;
};

struct connections {
    int64_t most;
    pthread_t sweeper;
    int stopped; /* an eventfd */

    pthread_mutex_t mutex; /* for all below, and for each share's connections */
    TAILQ_HEAD(, peer) open;
    int64_t count, strangers;
};

static void tally(const struct peer *peer, int64_t change)
{
    peer->share->connections += change;
    peer->connections->count += change;
    peer->connections->strangers += peer->share->crowd == CROWD_STRANGERS ? change : 0;
}

static void close_peer(struct peer *peer)
{
    shutdown(peer->socket, SHUT_RDWR);
    TAILQ_REMOVE(&peer->connections->open, peer, link);
    tally(peer, -1);
    peer->share = NULL;
}

static bool goes_before(const struct peer *a, const struct peer *b)
{
    int64_t more = a->share->connections - b->share->connections;

    return more ? more > 0 : a->deadline < b->deadline;
}

/* Strangers may come from many addresses, so once they have an eighth it is always one of them. */
static void make_room(struct connections *connections)
{
    bool only_strangers = connections->strangers > connections->most / 8;
    struct peer *peer, *chosen = NULL;

    TAILQ_FOREACH(peer, &connections->open, link)
    if ((!only_strangers || peer->share->crowd == CROWD_STRANGERS)
        && (!chosen || goes_before(peer, chosen)))
        chosen = peer;
    if (chosen)
        close_peer(chosen);
}

struct peer *peer_add(struct connections *connections, int socket, struct share *share,
                      int64_t deadline)
{
    struct arena arena = { 0 };
    struct peer *peer = arena_alloc(&arena, sizeof *peer);

    *peer = (struct peer){ arena, connections, socket, share, deadline };
    pthread_mutex_lock(&connections->mutex);
    if (connections->count >= connections->most)
        make_room(connections);
    TAILQ_INSERT_TAIL(&connections->open, peer, link);
    tally(peer, 1);
    pthread_mutex_unlock(&connections->mutex);
    return peer;
}

void peer_remove(struct peer *peer)
{
    struct arena arena = peer->arena;

    pthread_mutex_lock(&peer->connections->mutex);
    if (peer->share)
        close_peer(peer);
    pthread_mutex_unlock(&peer->connections->mutex);
    arena_free(&arena);
}

void peer_update(struct peer *peer, struct share *share, int64_t deadline)
{
    pthread_mutex_lock(&peer->connections->mutex);
    if (peer->share) {
        tally(peer, -1);
        peer->share = share;
        peer->deadline = deadline;
        tally(peer, 1);
    }
    pthread_mutex_unlock(&peer->connections->mutex);
}

static void *sweep(void *object)
{
    struct connections *connections = object;

    while (poll(&(struct pollfd){ connections->stopped, POLLIN, 0 }, 1, SWEEP_EVERY_MS) <= 0) {
        int64_t now = clock_steady();

        pthread_mutex_lock(&connections->mutex);
        for (struct peer *peer = TAILQ_FIRST(&connections->open), *next; peer; peer = next) {
            next = TAILQ_NEXT(peer, link);
            if (now > peer->deadline)
                close_peer(peer);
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
