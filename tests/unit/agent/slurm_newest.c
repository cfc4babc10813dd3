/* The Slurm back end as a whole, on the recorded answers of the newest Slurm. */
#include "offer_support.h"
#include "scheduler/scheduler.h"

/* A branch of a shell's `case`, which answers as the record does. */
static const char *branch(const char *record)
{
    struct texts pieces = text_split(arena, before_mark(record, "\n"), '*');

    FOR_EACH (piece, pieces)
        *piece = text_quote(arena, *piece);
    return text_format(arena, "%s) printf %%s %s; exit %s;;\n", texts_join(arena, pieces, "*"),
                       text_quote(arena, before_mark(past(record, "--- stdout\n"), "--- stderr\n")),
                       before_mark(past(record, "\nexit: "), "\n"));
}

/* With only the replaying commands on its PATH. */
static struct agent discovered_agent(void)
{
    const char *folder = temporary_folder();
    const char *rest = get_file(TEST_DATA "/transcripts/slurm-26.05", "campus.txt");
    struct texts commands = words("sinfo scontrol sacctmgr squeue sacct");
    struct buf script = { .arena = arena };
    struct agent agent = { .scheduler = &slurm_scheduler };

    while (strstr(rest, "\n$ ")) {
        rest = past(rest, "\n$ ");
        buf_printf(&script, "%s", branch(rest));
    }
    FOR_EACH (command, commands) {
        put_file(folder, *command,
                 text_format(arena, "#!/bin/sh\ncase \"%s $*\" in\n%sesac\nexit 1\n", *command,
                             script.data));
        assert_int_equal(chmod(path_join(arena, folder, *command), 0700), 0);
    }
    setenv("PATH", folder, 1);
    assert_int_equal(slurm_scheduler.discover(arena, &agent, err), 0);
    return agent;
}

static void test_the_offers_have_the_sites_rules(void **state)
{
    struct profile profile = discovered_agent().profile;
    struct offers offers = checked(profile.offers);

    assert_true(profile.counts_gpus);
    assert_text(offers.items->name, "cpu");
    assert_non_null(offer_named(offers, "condo")); /* which is hidden */
    assert_true(offer_named(offers, "whole")->rules.whole_nodes);
    assert_false(offer_named(offers, "v100")->rules.whole_nodes);
    assert_true(offer_named(offers, "scavenge")->preemptible);
    assert_false(offer_named(offers, "v100")->preemptible);
    assert_true(offer_named(offers, "v100")->rules.has_weights);
    assert_int_equal(offer_named(offers, "v100")->hides_queue, getuid() != 0);
    assert_int_equal(offer_named(offers, "cpu")->rules.max_mem_per_cpu_mib, 4000);
    assert_int_equal(offer_named(offers, "shared")->rules.cpus_per_gpu, 8);
    assert_int_equal(offer_named(offers, "a100")->qos.count, 1);
    assert_text(offer_named(offers, "a100")->qos.items->name, "gpu");
    assert_true(offer_named(offers, "second")->needs_account);
    assert_int_equal(qos_named(profile.qos, "high")->surcharge, 3 * MILLION);
}

static const struct nodes *nodes_of(const struct survey *survey, const char *offer)
{
    FOR_EACH (nodes, survey->nodes)
        if (offer_reaches(offer_named(survey->offers, offer), nodes))
            return nodes;
    fail_msg("%s has no nodes", offer);
    return NULL;
}

static void test_the_queue_and_the_nodes_are_read(void **state)
{
    struct agent agent = discovered_agent();
    struct survey survey = { .offers = agent.profile.offers };
    struct listing listing = { 0 };

    assert_ok(slurm_scheduler.list(arena, &agent, (struct tracked_attempts){ 0 }, &listing, err));
    const struct scheduler_job *own = listing_find(&listing, "0123456789abcdef", NULL);

    assert_text(own->id, "7");
    assert_int_equal(own->state, LISTED_ACTIVE);
    assert_int_equal(own->time_s, 20 * 60);

    assert_ok(slurm_scheduler.survey(arena, &agent, &listing, &survey, err));
    assert_int_equal(offer_named(survey.offers, "v100")->queued, 10);
    assert_int_equal(offer_named(survey.offers, "v100")->gpus_used, 4);
    assert_true(offer_named(survey.offers, "old")->is_stopped);
    assert_int_equal(nodes_of(&survey, "v100")->gpus_free, 0);
    assert_int_equal(nodes_of(&survey, "shared")->gpus_free, 1);
    assert_int_equal(nodes_of(&survey, "shared")->cpus_free, 16);
    assert_int_equal(nodes_of(&survey, "shared")->mem_free_mib, 96000);
}

static void test_the_records_say_what_was_allocated(void **state)
{
    struct agent agent = discovered_agent();
    struct scheduler_records runs = { 0 };
    struct texts found = { 0 };

    assert_ok(slurm_scheduler.read_history(arena, &agent, (struct period){ 1, 2 }, &runs, err));
    FOR_EACH (run, runs)
        LIST_ADD(arena, found,
                 text_format(arena, "%s: %d s, %d GPUs, billing %d, %s, exit %d", run->id,
                             (int)run->elapsed_s, (int)run->resources.gpus, (int)run->billing,
                             run->qos, (int)run->exit_code));
    assert_text(texts_join(arena, found, "\n"), "1: 2 s, 4 GPUs, billing 64, normal, exit 0\n"
                                                "2: 2 s, 0 GPUs, billing 18, normal, exit 0\n"
                                                "3: 2 s, 1 GPUs, billing 18, high, exit 0\n"
                                                "4: 2 s, 1 GPUs, billing 11, normal, exit 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_offers_have_the_sites_rules),
        TEST(test_the_queue_and_the_nodes_are_read),
        TEST(test_the_records_say_what_was_allocated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
