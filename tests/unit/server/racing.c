/* Placement and the state machine together, against clusters that the test plays. */
#include "core/placement/racing.h"

#include "lab_agents.h"

#define MOST_TASKS 12
#define MOST_ATTEMPTS 2000

static struct lab lab;
static struct job_set set;
static int64_t booked[ENTRY_CHARGE + 1], gpu_ms[MOST_TASKS + 1];

static void apply(struct event event)
{
    event.now = lab.now;
    struct changes changes = machine_step(arena, &set, &event);

    set = changes.set;
    FOR_EACH (entry, changes.entries)
        booked[entry->kind] += entry->amount;
    FOR_EACH (use, changes.uses)
        gpu_ms[use->job_id] += use->gpu_ms;
}

/* Applies all that placement decides, and hands the attempts over. An attempt's id is its index. */
static void settle(void)
{
    struct event event = { EVENT_REVIEW };
    int events = 0;

    do {
        assert_true(events++ < 200);
        apply(event);
    } while (placement_decide(arena, &lab, &set, format_integer(arena, (int64_t)set.attempts.count),
                              &event));
    for (size_t i = 0; i < set.attempts.count; i++)
        if (!set.attempts.items[i].handed_over && set.attempts.items[i].stage != STAGE_ENDED)
            apply(
                (struct event){ EVENT_HAND_OVER, .attempt_id = set.attempts.items[i].attempt_id });
}

/* Full clusters "a", "b" and so on, each with a longer queue than the last. TASKS is 0 for a
 * single job. */
static void begin(int clusters, int tasks)
{
    lab = (struct lab){ 0 };
    set =
        (struct job_set){ 1, tasks > 0, .user = "ada", .resources = { .gpus = 1, .time_s = 3600 } };
    memset(booked, 0, sizeof booked);
    memset(gpu_ms, 0, sizeof gpu_ms);
    for (int i = 0; i < clusters; i++) {
        struct lab_agent *agent = add_agent(&lab, text_format(arena, "%c", 'a' + i), "a40", 0);

        agent->survey.races = true;
        main_offer(agent)->queued = 10 * (int64_t)i;
        LIST_ADD(arena, lab.allocations,
                 { i + 1, agent->cluster, .unit = "h", .granted = 100000 * MILLION });
    }
    for (int id = 1; id <= MAX(1, tasks); id++)
        LIST_ADD(arena, set.jobs, { .id = id, .pooled = tasks > 0, .exit_code = NONE });
}

static void report(size_t attempt, struct report seen)
{
    seen.attempt_id = set.attempts.items[attempt].attempt_id;
    apply((struct event){ EVENT_REPORT, .report = &seen });
}

static void keep_waiting(void)
{
    for (size_t i = 0; i < set.attempts.count; i++)
        report(i, (struct report){ .stage = STAGE_QUEUED, .reason = "Priority" });
}

static void arrive(size_t attempt)
{
    report(attempt, (struct report){ .stage = STAGE_QUEUED, .arrived = true });
}

static void close_gate(size_t attempt, int64_t gate_ms)
{
    report(attempt, (struct report){ .stage = STAGE_ENDED, OUTCOME_WITHDRAWN, .gate_ms = gate_ms });
}

static struct runs run_of(int64_t length_ms)
{
    struct runs runs = { 0 };

    LIST_ADD(arena, runs, { .started_ms = NOW, .ended_ms = length_ms ? NOW + length_ms : 0 });
    return runs;
}

/* The clusters of the pending attempts, a letter each; a holder's letter is a capital. */
static const char *pending(void)
{
    struct buf text = { .arena = arena };

    FOR_EACH (attempt, set.attempts)
        if (attempt_is_pending(attempt))
            buf_printf(&text, "%c", *attempt->cluster - (attempt->seats.count > 0 ? 'a' - 'A' : 0));
    return buf_text(&text);
}

static void make_room(size_t agent)
{
    lab.agents.items[agent].survey.nodes.items->gpus_free = 1;
    main_offer(&lab.agents.items[agent])->queued = 0;
}

static void set_online(size_t agent, bool online)
{
    lab.agents.items[agent].online = online;
    FOR_EACH (attempt, set.attempts)
        if (attempt->agent_id == lab.agents.items[agent].agent_id)
            attempt->online = online;
}

static void test_a_job_races_on_the_three_shortest_queues_or_as_many_as_asked(void **state)
{
    const struct {
        int64_t race;
        const char *pending;
    } cases[] = { { 0, "Abc" }, { 1, "A" }, { 2, "Ab" }, { 9, "Abcd" } };

    for (EACH_CASE(c, cases)) {
        begin(4, 0);
        set.policy.race = c->race;
        settle();
        assert_string_equal(pending(), c->pending);
    }
}

static void test_a_job_that_should_start_now_races_only_if_it_is_kept_waiting(void **state)
{
    begin(2, 0);
    make_room(1);
    settle();
    assert_string_equal(pending(), "B");
    keep_waiting();
    settle();
    assert_string_equal(pending(), "Ba");
}

static void test_a_site_that_forbids_racing_has_the_job_alone_or_not_at_all(void **state)
{
    begin(3, 0);
    lab.agents.items[0].survey.races = false;
    settle();
    assert_string_equal(pending(), "A");

    begin(3, 0);
    lab.agents.items[1].survey.races = false;
    settle();
    assert_string_equal(pending(), "Ac");
    keep_waiting();
    make_room(1);
    settle();
    assert_string_equal(pending(), "");
    close_gate(1, 0);
    close_gate(0, 0);
    settle();
    assert_string_equal(pending(), "B");
}

static void test_a_fourth_cluster_with_room_replaces_the_last_rival(void **state)
{
    begin(4, 0);
    settle();
    keep_waiting();
    make_room(3);
    settle();
    assert_string_equal(pending(), "Abd");
}

static void test_a_rival_gets_the_permit_only_once_the_holders_gate_is_closed(void **state)
{
    begin(3, 0);
    settle();
    arrive(1);
    assert_int_equal(set.attempts.items[0].want, WANT_WITHDRAW);
    assert_text(set.jobs.items->permit, "0");
    arrive(2); /* a holder is withdrawn for one rival only */
    assert_int_equal(set.attempts.items[2].want, WANT_WITHDRAW);
    close_gate(0, 0);
    assert_text(set.jobs.items->permit, "1");
}

static void test_a_rival_that_loses_pays_for_its_time_at_the_gate(void **state)
{
    begin(2, 0);
    settle();
    arrive(1);
    report(0, (struct report){ .stage = STAGE_RUNNING, .runs = run_of(0), .gate_ms = 50 });
    assert_string_equal(pending(), "");
    close_gate(1, 3600);
    assert_int_equal(gpu_ms[1], 3600);
    assert_int_equal(booked[ENTRY_CHARGE], MILLION / 1000);
    assert_int_equal(booked[ENTRY_HOLD] - booked[ENTRY_RELEASE], MILLION);
}

static void test_rivals_leave_while_the_holders_agent_is_silent(void **state)
{
    begin(2, 0);
    settle();
    set_online(0, false);
    settle();
    assert_string_equal(pending(), "A");
    close_gate(1, 0);
    set_online(0, true);
    settle();
    assert_string_equal(pending(), "Ab");
}

static void test_a_declined_holder_leaves_its_permit_to_a_rival(void **state)
{
    begin(2, 0);
    settle();
    report(0, (struct report){ .stage = STAGE_ENDED, OUTCOME_DECLINED });
    assert_string_equal(pending(), "B");
}

static void test_a_job_that_moves_tries_each_offer_with_false_room_once(void **state)
{
    for (int tasks = 0; tasks <= 1; tasks++) {
        begin(2, tasks);
        for (int round = 0; round < 10; round++) {
            FOR_EACH (agent, lab.agents) {
                agent->survey.races = false;
                make_room(agent - lab.agents.items);
            }
            for (size_t i = 0; i < set.attempts.count; i++)
                if (set.attempts.items[i].want != WANT_RUN)
                    close_gate(i, 0);
            keep_waiting();
            settle();
        }
        assert_string_equal(pending(), "B");
        assert_int_equal(set.attempts.count, 2);
    }
}

static void test_a_resumed_job_goes_to_no_rival_of_its_first_try(void **state)
{
    begin(2, 0);
    set.policy.resume = 1;
    settle();
    report(0, (struct report){
                  .stage = STAGE_ENDED, OUTCOME_TIMEOUT, .folder = "/work", .runs = run_of(9) });
    assert_null(set.jobs.items->permit);
    assert_string_equal(pending(), "");
}

static void test_a_limited_group_waits_until_a_whole_pack_may_run(void **state)
{
    struct report seen = { .stage = STAGE_RUNNING, .runs = run_of(0) };

    begin(1, 8);
    set.pack = set.at_once = 4;
    make_room(0);
    settle();
    for (int ended = 1; ended <= 4; ended++) {
        LIST_ADD(arena, seen.seats, { .outcome = OUTCOME_SUCCEEDED, .ended_ms = NOW });
        report(0, seen);
        assert_int_equal(job_set_seatable(&set), ended == 4 ? 4 : 0);
    }
}

static void test_a_group_gives_up_an_offer_only_when_its_attempts_keep_being_cancelled(void **state)
{
    begin(1, 2);
    set.at_once = 1;
    for (size_t removal = 0; removal < 3; removal++) {
        settle();
        assert_string_equal(pending(), "a");
        report(removal,
               (struct report){ .stage = STAGE_ENDED, OUTCOME_CANCELLED, .scheduler_id = "7" });
    }
    settle();
    assert_int_equal(set.jobs.items[1].state, JOB_FAILED);
}

static void test_a_groups_attempts_get_tasks_only_when_they_reach_the_gate(void **state)
{
    begin(2, 3);
    settle();
    assert_string_equal(pending(), "aaabbb");
    arrive(3);
    assert_text(set.jobs.items[0].permit, "3");
    report(3, (struct report){ .stage = STAGE_RUNNING, .runs = run_of(0) });
    assert_string_equal(pending(), "aabb");
}

static void test_a_pack_shares_its_cost_by_how_long_each_task_ran(void **state)
{
    struct report end = { .stage = STAGE_ENDED, OUTCOME_SUCCEEDED, .runs = run_of(3000) };

    begin(1, 2);
    set.pack = 2;
    make_room(0);
    settle();
    LIST_ADD(arena, end.seats,
             { .outcome = OUTCOME_FAILED, .exit_code = 3, .ended_ms = NOW + 1500 });
    LIST_ADD(arena, end.seats, { .outcome = OUTCOME_SUCCEEDED, .ended_ms = NOW + 3000 });
    report(0, end);
    assert_int_equal(set.jobs.items[0].state, JOB_FAILED);
    assert_int_equal(set.jobs.items[1].state, JOB_SUCCEEDED);
    assert_int_equal(gpu_ms[1], 1000);
    assert_int_equal(gpu_ms[2], 2000);
}

/* The random race. Each cluster acts on orders that may be old, as an agent does. */

static uint64_t seed;
static int starts[MOST_TASKS + 1];

static struct gate {
    struct attempt ordered; /* the attempt as of its agent's last poll */
    bool arrived, started, over, closed;
} gates[MOST_ATTEMPTS];

static int roll(int sides)
{
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((seed >> 33) % sides);
}

static void move_gate(size_t index, bool calm)
{
    struct gate *gate = &gates[index];
    struct report seen = { .stage = STAGE_QUEUED, .exit_code = NONE };

    if (calm || roll(2))
        gate->ordered = set.attempts.items[index];
    if (gate->started) {
        gate->over |= roll(2);
    } else if (!gate->closed && gate->arrived && gate->ordered.seats.count > 0 && roll(2)) {
        gate->started = true;
        FOR_EACH (seat, gate->ordered.seats)
            starts[seat->job_id]++;
    } else {
        gate->closed |= gate->ordered.want != WANT_RUN || (!calm && roll(20) == 0);
        gate->arrived |= !gate->closed && roll(2);
    }
    seen.arrived = gate->arrived;
    seen.reason = gate->arrived ? NULL : "Priority";
    seen.gate_ms = gate->arrived && (gate->started || gate->closed) ? 300 : 0;
    seen.runs = gate->started ? run_of(gate->over ? 5000 : 0) : seen.runs;
    seen.stage = gate->over || gate->closed ? STAGE_ENDED
                 : gate->started            ? STAGE_RUNNING
                                            : seen.stage;
    seen.outcome = gate->over ? OUTCOME_SUCCEEDED : gate->closed ? OUTCOME_WITHDRAWN : OUTCOME_NONE;
    if (set.attempts.items[index].online && (calm || roll(3)))
        report(index, seen);
}

static bool assert_invariants(void)
{
    int64_t held = 0, running = 0, unfinished = 0;

    assert_true(set.attempts.count < MOST_ATTEMPTS);
    for (size_t i = 0; i < set.attempts.count; i++) {
        held += set.attempts.items[i].held;
        unfinished += set.attempts.items[i].stage != STAGE_ENDED;
        running += gates[i].started && !gates[i].over ? (int64_t)gates[i].ordered.seats.count : 0;
    }
    FOR_EACH (job, set.jobs) {
        assert_in_range(starts[job->id], job->state == JOB_SUCCEEDED, 1);
        unfinished += !job_state_is_final(job->state);
    }
    assert_true(!set.at_once || running <= set.at_once);
    assert_int_equal(booked[ENTRY_HOLD] - booked[ENTRY_RELEASE], held);
    assert_true(unfinished > 0 || held == 0);
    return unfinished > 0;
}

static void test_in_any_race_each_job_starts_once_and_all_settles(void **state)
{
    for (size_t race = 0; enter_case(race, 150); race++) {
        seed = race;
        begin(2 + roll(3), roll(2) ? 0 : 1 + roll(MOST_TASKS));
        set.pack = set.group_id ? 1 + roll(3) : 0;
        set.at_once = set.group_id ? roll(4) : 0;
        lab.agents.items[roll(2)].survey.races = roll(3);
        memset(starts, 0, sizeof starts);
        memset(gates, 0, sizeof gates);
        settle();
        for (int step = 0; assert_invariants(); step++) {
            bool calm = step > 60;
            size_t agent = roll((int)lab.agents.count), index = roll((int)set.attempts.count);

            assert_true(step < 5000);
            while (set.attempts.items[index].stage == STAGE_ENDED && index + 1 < set.attempts.count)
                index++;
            if (set.attempts.items[index].stage != STAGE_ENDED)
                move_gate(index, calm);
            if (calm || roll(6) == 0)
                set_online(agent, calm || roll(2));
            if (roll(10) == 0)
                make_room(agent);
            if (!calm && roll(40) == 0)
                apply(
                    (struct event){ EVENT_CANCEL, .user = "ada", .job_id = 1 + roll(MOST_TASKS) });
            FOR_EACH (each, lab.agents)
                each->pending = 0;
            if (calm || roll(2))
                settle();
        }
        arena_free(arena);
    }
}

static void test_a_job_races_only_where_little_of_its_files_is_missing(void **state)
{
    const struct {
        int64_t gib;
        size_t pending;
    } cases[] = { { 4, 3 }, { 6, 1 } };

    for (EACH_CASE(c, cases)) {
        begin(3, 0);
        set.inputs.bytes = c->gib * GIB;
        LIST_ADD(arena, set.inputs.sources, { 1, "a", c->gib * GIB });
        settle();
        keep_waiting();
        settle();
        assert_int_equal(set.attempts.count, c->pending);
        assert_text(set.attempts.items->cluster, "a");
    }
}

static void test_a_job_starts_a_second_build_only_once_its_first_is_overdue(void **state)
{
    begin(2, 0);
    set.needs = (struct needs){ .env = "e.yml", .environment = { "e.yml", "abc" } };
    for (size_t i = 0; i < 2; i++) {
        make_room(i);
        main_offer(&lab.agents.items[i])->prepare = PREPARES_ALSO;
    }
    settle();
    report(0, (struct report){ .stage = STAGE_ASSIGNED, .cause = WAITS_AS_UNREADY, .reason = "a" });
    for (int minute = 1; minute <= 10; minute++) {
        lab.now += 60 * SECOND_MS;
        FOR_EACH (agent, lab.agents)
            agent->surveyed_at = lab.now;
        settle();
        assert_string_equal(pending(), minute < 10 ? "A" : "Ab");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_races_only_where_little_of_its_files_is_missing),
        TEST(test_a_job_races_on_the_three_shortest_queues_or_as_many_as_asked),
        TEST(test_a_job_that_should_start_now_races_only_if_it_is_kept_waiting),
        TEST(test_a_job_starts_a_second_build_only_once_its_first_is_overdue),
        TEST(test_a_site_that_forbids_racing_has_the_job_alone_or_not_at_all),
        TEST(test_a_fourth_cluster_with_room_replaces_the_last_rival),
        TEST(test_a_rival_gets_the_permit_only_once_the_holders_gate_is_closed),
        TEST(test_a_rival_that_loses_pays_for_its_time_at_the_gate),
        TEST(test_rivals_leave_while_the_holders_agent_is_silent),
        TEST(test_a_declined_holder_leaves_its_permit_to_a_rival),
        TEST(test_a_job_that_moves_tries_each_offer_with_false_room_once),
        TEST(test_a_resumed_job_goes_to_no_rival_of_its_first_try),
        TEST(test_a_limited_group_waits_until_a_whole_pack_may_run),
        TEST(test_a_group_gives_up_an_offer_only_when_its_attempts_keep_being_cancelled),
        TEST(test_a_groups_attempts_get_tasks_only_when_they_reach_the_gate),
        TEST(test_a_pack_shares_its_cost_by_how_long_each_task_ran),
        TEST(test_in_any_race_each_job_starts_once_and_all_settles),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
