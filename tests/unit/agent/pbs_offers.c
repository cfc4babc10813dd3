#include "scheduler/pbs/offers.h"

#include <inttypes.h>

#include "offer_support.h"
#include "pbs_support.h"

#define OPEN "\n enabled = True\n started = True\n"

/* Whatever is left out is as it was recorded. */
static struct pbs_server server_of(const struct flavour *flavour, struct pbs_answers answers)
{
    const char *description = replay(flavour, "qstat-Bf", "qstat -Bf").out;
    struct pbs_server server = { .stanza = stanzas_read(arena, description, "Server: ").items[0] };

    answers.queues = text_or(answers.queues, replay(flavour, "qstat-Qf", "qstat -Qf").out);
    answers.jobs = text_or(answers.jobs, "");
    LIST_ADD(arena, server.addresses, "");
    LIST_ADD(arena, server.addresses, server.stanza.name);
    pbs_read_server(arena, flavour, &answers, &server);
    return server;
}

static struct offers discover(struct pbs_server server, const char *groups)
{
    return checked(pbs_discover_offers(arena, &server, &(struct pbs_user){ "ada", words(groups) }));
}

static struct survey survey_of(struct pbs_server server, struct offer offer)
{
    struct survey survey = { .scheduler = "pbs", .work_dir = "/w" };

    offer.name = "o";
    LIST_ADD(arena, survey.offers, offer);
    pbs_fill_survey(arena, &server, "ada", &survey);
    assert_ok(survey_check(&survey, err));
    return survey;
}

/* Free and total GPUs, then free CPUs, of each group of nodes. */
static const char *free_in(struct pbs_server server, struct offer offer)
{
    struct survey survey = survey_of(server, offer);
    struct texts groups = { 0 };

    FOR_EACH (nodes, survey.nodes)
        LIST_ADD(arena, groups,
                 text_format(arena, "%" PRId64 "/%" PRId64 ":%" PRId64,
                             nodes->gpus_free * nodes->count, nodes->gpus * nodes->count,
                             nodes->cpus_free * nodes->count));
    return texts_join(arena, groups, " ");
}

static const char *pro_node(const char *name, int gpus, const char *more)
{
    return text_format(arena,
                       "%s\n state = free\n resources_available.ncpus = 8\n"
                       " resources_available.ngpus = %d\n %s\n\n",
                       name, gpus, more);
}

static struct pbs_server rudens(const char *recording, const char *jobs)
{
    return server_of(TORQUE,
                     (struct pbs_answers){ .nodes = replay(TORQUE, recording, "pbsnodes -a").out,
                                           .jobs = jobs });
}

static void test_a_queue_for_a_group_is_offered_only_to_its_members(void **state)
{
    struct pbs_server server = server_of(
        PRO, (struct pbs_answers){ .nodes = replay(PRO, "pbsnodes-av-free", "pbsnodes").out });
    struct offers offers = discover(server, "ada deeplearning");

    assert_string_equal(names(discover(server, "ada")), "workq");
    assert_string_equal(names(offers), "workq dljun");
    assert_string_equal(offers.items[1].gpu, "unknown");
    assert_int_equal(offers.items[1].max_time_s, 400 * 3600);
    assert_string_equal(texts_join(arena, offers.items[1].options, "|"),
                        "-W group_list=deeplearning");
    assert_int_equal(discover(server, "deeplearning").items[1].options.count, 0);
}

static void test_torques_models_are_found_in_properties(void **state)
{
    struct offers offers = discover(rudens("pbsnodes-free", NULL), "ada");
    const struct offer *v100 = offer_named(offers, "batch-v100");

    assert_string_equal(names(offers), "batch-v100 batch-k40 batch-a100");
    assert_string_equal(v100->gres, "v100");
    assert_int_equal(v100->gpu_mem_gb, 16);
    assert_int_equal(v100->default_time_s, 3600);
}

static void test_queues_lead_to_their_own_nodes(void **state)
{
    struct pbs_answers answers = {
        .queues =
            "Queue: workq\n route_destinations = big,workq" OPEN
            "Queue: big\n from_route_only = True" OPEN "Queue: gpu\n default_chunk.Qlist = gpu\n"
            " max_run_res.ngpus = [u:PBS_GENERIC=4]\n max_run_res.ngpus = [u:bob=9]" OPEN
            "Queue: bobs\n acl_user_enable = True\n acl_users = bob@*,-ada" OPEN
            "Queue: closed\n enabled = False\n",
        .nodes = text_format(arena, "Welcome to the cluster\n%s%s%s",
                             pro_node("a", 2, "queue = big\n resources_available.gputype = K80"),
                             pro_node("b", 4,
                                      "resources_available.Qlist = cpu,gpu\n"
                                      " resources_available.gpu_type = A100_80GB"),
                             pro_node("c", 0, "resources_available.Qlist = cpu")),
    };
    struct offers offers = discover(server_of(PRO, answers), "ada");

    assert_string_equal(names(offers), "workq gpu");
    assert_string_equal(offers.items[0].gres, "gputype=K80");
    assert_string_equal(offers.items[1].gres, "gpu_type=A100_80GB");
    assert_int_equal(offers.items[1].gpu_mem_gb, 80);
    assert_int_equal(offers.items[1].max_gpus, 4);
}

static void test_pbspro_counts_what_is_assigned_whatever_the_state_says(void **state)
{
    const struct {
        const char *recording, *partition, *free;
    } cases[] = {
        { "pbsnodes-av-free", NULL, "6/6:48" },
        { "pbsnodes-av-partly-used", "dljun@n060", "1/6:39" },
        { "pbsnodes-av-offline", "dljun", "0/6:0" },
        { "pbsnodes-av-down", "dljun", "0/6:0" },
        { "pbsnodes-av-free", "dljun@elsewhere", "" },
        { "pbsnodes-av-free", "nosuch", "" },
    };

    for (EACH_CASE(c, cases)) {
        struct pbs_answers answers = { .nodes = replay(PRO, c->recording, "pbsnodes").out };

        assert_string_equal(free_in(server_of(PRO, answers),
                                    (struct offer){ .partition = c->partition, .gpu = "v100" }),
                            c->free);
    }
}

static void test_torque_counts_gpus_from_jobs_and_from_cards(void **state)
{
    const char *jobs = "Job Id: 7.rudens\n job_state = R\n exec_gpus = wn59-gpu/1+wn59-gpu/0\n";
    struct offer v100 = { .gpu = "v100" };

    assert_string_equal(free_in(rudens("pbsnodes-free", NULL), v100), "8/8:64");
    assert_string_equal(free_in(rudens("pbsnodes-partly-used", jobs), v100), "2/4:24 1/4:24");
    assert_string_equal(free_in(rudens("pbsnodes-partly-used", NULL), v100), "3/4:24 1/4:24");
    assert_contains(free_in(rudens("pbsnodes-offline", NULL), v100), "0/4:0 ");
}

static void test_the_ranges_of_newer_torque_are_counted(void **state)
{
    struct pbs_answers answers = {
        .nodes = "wn-1\n state = free\n np = 32\n gpus = 4\n status = a=1,physmem=8388608kb,b=2\n"
                 " jobs = 0-3,8/7.ui-1,4-5/8[2].ui-1\n",
        .jobs = "Job Id: 7.ui-1\n job_state = R\n exec_gpus = wn-1-gpu/0-1+wn-11-gpu/3\n"
                " Resource_List.mem = 6gb\n Resource_List.nodect = 2\n"
                "Job Id: 8[2].ui-1\n job_state = R\n exec_gpus = wn-1-gpu/1\n",
    };
    struct pbs_server server = server_of(TORQUE, answers);

    assert_string_equal(free_in(server, (struct offer){ 0 }), "2/4:25");
    assert_int_equal(survey_of(server, (struct offer){ 0 }).nodes.items[0].mem_free_mib, 5 * 1024);
}

static void test_an_offer_reaches_the_nodes_that_it_asks_for(void **state)
{
    const struct {
        struct offer offer;
        const char *free, *gres;
    } cases[] = {
        { { .gpu = "k40" }, "2/2:24", "k40" },
        { { .gpu = "h100" }, "", NULL },
        { { .gpu = "k40", .gres = "shared,feature=k40" }, "2/2:24", "shared,feature=k40" },
        { { .options = TEXTS("-l feature=k40|v100") }, "8/8:64 2/2:24", NULL },
        { { .options = TEXTS("-p 10", "-l feature=!v100,pmem=1gb") }, "2/2:24 0/4:0", NULL },
    };
    struct pbs_server server = rudens("pbsnodes-free", NULL);

    for (EACH_CASE(c, cases)) {
        assert_string_equal(free_in(server, c->offer), c->free);
        assert_text(survey_of(server, c->offer).offers.items[0].gres, c->gres);
    }
}

static void test_only_jobs_that_wait_for_the_same_nodes_are_in_the_way(void **state)
{
    const struct {
        const char *job;
        int64_t queued, gpus_used;
    } cases[] = {
        { "Q\n Resource_List.nodes = 1:ppn=8:gpus=1:shared", 1, 0 },
        { "Q\n Resource_List.nodes = wn59:gpus=1", 1, 0 },
        { "Q\n Resource_List.nodes = 1:gpus=1\n Resource_List.feature = k40", 0, 0 },
        { "Q\n comment = Not Running: User has reached queue running job limit", 0, 0 },
        { "H", 0, 0 },
        { "R\n Job_Owner = ada@ui\n Resource_List.nodes = 2:gpus=2+wn01:gpus=1", 0, 5 },
        { "R\n Job_Owner = bob@ui\n Resource_List.nodes = 1:gpus=2", 0, 0 },
        { "C\n Job_Owner = ada@ui\n Resource_List.nodes = 1:gpus=2", 0, 0 },
    };

    for (EACH_CASE(c, cases)) {
        const char *job =
            text_format(arena, "Job Id: 1.r\n queue = batch\n job_state = %s", c->job);
        struct survey survey =
            survey_of(rudens("pbsnodes-free", job), (struct offer){ .gpu = "v100" });

        assert_int_equal(survey.offers.items[0].queued, c->queued);
        assert_int_equal(survey.offers.items[0].gpus_used, c->gpus_used);
    }
}

static void test_a_pbspro_job_that_can_never_run_is_in_nobodys_way(void **state)
{
    struct pbs_answers answers = {
        .nodes = replay(PRO, "pbsnodes-av-partly-used", "pbsnodes").out,
        .jobs = text_format(arena, "%s%s", replay(PRO, "qstat-f-Q", "qstat").out,
                            replay(PRO, "qstat-f-Q-can-never-run", "qstat").out),
    };

    assert_int_equal(survey_of(server_of(PRO, answers), (struct offer){ 0 }).offers.items[0].queued,
                     1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_queue_for_a_group_is_offered_only_to_its_members),
        TEST(test_torques_models_are_found_in_properties),
        TEST(test_queues_lead_to_their_own_nodes),
        TEST(test_pbspro_counts_what_is_assigned_whatever_the_state_says),
        TEST(test_torque_counts_gpus_from_jobs_and_from_cards),
        TEST(test_the_ranges_of_newer_torque_are_counted),
        TEST(test_an_offer_reaches_the_nodes_that_it_asks_for),
        TEST(test_only_jobs_that_wait_for_the_same_nodes_are_in_the_way),
        TEST(test_a_pbspro_job_that_can_never_run_is_in_nobodys_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
