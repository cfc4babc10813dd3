#include "scheduler/pbs/offers.h"

#include <inttypes.h>

#include "offer_support.h"
#include "pbs_support.h"

#define OPEN "\n enabled = True\n started = True\n"

/* Whatever is left out is as it was recorded. */
static struct pbs_server server_of(const struct pbs_variant *variant, struct pbs_answers answers)
{
    const char *description = replay(variant, "qstat-Bf", "qstat -Bf").out;

    answers.queues = text_or(answers.queues, replay(variant, "qstat-Qf", "qstat -Qf").out);
    struct pbs_server server = server_from(arena, variant, answers);

    server.stanza = stanzas_of(arena, description, "Server: ").items[0];
    LIST_ADD(arena, server.addresses, server.stanza.name);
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
    pbs_fill_survey(arena, &server, &survey);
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

static const char *vnode(const char *host, int index, int gpus, const char *more)
{
    return pro_node(text_format(arena, "%s[%d]", host, index), gpus,
                    text_format(arena, "resources_available.host = %s\n %s", host, more));
}

#define NATURAL "g\n state = free\n resources_available.host = g\n resources_available.ncpus = "
#define A100 "resources_available.gpu_model = a100"

static void test_the_vnodes_of_a_host_are_one_node(void **state)
{
    const char *first = vnode("g", 0, 2, ""), *second = vnode("g", 1, 2, "");
    const struct {
        struct texts nodes;
        const char *offers, *free; /* the second is of the first offer */
    } cases[] = {
        { TEXTS(first, second), "workq", "4/4:16" },
        { TEXTS(NATURAL "0\n", first, second), "workq", "4/4:16" },
        { TEXTS(first, vnode("h", 0, 2, ""), second), "workq", "4/4:16 2/2:8" },
        { TEXTS(first, vnode("g", 1, 2, "resources_assigned.ngpus = 1")), "workq", "3/4:16" },
        { TEXTS(first, vnode("g", 1, 0, "")), "workq", "2/2:16" },
        { TEXTS(NATURAL "0\n resources_available.ngpus = 4\n",
                "g[0]\n state = free\n resources_available.host = g\n"
                " resources_available.ncpus = 8\n resources_available.ngpus = @g\n"),
          "workq", "4/4:8" },
        { TEXTS(first, vnode("g", 1, 2, "queue = dljun")), "workq", "2/2:8" },
        { TEXTS(vnode("g", 0, 2, A100), vnode("g", 1, 2, "resources_available.gpu_model = t4")),
          "workq-a100 workq-t4", "2/2:8" },
    };

    for (EACH_CASE(c, cases)) {
        struct pbs_server server =
            server_of(PRO, (struct pbs_answers){ .nodes = texts_join(arena, c->nodes, "") });
        struct offers offers = discover(server, "ada");

        assert_string_equal(names(offers), c->offers);
        assert_string_equal(free_in(server, offers.items[0]), c->free);
    }
}

static void test_gpus_are_not_free_without_a_cpu_and_some_memory(void **state)
{
    const struct {
        const char *nodes, *free;
    } cases[] = {
        { pro_node("a", 2, "resources_assigned.ncpus = 7"), "2/2:1" },
        { pro_node("a", 2, "resources_assigned.ncpus = 8"), "0/2:0" },
        { pro_node("a", 2, "resources_available.mem = 4gb\n resources_assigned.mem = 4194304kb"),
          "0/2:0" },
        { text_format(arena, "%s%s", vnode("g", 0, 2, ""),
                      "g[1]\n state = job-busy\n resources_available.host = g\n"
                      " resources_available.ncpus = 8\n resources_available.ngpus = 2\n"),
          "2/4:8" },
    };

    for (EACH_CASE(c, cases))
        assert_string_equal(
            free_in(server_of(PRO, (struct pbs_answers){ .nodes = c->nodes }), (struct offer){ 0 }),
            c->free);
}

static void test_a_queue_that_takes_or_starts_no_jobs_is_stopped(void **state)
{
    const struct {
        const char *queues;
        bool is_stopped;
        int64_t queued;
    } cases[] = {
        { "Queue: workq" OPEN, false, 1 },
        { "Queue: workq\n enabled = True\n started = False", true, 0 },
        { "Queue: workq\n enabled = False\n started = True", true, 1 },
        { "Queue: workq\n route_destinations = a" OPEN "Queue: a\n enabled = True", true, 0 },
        { "Queue: workq\n route_destinations = a,b" OPEN "Queue: a\n enabled = True\nQueue: b" OPEN,
          false, 1 },
    };

    for (EACH_CASE(c, cases)) {
        struct pbs_answers answers = { c->queues, pro_node("a", 2, ""),
                                       "Job Id: 1.s\n job_state = Q\n queue = workq\n" };
        struct survey survey = survey_of(server_of(PRO, answers), (struct offer){ 0 });

        assert_int_equal(survey.offers.items[0].is_stopped, c->is_stopped);
        assert_int_equal(survey.offers.items[0].queued, c->queued);
        assert_int_equal(survey.nodes.items[0].gpus_free, c->is_stopped ? 0 : 2);
    }
}

static void test_an_array_counts_as_its_queued_tasks(void **state)
{
    const struct {
        const char *state;
        int64_t queued, gpus_used;
    } cases[] = {
        { "Q\n array_state_count = Queued:500 Running:0 Exiting:0 Expired:0", 500, 0 },
        { "B\n array_state_count = Queued:40 Running:3 Exiting:0 Expired:2", 40, 6 },
        { "H\n array_state_count = Queued:500 Running:0 Exiting:0 Expired:0", 0, 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct pbs_answers answers = {
            .nodes = pro_node("a", 2, ""),
            .jobs = text_format(arena,
                                "Job Id: 1[].s\n Job_Owner = ada@s\n queue = workq\n"
                                " Resource_List.ngpus = 2\n job_state = %s\n",
                                c->state),
        };
        struct survey survey = survey_of(server_of(PRO, answers), (struct offer){ 0 });

        assert_int_equal(survey.offers.items[0].queued, c->queued);
        assert_int_equal(survey.offers.items[0].gpus_used, c->gpus_used);
    }
}

static void test_a_queue_is_hidden_unless_the_server_shows_others_jobs(void **state)
{
    const struct {
        const char *settings, *owner;
        bool hides_queue;
    } cases[] = {
        { "\nquery_other_jobs = True", "ada", false },
        { "\nquery_other_jobs = False", "ada", true },
        { "", "ada", true },
        { "", "bob", false }, /* as for an operator */
    };

    for (EACH_CASE(c, cases)) {
        struct pbs_server server = server_of(
            PRO, (struct pbs_answers){
                     .nodes = pro_node("a", 2, ""),
                     .jobs = text_format(arena, "Job Id: 1.s\n Job_Owner = %s@s\n", c->owner) });

        server.stanza.body = c->settings;
        assert_int_equal(
            survey_of(server, (struct offer){ .partition = "workq" }).offers.items[0].hides_queue,
            c->hides_queue);
    }
}

static void test_jobs_are_kept_as_sums_and_none_is_lost_however_many_kinds_there_are(void **state)
{
    const struct {
        const char *select; /* each job's number follows it */
        size_t kinds;
    } cases[] = { { "1:ngpus=1:mem=", 1 }, { "1:ngpus=1:label=x", 5001 } };

    for (EACH_CASE(c, cases)) {
        struct buf jobs = { .arena = arena };

        for (int i = 0; i < 8000; i++)
            buf_printf(&jobs,
                       "Job Id: %d.s\n job_state = Q\n queue = workq\n"
                       " Resource_List.select = %s%d\n",
                       i, c->select, i);
        struct pbs_server server = server_of(
            PRO, (struct pbs_answers){ .nodes = pro_node("a", 2, ""), .jobs = buf_text(&jobs) });

        assert_int_equal(server.load->demands.count, c->kinds);
        assert_int_equal(survey_of(server, (struct offer){ 0 }).offers.items[0].queued, 8000);
    }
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
        TEST(test_the_vnodes_of_a_host_are_one_node),
        TEST(test_gpus_are_not_free_without_a_cpu_and_some_memory),
        TEST(test_a_queue_that_takes_or_starts_no_jobs_is_stopped),
        TEST(test_an_array_counts_as_its_queued_tasks),
        TEST(test_a_queue_is_hidden_unless_the_server_shows_others_jobs),
        TEST(test_jobs_are_kept_as_sums_and_none_is_lost_however_many_kinds_there_are),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
