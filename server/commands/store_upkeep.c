#include "commands/store_upkeep.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "store/blob_move.h"
#include "store/object_mark.h"
#include "store/object_sweep.h"
#include "store/objects.h"

#define EVERY_MS 2000
#define ANSWER_MS 5000 /* for another server, which may be frozen, to raise the mark */
#define LOOK_MS 50

struct step {
    int (*run)(struct tx *tx, struct error *err);
};

static int run_step(struct tx *tx, void *step, struct error *err)
{
    return ((struct step *)step)->run(tx, err);
}

static int transact(struct db *db, int (*run)(struct tx *, struct error *), struct error *err)
{
    struct arena arena = { 0 };
    int result = db_transaction(db, &arena, run_step, &(struct step){ run }, err);

    arena_free(&arena);
    return result;
}

static int ask_others(struct tx *tx, struct error *err)
{
    int others = pubsub_has_listeners(tx, err);

    return others <= 0 ? others : store_mark_ask(tx, err) < 0 ? -1 : 1;
}

static int raise_now(struct tx *tx, struct error *err)
{
    return store_mark_ask(tx, err) < 0 ? -1 : store_mark_raise(tx, err);
}

int upkeep_join(struct db *db, bool is_new, struct error *err)
{
    int64_t deadline = clock_steady() + ANSWER_MS;
    int waiting = transact(db, ask_others, err);

    while (waiting > 0 && clock_steady() < deadline) {
        clock_sleep(LOOK_MS);
        waiting = transact(db, store_mark_is_asked, err);
    }
    if (waiting >= 0 && transact(db, raise_now, err) >= 0)
        return 0;
    if (is_new || err->kind != ERROR_UNAVAILABLE)
        return -1;
    log_event(LOG_WARNING, NO_FIELDS, "%s", err->text);
    return 0;
}

/* Each does a part of its work, and returns more than 0 if there may be more. */
static const struct {
    const char *name;
    int (*run)(struct tx *tx, struct error *err);
} chores[] = {
    { "checking the store", store_mark_raise },
    { "erasing from the store", store_objects_erase },
    { "moving to the store", store_blobs_move },
    { "sweeping the store", store_objects_sweep },
};

struct upkeep {
    struct db *db;
    struct pubsub *pubsub;
    struct subscription *subscription;
    struct {
        int64_t due_at;
        struct error last;
    } of[COUNT(chores)];
};

/* Returns when it is next due. */
static int64_t do_if_due(struct upkeep *upkeep, size_t chore, bool is_asked)
{
    struct error err;

    if (is_asked || clock_steady() >= upkeep->of[chore].due_at) {
        int done = transact(upkeep->db, chores[chore].run, &err);

        log_change(chores[chore].name, &upkeep->of[chore].last, done < 0 ? &err : NULL);
        upkeep->of[chore].due_at = clock_steady() + (done > 0 ? 0 : EVERY_MS);
    }
    return upkeep->of[chore].due_at;
}

static void *run(void *object)
{
    struct upkeep *upkeep = object;
    enum awaited awaited;

    for (int64_t next = 0;
         (awaited = pubsub_await(upkeep->subscription, -1, MAX(0, next - clock_steady())))
         != AWAITED_CLOSE;) {
        next = clock_steady() + EVERY_MS;
        for (size_t i = 0; i < COUNT(chores) && !pubsub_is_closed(upkeep->pubsub); i++) {
            int64_t due_at = do_if_due(upkeep, i, awaited == AWAITED_MESSAGE);

            next = MIN(next, due_at);
        }
    }
    return NULL;
}

void upkeep_start(struct arena *arena, struct db *db, struct pubsub *pubsub)
{
    struct upkeep *upkeep = arena_alloc(arena, sizeof *upkeep);

    upkeep->db = db;
    upkeep->pubsub = pubsub;
    upkeep->subscription = pubsub_subscribe(pubsub, arena, TOPIC_STORE);
    pubsub_start_thread(pubsub, arena, run, upkeep);
}
