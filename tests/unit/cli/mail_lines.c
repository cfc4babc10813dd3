#include "script/header.h"

#include "support.h"

static void test_mail_lines_become_the_moments_to_be_told_of(void **state)
{
    const struct {
        const char *script, *events, *user, *unused;
    } cases[] = {
        { "#SBATCH --mail-type=END,FAIL --mail-user=a@b", "end fail", "a@b", "" },
        { "#SBATCH --mail-type all", "start end", NULL, "" },
        { "#SBATCH --mail-type=begin\n#SBATCH --mail-type=TIME_LIMIT", "start timeout", NULL, "" },
        { "#SBATCH --mail-type=END\n#SBATCH --mail-type=NONE", "", NULL, "" },
        { "#SBATCH --mail-type=END,TIME_LIMIT_90", "end", NULL, "--mail-type=TIME_LIMIT_90" },
        { "#SBATCH --mail-user=a@b", "", "a@b", "" },
        { "#PBS -m abe -M a@b,c@d", "fail start end", "a@b,c@d", "" },
        { "#PBS -M a@b", "fail", "a@b", "" },
        { "#PBS -M a@b\n#PBS -m b", "start", "a@b", "" },
        { "#PBS -m n\n#PBS -M a@b", "", "a@b", "" },
        { "#PBS -m ej", "end", NULL, "-m j" },
        { "#SBATCH -J a\n#PBS -m e", "end", NULL, "" },
    };
    struct header header;

    for (EACH_CASE(c, cases)) {
        assert_ok(header_read(arena, c->script, &(struct resources){ .gpus = NONE }, &header, err));
        assert_text(texts_join(arena, header.mail.events, " "), c->events);
        assert_text(header.mail.user, c->user);
        assert_text(texts_join(arena, header.unused, " "), c->unused);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_mail_lines_become_the_moments_to_be_told_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
