#include "placer.h"

#include <pthread.h>

#include "apply.h"
#include "berth/clock.h"
#include "berth/crypto.h"
#include "berth/log.h"
#include "core/placement.h"
#include "store/agents.h"
#include "store/jobs.h"

#define TICK_MS 2000 /* leases and retry delays run out without any news */
#define PAUSE_MS 20  /* lets a burst of news gather into one round */
#define JOBS_PER_TRANSACTION 100

struct placer {
    struct db *db;
    struct news *news;
    struct subscription *subscription;
    pthread_t thread;
};

int placer_place(struct tx *tx, struct lab *lab, int64_t job_id, struct error *err)
{
    struct event event;
    struct job job;

    if (store_job_load(tx, job_id, &job, err) < 0)
        return -1;
    if (!placement_decide(tx->arena, lab, &job, random_hex(tx->arena, TOKEN_LENGTH), &event))
        return 0;
    return job_apply(tx, &job, event, err);
}

/* Places some jobs after the id in CONTEXT, and advances it. Returns 0 when none is left. */
static int place_some(struct tx *tx, void *context, struct error *err)
{
    int64_t *last = context, id;
    int more = store_job_next_unstarted(tx, *last, &id, err);
    struct lab lab;

    if (more <= 0)
        return more;
    if (db_lock(tx, err) < 0 || store_lab_load(tx, &lab, err) < 0)
        return -1;
    for (int count = 0; count < JOBS_PER_TRANSACTION; count++) {
        more = store_job_next_unstarted(tx, *last, &id, err);
        if (more <= 0)
            return more;
        if (placer_place(tx, &lab, id, err) < 0)
            return -1;
        *last = id;
    }
    return 1;
}

static int place_all(struct db *db, struct error *err)
{
    struct arena arena = { 0 };
    int64_t last = 0;
    int more;

    do {
        more = db_transaction(db, &arena, place_some, &last, err);
        arena_free(&arena);
    } while (more > 0);
    return more;
}

static void *run(void *object)
{
    struct placer *placer = object;
    struct error last = { 0 }, err;

    while (news_await(placer->subscription, -1, TICK_MS) != AWAITED_CLOSE) {
        log_change("placement", &last, place_all(placer->db, &err) < 0 ? &err : NULL);
        clock_sleep(PAUSE_MS);
    }
    return NULL;
}

static void stop(void *object)
{
    struct placer *placer = object;

    news_close(placer->news);
    pthread_join(placer->thread, NULL);
}

void placer_start(struct arena *arena, struct db *db, struct news *news)
{
    struct placer *placer = arena_alloc(arena, sizeof *placer);

    placer->db = db;
    placer->news = news;
    placer->subscription = news_subscribe(news, arena, TOPIC_PLACEMENT);
    pthread_create(&placer->thread, NULL, run, placer);
    arena_defer(arena, stop, placer);
}
