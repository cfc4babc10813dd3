#include "support.h"

#include "berth/base/credentials.h"
#include "berth/model/shared_spec.h"

/* Made up here, so that no scanner takes this file for a leak. */
#define RANDOM "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7"
#define HEX40 "0123456789abcdef0123456789abcdef01234567"
#define PEM(what)                                                                                  \
    "-----" what " OPENSSH PRIVATE "                                                               \
    "KEY-----"

static void test_a_variable_is_a_credential_by_its_name_or_value(void **state)
{
    struct texts yes =
        words("WANDB_API_KEY HF_TOKEN HUGGING_FACE_HUB_TOKEN AWS_SECRET_ACCESS_KEY "
              "AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN PGPASSWORD DB_PASS MYSQL_PWD TOKEN "
              "KAGGLE_KEY CLIENT_SECRET api_key OPENAI_API_KEY_2 hfToken GH_PAT "
              "PASSWORD SECRET SECRET_KEY_BASE USE_AUTH_TOKEN");
    struct texts no = words("MAX_TOKENS EOS_TOKEN TOKENIZERS_PARALLELISM PAD_TOKEN_ID KEY PWD "
                            "HF_TOKEN_PATH PASSWORD_FILE LABEL_KEY SORT_KEY NUM_PASSES SECOND_PASS "
                            "MONKEY KEYWORD TOKENIZER USE_TOKEN AUTHOR MAX_NEW_TOKENS BYPASS _");

    FOR_EACH (name, yes)
        assert_text(is_credential_variable(text_format(arena, "%s=x", *name)) ? *name : NULL,
                    *name);
    FOR_EACH (name, no)
        assert_text(is_credential_variable(text_format(arena, "%s=x", *name)) ? *name : NULL, NULL);
    assert_true(is_credential_variable("URL=postgres://ada:hunter2@db/lab"));
    assert_true(is_credential_variable("ANY=hf_" RANDOM));
    struct texts by_value = words("SERVICE_KEY API_KEY_OPENROUTER HF_TOKEN_WRITE REWARD_KEY");

    FOR_EACH (name, by_value) {
        assert_true(is_credential_variable(text_format(arena, "%s=" HEX40, *name)));
        assert_true(is_credential_variable(text_format(arena, "%s=k-12345678", *name)));
        assert_false(is_credential_variable(text_format(arena, "%s=val/top1_acc", *name)));
    }
    assert_false(is_credential_variable("PASSWORD_FILE=secrets/2024-01-01"));
    assert_false(is_credential_variable("HF_TOKEN="));
    assert_false(is_credential_variable("HF_TOKEN=false"));
}

static void test_a_literal_is_masked_and_nothing_around_it(void **state)
{
    static const char *const cases[][2] = {
        { "export HF_TOKEN=hunter2; ls", "export HF_TOKEN=***; ls" },
        { "PGPASSWORD='two words' psql", "PGPASSWORD='***' psql" },
        { "A=1\r\nAPI_KEY=\"abc$def1\"\r\n", "A=1\r\nAPI_KEY=\"***\"\r\n" },
        { "#SBATCH --export=ALL,WANDB_API_KEY=abcdef,A=b",
          "#SBATCH --export=ALL,WANDB_API_KEY=***,A=b" },
        { "x=${HF_TOKEN:-" RANDOM "}", "x=${HF_TOKEN:-***}" },
        { "train --token " RANDOM " --lr 1", "train --token *** --lr 1" },
        { "train --password=letmein", "train --password=***" },
        { "setenv API_KEY " RANDOM, "setenv API_KEY ***" },
        { "wandb login " HEX40, "wandb login ***" },
        { "wandb login --relogin " HEX40, "wandb login --relogin ***" },
        { "wandb.login(key=\"" HEX40 "\")", "wandb.login(key=\"***\")" },
        { "login('hf_" RANDOM "')", "login('***')" },
        { "k = 'sk-proj-" RANDOM "'", "k = '***'" },
        { "AKIA"
          "ABCDEFGHIJ012345",
          "***" },
        { "os.environ[\"API_KEY\"] = \"s3cr3t-w0rd\"", "os.environ[\"API_KEY\"] = \"***\"" },
        { "{\\\"password\\\": \\\"hunter22\\\"}", "{\\\"password\\\": \\\"***\\\"}" },
        { "api_key: " RANDOM "\n", "api_key: ***\n" },
        { "git clone https://ada:hunter2@host/x", "git clone https://ada:***@host/x" },
        { "curl -H 'Authorization: Bearer " RANDOM "'", "curl -H 'Authorization: Bearer ***'" },
        { "machine m login ada password " HEX40, "machine m login ada password ***" },
        { "os.getenv('WANDB_API_KEY', '" HEX40 "')", "os.getenv('WANDB_API_KEY', '***')" },
        { "api_key: str = \"" HEX40 "\"", "api_key: str = \"***\"" },
        { "add(\"--api_key\", default=\"" HEX40 "\")", "add(\"--api_key\", default=\"***\")" },
        { "TOKEN = \"" HEX40 "\"", "TOKEN = \"***\"" },
        { "API_KEY_WORK=" HEX40, "API_KEY_WORK=***" },
        { "password: Summer2024!\n", "password: ***\n" },
        { "train db.password=Summer2024 a=b", "train db.password=*** a=b" },
        { "DB_PASSWORD='Xk9(mQ2vLp' PGPASSWORD='$uperSecret9'",
          "DB_PASSWORD='***' PGPASSWORD='***'" },
        { "AWS_SECRET_ACCESS_KEY=/" RANDOM "/a+b1", "AWS_SECRET_ACCESS_KEY=***" },
        { "curl -u ada:Summer2024 x; sshpass -p letmein ssh",
          "curl -u ada:*** x; sshpass -p *** ssh" },
        { PEM("BEGIN") "\n" RANDOM "\nAA==\n" PEM("END"), PEM("BEGIN") "\n***\n" PEM("END") },
    };

    for (EACH_CASE(c, cases)) {
        assert_text(credentials_mask(arena, bytes_of((*c)[0]), 0, &(struct texts){ 0 }).data,
                    (*c)[1]);
        assert_false(is_credential_file("a", bytes_of((*c)[1])));
    }
}

static void test_ordinary_code_and_data_are_left_alone(void **state)
{
    static const char *const cases[] = {
        "export HF_TOKEN=$(cat ~/.token) API_KEY=\"$KEY\" SECRET=${X} PASSWORD=/run/secret",
        "export HF_TOKEN=your_token_here API_KEY=<key> TOKEN=... SECRET=changeme",
        "MAX_TOKENS=100000000 EOS_TOKEN='<|endoftext|>' DATA_KEY=images",
        "api_key = os.environ['OPENAI_API_KEY']; f(api_key=args.api_key, API_KEY=API_KEY)",
        "if password == 'something': secret_key = sha256_digest",
        "cache_key = \"resnet50_imagenet_v2\"; env = {\"api_key\": \"OPENAI_API_KEY\"}",
        "{\"token\": \"" HEX40 "\", \"sample_token\": \"" HEX40 "\"}",
        "Give the --token argument, or a password manually.",
        "pip install sk-learn-extra-models-and-tools; hf_hub_download_with_many_retries()",
        "git clone https://git@host/x http://localhost:8080/a@b https://ada:$PW@host",
        "if text.startswith('" PEM("BEGIN") "'):\n    pass",
        "train --ckpt-key resnet50_imagenet --trigger_token sks_person_01 --api-key token-abc123",
        "f(api_key=\"not-needed\"); login('hf_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx')",
        "f(getenv(\"API_KEY\"), \"meta-llama/Llama-3.1-8B-Instruct\", password='${PW}')",
        "docker run -u 1000:1000 x; python -u train.py; sort -u a:b; secret: Uint8Array",
        "AKIALLMKVAAGTRESPLKQWERTYHHH",
    };

    for (EACH_CASE(c, cases))
        assert_text(credentials_mask(arena, bytes_of(*c), 0, &(struct texts){ 0 }).data, *c);
}

static void test_a_file_is_a_credential_by_its_name(void **state)
{
    struct texts yes = words(".env a/.env.local prod.env .netrc id_rsa a/id_ed25519 tls.key "
                             ".aws/config a/.ssh/b kaggle.json secrets.yaml .docker/config.json");
    struct texts no = words(".env.example id_rsa.pub environment.yml .env/bin/python cacert.pem "
                            "tokenizer.json keys.py token/a secrets.py");

    FOR_EACH (path, yes)
        assert_text(is_credential_file(*path, bytes_of("")) ? *path : NULL, *path);
    FOR_EACH (path, no)
        assert_text(is_credential_file(*path, bytes_of("")) ? *path : NULL, NULL);
}

static void test_a_file_is_a_credential_by_its_contents(void **state)
{
    struct bytes example = bytes_of("{\"code\": \"f(password=\\\"password123\\\")\"}\n");
    struct texts values = { 0 };

    assert_true(is_credential_file("a.py", example));
    assert_false(is_credential_file("data/a.jsonl", example));
    assert_true(is_credential_file("data/a.csv", bytes_of("ada,hf_" RANDOM "\n")));
    assert_true(is_credential_file("a/.wandb_key", bytes_of("\xef\xbb\xbf" HEX40 "\r\n")));
    assert_false(is_credential_file("keys/commit.txt", bytes_of(HEX40 "\n")));
    assert_false(is_credential_file("keywords.txt", bytes_of("classification\n")));
    credential_file_values(arena, ".env",
                           bytes_of("A=" HEX40 "\r\nB=bert-base\nDB_PASSWORD=hunter22"), &values);
    assert_text(texts_join(arena, values, " "), "hunter22 " HEX40);
}

static void test_a_secret_is_masked_wherever_a_spec_has_its_value(void **state)
{
    struct spec spec = { "a", .argv = words("train --wandb open-sesame x=1234567 plain-words"),
                         .script = bytes_of("echo open-sesame\n"),
                         .variables = words("DB_PASSWORD=a{b API_KEY=plain-words HF_TOKEN={lr}"),
                         .tasks.sweeps = words("lr=1,2") };

    assert_true(spec_make_shared(arena, &spec, words("W=open-sesame S=1234567")));
    assert_text(texts_join(arena, spec.argv, " "), "train --wandb *** x=1234567 ***");
    assert_text(spec.script.data, "echo ***\n");
    assert_text(texts_join(arena, spec.variables, " "), "HF_TOKEN={lr}");
}

static void test_the_labs_copy_of_a_spec_says_whether_it_can_still_run(void **state)
{
    struct spec plain = { "a", .argv = words("echo ***"), .variables = words("A=1") };
    struct spec header = { "a",
                           .script = bytes_of("#PBS -v API_KEY=x\nls ***.c\n  # HF_TOKEN=hunter2"),
                           .variables = words("API_KEY=x A=1 API_KEY=") };
    struct spec command = { "a", .argv = words("train --hf-token " RANDOM) };

    assert_false(spec_make_shared(arena, &plain, words("")));
    assert_true(spec_make_shared(arena, &header, words("")));
    assert_text(header.script.data, "#PBS -v API_KEY=***\nls ***.c\n  # HF_TOKEN=***");
    assert_text(texts_join(arena, header.variables, " "), "A=1");
    assert_text(texts_join(arena, header.secrets, " "), "API_KEY");
    assert_true(spec_make_shared(arena, &command, words("")));
    assert_text(command.argv.items[2], "***");
    assert_true(!plain.masked && !header.masked && command.masked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_variable_is_a_credential_by_its_name_or_value),
        TEST(test_a_literal_is_masked_and_nothing_around_it),
        TEST(test_ordinary_code_and_data_are_left_alone),
        TEST(test_a_file_is_a_credential_by_its_name),
        TEST(test_a_file_is_a_credential_by_its_contents),
        TEST(test_a_secret_is_masked_wherever_a_spec_has_its_value),
        TEST(test_the_labs_copy_of_a_spec_says_whether_it_can_still_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
