#include "common/util/secrets.h"

#include "tests/unit/scratch.h"

/* The words of `line` as they are recorded, split again as a shell would, with '|' between them. */
static char *recorded(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, "|", -1);
    AUTO_BUFFER text = {0};
    struct secrets_state state = {0};
    for (char **word = words; *word; word++) {
        secrets_put_word(&text, *word, &state);
        buffer_put(&text, " ", 1);
    }
    buffer_put_string(&text, "");
    g_auto(GStrv) again = NULL;
    assert_true(g_shell_parse_argv((char *)text.data, NULL, &again, NULL));
    return g_strjoinv("|", again);
}

static void secrets_are_masked(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--token=s3cret|in", "--token=***|in"},
        {"--token=12|--password=two words,a=b", "--token=***|--password=***"},
        {"--password|s3cret|in|-passwd|-s3cret", "--password|***|in|-passwd|***"},
        {"-Dapi.key=s3|-DdbPassword=s3|--APIKey|s3", "-Dapi.key=***|-DdbPassword=***|--APIKey|***"},
        {"env|API_KEY=s3|PGPASSWORD=s3|MYSQL_PWD=s3",
         "env|API_KEY=***|PGPASSWORD=***|MYSQL_PWD=***"},
        {"AWS_SECRET_ACCESS_KEY=s3|HF_TOKEN_2=s3", "AWS_SECRET_ACCESS_KEY=***|HF_TOKEN_2=***"},
        {"--key|s3|--db-pass=1234|--auth=s3", "--key|***|--db-pass=***|--auth=***"},
        {"--token-value=0123456789abcdef|+wandb.key=s3", "--token-value=***|+wandb.key=***"},
        {"--db=postgres://me:s3@c@host:5432/a@b", "--db=postgres://me:***@host:5432/a@b"},
        {"ftp://me:s3/cret@host/a", "ftp://me:***@host/a"},
        {"https://0123456789abcdefgh@host/a", "https://***@host/a"},
        {"https://host/a?x=1&access_token=s3&y=2", "https://host/a?x=1&access_token=***&y=2"},
        {"--export=ALL,TOKEN=s3,cret,A=1", "--export=ALL,TOKEN=***,A=1"},
        {"-H|Authorization: Bearer s3|--header=X-Api-Key: s3",
         "-H|Authorization: ***|--header=X-Api-Key: ***"},
        {"-u|me:s3cret|--user=me:s3cret", "-u|me:***|--user=me:***"},
        {"{\"n\":1,\"token\":\"s3\"}|{\"secret\": \"s3 \\\" cret\", \"n\": 1}",
         "{\"n\":1,\"token\":\"***\"}|{\"secret\": \"***\", \"n\": 1}"},
        {"sh|-c|API_KEY=s3 app --token s3 \"a b\"; b --password='s3 cret' >log",
         "sh|-c|API_KEY=*** app --token *** \"a b\"; b --password=*** >log"},
        {"bash|-lc|TOKEN=s3;app --token \\\n  s3", "bash|-lc|TOKEN=***;app --token \\\n  ***"},
        {"sh|-c|ssh n1 \"app --secret 's3 cret' -n 2\"", "sh|-c|ssh n1 'app --secret *** -n 2'"},
        {"--wrap=app --token s3 -v", "--wrap=app --token *** -v"},
        {"python|-c|login(password='s3 cret'); token = \"s3\"",
         "python|-c|login(password=***); token = \"***\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = recorded(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
    }
}

static void ordinary_words_are_kept(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "--keyframes=3|--max-tokens|100|--tokenizer|bpe|--monkey=x|--author|me|--bypass=yes",
        "--key=2,3|--pass|1|--passes=3|--sort-key|name|--key-column|id|--low-pass=0.25Hz",
        "--password-file|p.txt|--token-count=3|--token-dropout|0.1|--eos-token|</s>",
        "--no-password|in.dat|--use-token|in.dat|--password|--verbose|--token=",
        "--pwd|/tmp|PWD=/tmp|secret.txt|password|next|-u|1000:1000",
        "https://host:8080/a@b|ssh://git@host/x|me@host:dir",
        "sh|-c|echo \"it's\" $(date) 'a  b' \\; >x; app --password; ls",
        "|it's|\\|\"|a 'b|a \\",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = recorded(cases[i]);
        assert_string_equal(text, cases[i]);
    }
}

static void no_text_around_an_option_reveals_it(void **state)
{
    (void)state;
    static const char *const pieces[] = {"'",  "\"", "\\", " ",  "=",     ":",  "://", "@",
                                         "-c", "a",  ";",  "\n", "token", "--", "-u",  ","};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) line = g_string_new("sh|-c|app --token=s3cret ");
        for (int count = g_rand_int_range(random, 0, 20); count; count--)
            g_string_append(line, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_string_append(line, "|--password|s3cret");
        g_autofree char *text = recorded(line->str);
        assert_null(strstr(text, "s3cret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(ordinary_words_are_kept),
        cmocka_unit_test(no_text_around_an_option_reveals_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
