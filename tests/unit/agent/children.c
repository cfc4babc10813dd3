/* Which jobs are children, what is kept of them from the listings, and how they change the
 * attempt's state. */
#include "attempt/attempt_state.h"
#include "support.h"

#define T0 INT64_C(1800000000000) /* the parent starts, and ends a minute later */
#define AT(seconds) (T0 + (seconds)*SECOND_MS)

/* SENT is in seconds after T0. */
#define JOB(number, called, job_state, sent, ...)                                                  \
    {                                                                                              \
        .id = (number), .name = (called), .folder = "/w/work", .state = JOB_##job_state,           \
        .exit_code = NONE, .submitted_at = AT(sent), __VA_ARGS__                                   \
    }
#define RAN(number, called, job_state, sent, started)                                              \
    JOB(number, called, job_state, sent, .started_at = AT(started))
#define WAITS(number) JOB(number, "a", QUEUED, 1, .started_at = 0)

/* Merges a listing, half a minute after the last. JOBS ends with one that has no id. */
static void see(struct known_children *children, const struct direct_job *jobs)
{
    struct listing listing = { .began_at = MAX(children->listed_at, T0) + 30 * SECOND_MS };
    struct child_filter filter = { .own_id = "42" };

    LIST_ADD(arena, filter.folders, { 0, "/w/work" });
    for (; jobs->id; jobs++)
        LIST_ADD(arena, listing.direct.jobs, *jobs);
    children_merge(arena, children, &filter, &listing);
}

#define SEE(children, ...) see(children, (const struct direct_job[]){ __VA_ARGS__, { 0 } })
#define SEE_NOTHING(children) see(children, &(struct direct_job){ 0 })

static const char *summary(const struct known_children *children)
{
    struct texts lines = { 0 };

    FOR_EACH (child, children->list)
        LIST_ADD(arena, lines,
                 text_format(arena, "%s %s", child->job.id, job_state_names[child->job.state]));
    return texts_join(arena, lines, "; ");
}

static int64_t seat_of(const struct order *order, const char *attempt, const char *folder)
{
    struct child_filter filter = children_filter(arena, order, attempt, &(struct gate){ 0 });

    return children_seat_of(&filter, &(struct direct_job){ "7", .folder = folder });
}

static void test_a_child_is_sent_from_a_folder_that_was_copied_for_its_job(void **state)
{
    const char *root = path_real(arena, temporary_folder());
    const char *first = path_join(arena, root, "jobs/5-a"), *work = path_join(arena, first, "work");
    const char *second = path_join(arena, root, "jobs/5-b");
    const struct order pack = { .job_id = 5, .pack = 2 },
                       resumed = { .job_id = 5, .pinned_folder = work };

    put_file(first, "work/file", "");
    put_file(second, "log", "");
    assert_int_equal(seat_of(&pack, first, work), 0);
    assert_int_equal(seat_of(&pack, first, path_join(arena, first, "seat.1/work/sub")), 1);
    assert_int_equal(seat_of(&pack, first, path_join(arena, first, "work2")), NONE);
    assert_int_equal(seat_of(&pack, first, first), NONE);

    assert_int_equal(symlink(work, path_join(arena, second, "work")), 0);
    assert_int_equal(seat_of(&resumed, second, work), 0);
    assert_int_equal(seat_of(&(struct order){ .job_id = 6 }, second, work), NONE); /* --chdir */
    assert_int_equal(
        seat_of(&(struct order){ .pinned_folder = work, .in_place = true }, second, work), NONE);
}

static void test_a_child_is_lost_only_when_three_listings_in_a_row_lack_it(void **state)
{
    struct known_children children = { 0 };

    SEE(&children, WAITS("42"), WAITS("43"), RAN("44", "a", FAILED, 1, 2));
    SEE_NOTHING(&children);
    SEE_NOTHING(&children);
    SEE(&children, WAITS("43"));
    SEE_NOTHING(&children);
    SEE_NOTHING(&children);
    assert_text(summary(&children), "43 queued; 44 failed");
    SEE_NOTHING(&children);
    assert_text(summary(&children), "43 lost; 44 failed");
    SEE(&children, RAN("43", "a", SUCCEEDED, 1, 2), WAITS("44"));
    assert_text(summary(&children), "43 succeeded; 44 queued");
}

static void test_a_range_gives_way_to_its_tasks(void **state)
{
    struct known_children children = { 0 };

    SEE(&children, JOB("50_[1-3]", "a", QUEUED, 1, .is_range = true));
    SEE_NOTHING(&children);
    assert_text(summary(&children), "50_[1-3] queued");
    SEE(&children, RAN("50_1", "a", RUNNING, 1, 2),
        JOB("50_[2-3]", "a", QUEUED, 1, .is_range = true, .obstacle = OBSTACLE_DEPENDENCY));
    SEE(&children, RAN("50_1", "a", SUCCEEDED, 1, 2),
        JOB("50", "a", CANCELLED, 1, .started_at = 0));
    assert_text(summary(&children), "50_1 succeeded; 50 cancelled");
    assert_int_equal(children_find(&children, "50")->job.obstacle, OBSTACLE_DEPENDENCY);
}

static void test_a_job_that_torque_drops_was_not_needed_unless_the_agent_was_away(void **state)
{
    for (int away = 0; away <= 1; away++) {
        struct known_children children = { 0 };
        struct listing empty = { .began_at = T0 + (away ? HOUR_MS : 60 * SECOND_MS) };

        SEE(&children, JOB("43", "a", QUEUED, 1, .may_be_dropped = true));
        for (int i = 0; i < 3; i++, empty.began_at++)
            children_merge(arena, &children, &(struct child_filter){ 0 }, &empty);
        assert_text(summary(&children), away ? "43 lost" : "43 cancelled");
    }
}

static void test_of_too_many_children_the_unfinished_and_a_failed_one_are_kept(void **state)
{
    const size_t count = 3 * (size_t)LIMIT_PAGE;
    struct direct_job *jobs = arena_alloc(arena, (count + 1) * sizeof *jobs);
    struct known_children children = { 0 }, loaded;
    const char *folder = temporary_folder();

    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct direct_job)WAITS(text_format(arena, "50_%zu", i));
        jobs[i].state = i < LIMIT_PAGE ? JOB_SUCCEEDED : i < count - 1 ? JOB_QUEUED : JOB_FAILED;
    }
    see(&children, jobs);
    assert_int_equal(children.list.count, LIMIT_PAGE);
    assert_int_equal(children.list.items[1].job.state, JOB_QUEUED);
    assert_int_equal(LIST_LAST(children.list)->job.state, JOB_FAILED);

    assert_ok(children_save(arena, folder, &children, err));
    assert_ok(children_load(arena, folder, &loaded, err));
    assert_text(summary(&loaded), summary(&children));
}

static void test_a_spoilt_file_gives_no_children(void **state)
{
    const char *const cases[] = { "", "{\"list\":[{}]}",
                                  "{\"list\":[{\"job\":{\"id\":\"7\"},\"seat\":64}]}",
                                  "{\"list\":[{\"job\":{\"id\":\"7\",\"exit_code\":256}}]}" };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(children_parse(arena, bytes_of(cases[i])).list.count, 0);
}

/* What is observed of a job named "run.sh" whose script has exited with 0. */
static struct observed observed_of(enum sent_jobs sent, enum scheduler_job_state state,
                                   enum want want)
{
    static const struct shape shape;
    struct order order = { "0123456789abcdef", .want = want, .shape = &shape,
                           .job_summary.name = "run.sh" };
    struct scheduler_job listed = {
        .id = "42", .state = state, .elapsed_s = NONE, .exit_code = NONE
    };
    struct observed observed = {
        .order = arena_copy(arena, &order, sizeof order),
        .submission = { PHASE_ACCEPTED, .folder = "/w", .gate = "/g" },
        .listed = arena_copy(arena, &listed, sizeof listed),
        .may_have_children = true,
        .has_listing = true,
    };

    LIST_ADD(arena, observed.gate.runs,
             { "42", .started_ms = T0, .alive_ms = AT(60), .sent = sent,
               .end = state == LISTED_TIMEOUT ? END_SIGNALLED : END_BY_ITSELF });
    return observed;
}

static void test_a_job_ends_only_once_no_child_can_be_unknown(void **state)
{
    const struct {
        bool ends;
        enum sent_jobs sent;
        enum scheduler_job_state listed;
        bool listed_since_end, missing;
        int misses, silent_polls;
    } cases[] = {
        { true, SENT_NONE, LISTED_ACTIVE },
        { true, SENT_NONE, .missing = true },
        { false, SENT_SOME, LISTED_ACTIVE },
        { false, SENT_UNKNOWN, LISTED_ACTIVE },
        { true, SENT_UNKNOWN, LISTED_ACTIVE, .listed_since_end = true },
        { true, SENT_UNKNOWN, LISTED_EXITED },
        { false, SENT_UNKNOWN, .listed_since_end = true, .missing = true, .misses = 2,
          .silent_polls = 1 },
        { false, SENT_UNKNOWN, .missing = true, .misses = 3 },
        { true, SENT_UNKNOWN, .missing = true, .misses = 3, .silent_polls = 1 },
    };

    for (EACH_CASE(c, cases)) {
        struct observed observed = observed_of(c->sent, c->listed, WANT_RUN);

        observed.listed = c->missing ? NULL : observed.listed;
        observed.listed_since_end = c->listed_since_end;
        observed.misses = c->misses;
        observed.silent_polls = c->silent_polls;
        struct attempt_state result = attempt_state_of(arena, &observed);

        assert_int_equal(result.report.stage, c->ends ? STAGE_ENDED : STAGE_RUNNING);
        assert_int_equal(result.needs_listing, !c->ends);
        assert_int_equal(result.report.runs.items[0].ended_ms, AT(60));
        assert_ok(report_check(&result.report, err));
    }
}

static void test_the_children_decide_how_a_job_ends(void **state)
{
    const struct {
        enum outcome outcome;
        const char *reason;
        struct direct_job jobs[4];
        bool timed_out, cancelled;
    } cases[] = {
        { OUTCOME_NONE, "waits for 2 jobs that", { WAITS("43"), RAN("44", "a", RUNNING, 1, 2) } },
        { OUTCOME_NONE, "waits for 1 job that", { WAITS("43") }, .cancelled = true },
        { OUTCOME_NONE, "waits for 1 job that", { WAITS("43") }, .timed_out = true },
        { OUTCOME_SUCCEEDED, NULL, { RAN("43", "a", SUCCEEDED, 1, 2) } },
        { OUTCOME_SUCCEEDED,
          NULL,
          { JOB("43", "a", CANCELLED, 1, .obstacle = OBSTACLE_DEPENDENCY) } },
        { OUTCOME_CANCELLED, NULL, { RAN("43", "a", CANCELLED, 1, 2) }, .cancelled = true },
        { OUTCOME_LOST, "job 43 (a), which it sent, is gone", { RAN("43", "a", LOST, 1, 2) } },
        { OUTCOME_FAILED,
          "job 44 (b), which it sent, failed",
          { RAN("43", "a", LOST, 1, 2), RAN("45", "c", CANCELLED, 3, 4),
            RAN("44", "b", FAILED, 2, 3) } },

        /* A successor, of the job itself and of a child. */
        { OUTCOME_SUCCEEDED,
          "went on",
          { RAN("43", "run.sh", TIMEOUT, 1, 70), RAN("44", "run.sh", SUCCEEDED, 71, 200) },
          .timed_out = true },
        { OUTCOME_FAILED,
          "job 44 (run.sh), which it sent, reached its time limit",
          { RAN("43", "run.sh", TIMEOUT, 1, 70), RAN("44", "run.sh", TIMEOUT, 71, 200) },
          .timed_out = true },

        /* Workers are no successors. */
        { OUTCOME_TIMEOUT, NULL, { RAN("43", "a", SUCCEEDED, 1, 70) }, .timed_out = true },
        { OUTCOME_TIMEOUT,
          NULL,
          { RAN("43", "run.sh", SUCCEEDED, 1, 2), RAN("44", "run.sh", SUCCEEDED, 1, 2) },
          .timed_out = true },
        { OUTCOME_FAILED,
          "job 43",
          { RAN("43", "a", TIMEOUT, 1, 1), RAN("44", "a", SUCCEEDED, 2, 900) } },
        { OUTCOME_FAILED,
          "job 44",
          { RAN("43", "a", TIMEOUT, 1, 2), RAN("44", "a", TIMEOUT, 1, 2),
            RAN("45", "a", SUCCEEDED, 90, 99) } },
    };

    for (EACH_CASE(c, cases)) {
        struct observed observed =
            observed_of(SENT_SOME, c->timed_out ? LISTED_TIMEOUT : LISTED_EXITED,
                        c->cancelled ? WANT_STOP : WANT_RUN);

        see(&observed.children, c->jobs);
        struct report report = attempt_state_of(arena, &observed).report;

        assert_text(outcome_names[report.outcome], outcome_names[c->outcome]);
        assert_true(!c->reason || strstr(report.reason, c->reason));
        assert_int_equal(report.children.count, observed.children.list.count);
        assert_ok(report_check(&report, err));
    }
}

static void test_its_own_end_outlasts_the_schedulers_memory(void **state)
{
    struct observed observed = observed_of(SENT_SOME, LISTED_TIMEOUT, WANT_RUN);

    SEE(&observed.children, WAITS("43"));
    observed.children.own_end = attempt_state_of(arena, &observed).own_end;
    observed.listed = NULL;
    observed.misses = observed.silent_polls = 9;
    SEE(&observed.children, RAN("43", "a", SUCCEEDED, 1, 2));
    assert_int_equal(attempt_state_of(arena, &observed).report.outcome, OUTCOME_TIMEOUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_child_is_sent_from_a_folder_that_was_copied_for_its_job),
        TEST(test_a_child_is_lost_only_when_three_listings_in_a_row_lack_it),
        TEST(test_a_range_gives_way_to_its_tasks),
        TEST(test_a_job_that_torque_drops_was_not_needed_unless_the_agent_was_away),
        TEST(test_of_too_many_children_the_unfinished_and_a_failed_one_are_kept),
        TEST(test_a_spoilt_file_gives_no_children),
        TEST(test_a_job_ends_only_once_no_child_can_be_unknown),
        TEST(test_the_children_decide_how_a_job_ends),
        TEST(test_its_own_end_outlasts_the_schedulers_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
