#include "loops/loop.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"

struct running_loop {
    const struct loop *loop;
    struct worker worker;
    int64_t due_at;          /* by clock_steady() */
    struct error last_error; /* so that a lasting fault is logged once */
};

struct thread {
    struct pubsub *pubsub;
    struct subscription *subscription;
    struct {
        LIST_OF(struct running_loop);
    } loops;
};

static void run_pass(struct running_loop *running)
{
    const struct loop *loop = running->loop;
    struct worker *worker = &running->worker;
    struct error err;
    int more = loop->pass ? loop->pass(worker, &err)
                          : db_run_step(worker->context->db, loop->transaction, &err);

    worker->has_failed = more < 0;
    log_change(loop->name, &running->last_error, more < 0 ? &err : NULL);
    running->due_at = clock_steady() + (more > 0 ? loop->rest_ms : worker->every_ms);
    if (more <= 0 && loop->gather_ms)
        clock_sleep(loop->gather_ms);
}

static void *run_thread(void *object)
{
    struct thread *thread = object;

    for (int64_t next = 0;;) {
        enum awaited awaited = pubsub_await(thread->subscription, -1, next - clock_steady());

        next = INT64_MAX;
        FOR_EACH (running, thread->loops) {
            if (pubsub_is_closed(thread->pubsub))
                return NULL;
            if (clock_steady() >= running->due_at
                || (awaited == AWAITED_MESSAGE && running->loop->topic))
                run_pass(running);
            next = MIN(next, running->due_at);
        }
    }
}

void loops_run(struct arena *arena, const struct loop_context *context, const struct loop *loops,
               size_t count)
{
    for (enum loop_thread each = 0; each < THREAD_COUNT; each++) {
        struct thread *thread = arena_alloc(arena, sizeof *thread);
        const char *topic = "";

        for (const struct loop *loop = loops; loop < loops + count; loop++) {
            if (loop->thread != each)
                continue;
            topic = text_or(loop->topic, topic);
            LIST_ADD(arena, thread->loops,
                     { loop, { context, arena_alloc(arena, loop->memory_size), loop->every_ms } });
        }
        thread->pubsub = context->pubsub;
        thread->subscription = pubsub_subscribe(context->pubsub, arena, topic);
        pubsub_start_thread(context->pubsub, arena, run_thread, thread);
    }
}
