#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>
#include <glib/gstdio.h>
#undef fail

#include "common/settings/settings_table.h"

static struct settings settings;
static struct error error;
static char user_file[PATH_MAX];

static bool load(const char *file, const char *spec)
{
    FILE *stream = fopen(user_file, "w");
    fputs(file, stream);
    fclose(stream);
    error.message[0] = 0;
    return settings_load(&settings, spec, &error);
}

static void assert_means(const char *file, const char *spec, const char *clean_spec)
{
    load(file, spec);
    assert_string_equal(error.message, "");
    g_autofree char *written = settings_to_spec(&settings);
    assert_string_equal(written, clean_spec);
}

static void assert_refused(const char *file, const char *spec, const char *part)
{
    assert_false(load(file, spec));
    if (!strstr(error.message, part))
        assert_string_equal(error.message, part);
}

static void defaults_are_as_documented(void **state G_GNUC_UNUSED)
{
    assert_true(load("", NULL));
    assert_int_equal(settings.event_count, 1);
    assert_string_equal(settings.events[0].name, "CPUTIME");
    assert_int_equal(settings.events[0].frequency, 300);
    assert_string_equal(settings.local_dir, "/dev/shm");
    assert_int_equal(settings.local_size, 512 << 20);
    assert_true(settings.copy_sources && settings.enabled && !settings.trace);
    assert_null(settings_exemption(&settings, "app"));
}

static void a_flag_may_stand_among_the_events(void **state G_GNUC_UNUSED)
{
    assert_true(load("events = REALTIME, trace", NULL));
    assert_int_equal(settings.event_count, 1);
    assert_true(settings.trace);
}

static void spec_sets_the_members(void **state G_GNUC_UNUSED)
{
    assert_true(load("", "cache_misses@200000,CYCLES@f100,delay=1.5s,local-size=2G,reduce=job"));
    assert_int_equal(settings.event_count, 2);
    assert_string_equal(settings.events[0].name, "CACHE-MISSES");
    assert_int_equal(settings.events[0].period, 200000);
    assert_int_equal(settings.events[1].frequency, 100);
    assert_int_equal(settings.delay_ns, 1500000000);
    assert_int_equal(settings.local_size, 2ULL << 30);
    assert_int_equal(settings.reduce, REDUCE_JOB);
}

static void spec_may_be_typed_loosely(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"", "CPUTIME"},
        {"(null)", "CPUTIME"},
        {" , ,", "CPUTIME"},
        {" CYCLES @ f100 , Trace, ", "CYCLES@f100,trace"},
        {"CYCLES,CYCLES", "CYCLES"},
        {"MEASURE_ONLY = On,no_sources", "CPUTIME,measure-only,copy-sources=no"},
        {"delay=500 MS,duration=90", "CPUTIME,delay=500ms,duration=90s"},
        {"duration=0.5h,local-size=1024", "CPUTIME,duration=30m,local-size=1G"},
        {"out = my runs/a\\,b@c=d ", "CPUTIME,out=my runs/a\\,b@c=d"},
        {"out=~/run", "CPUTIME,out=/home/someone/run"},
        {"perf::TASK-CLOCK:u=1@f10", "events=perf::TASK-CLOCK:u=1@f10"},
        {"source-map=/a=/b,source-map=/c=", "CPUTIME,source-map=/a=/b,source-map=/c="},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_means("", cases[i][0], cases[i][1]);
}

static void a_bad_spec_names_its_bad_part(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"trace,CYLCES@f100", "'CYLCES'; the nearest is 'CYCLES'"},
        {"CYCLES,trase", "'trase'; the nearest is 'trace'"},
        {"CYCLES trace", "commas go between"},
        {"CYCLES@fast", "'@fast'"},
        {"CYCLES@f1,cycles@f2", "CYCLES is named twice"},
        {"CPUTIME@f10001", "highest rate is @f10000"},
        {"trace@5", "takes no '@'"},
        {"trace=maybe", "yes or no, not 'maybe'"},
        {"out", "as in out=DIR"},
        {"out=a\nb", "control character"},
        {"delay=-1s", "not '-1s'"},
        {"delay=nan", "not 'nan'"},
        {"local-size=64 furlongs", "not '64 furlongs'"},
        {"local-size=1e30", "from 1M to 1T"},
        {"reduce=there", "auto|here|step|job"},
        {"source-map=/a", "OLD=NEW"},
        {"allow-copies", "only the site's"},
        {"a::1,a::2,a::3,a::4,a::5,a::6,a::7,a::8,a::9", "'a::9' is one event too many"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused("", cases[i][0], cases[i][1]);
    g_autofree char *long_word = g_strnfill(100000, 'x');
    assert_refused("", long_word, "longer than 4095 bytes");
}

static int apply_options(const char *line)
{
    g_auto(GStrv) argv = g_strsplit(line, " ", 0);
    assert_true(load("events = REALTIME", NULL));
    return settings_apply_options(&settings, (int)g_strv_length(argv), argv, &error);
}

static void options_mean_what_spec_does(void **state G_GNUC_UNUSED)
{
    assert_int_equal(apply_options("run -te CYCLES,BRANCHES --event=PAPI_X --out d -- -app -t"), 7);
    g_autofree char *spec = settings_to_spec(&settings);
    assert_string_equal(spec, "CYCLES,BRANCHES,PAPI_X,trace,out=d");
    assert_int_equal(apply_options("run --no-sources app --bad"), 2);
    assert_int_equal(apply_options("run -L"), OPTIONS_ASK_EVENTS);
    assert_int_equal(apply_options("run --help"), OPTIONS_ASK_HELP);
    assert_int_equal(apply_options("run -o"), OPTIONS_FAILED);
    assert_string_equal(error.message, "-o needs a value");
    assert_int_equal(apply_options("run -x app"), OPTIONS_FAILED);
    assert_string_equal(error.message, "unknown option '-x'");
}

static void files_may_be_typed_loosely(void **state G_GNUC_UNUSED)
{
    static const char *const files[] = {
        "events = CYCLES@f100, BRANCHES\ntrace = yes\nout-dir = /my runs\n",
        "\xef\xbb\xbf"
        "events=CYCLES@f100,BRANCHES\r\ntrace=yes\r\nout-dir=/my runs",
        "events=CYCLES@f100,BRANCHES,\rtrace\xc2\xa0=1\rout-dir=/my runs\r",
        "# note\n\n\t EVENT\tCYCLES@f100\nevent: BRANCHES\n; note\nTrace\nOut_Dir  =  /my runs  \n",
        "events = \"CYCLES@f100\", 'BRANCHES' # a, b\ntrace # c\nout-dir = \"/my runs\" ; d\n",
        "events = \"CYCLES@f100, BRANCHES\"\ntrace = True\nout-dir = /${WHOSE} runs\n"
        "out-dir = /$NOT_SET\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_means(files[i], NULL, "CYCLES@f100,BRANCHES,trace,out-dir=/my runs");
    assert_means("out-dir = /$WHOSE/a#1,it's$", NULL, "CPUTIME,out-dir=/my/a#1\\,it's$");
}

static void patterns_are_parted_as_they_were_meant(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"exclude = ssh  scp , cp # mv", "CPUTIME,exclude=ssh,exclude=scp,exclude=cp"},
        {"exclude = sh /bin/ssh /my apps/*",
         "CPUTIME,exclude=sh,exclude=/bin/ssh,exclude=/my apps/*"},
        {"exclude = “a b” ‘c,d’ 'e' it’s",
         "CPUTIME,exclude=a b,exclude=c\\,d,exclude=e,exclude=it’s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_means(cases[i][0], NULL, cases[i][1]);
    assert_refused("exclude = \"ssh, scp", NULL, "line 1: the quote \" is not closed");
}

static void a_bad_file_is_named_with_its_line(void **state G_GNUC_UNUSED)
{
    assert_refused("\r\n# note\r\ntrase = yes", NULL,
                   "profile-hpc.conf, line 3: unknown setting 'trase'; the nearest is 'trace'");
    assert_refused("highest-rate = 5", NULL, "line 1: only the site's");
    assert_refused("out = here", NULL, "line 1: out is for one run");
    g_autofree char *large = g_strnfill(70000, '\n');
    assert_refused(large, NULL, "larger than 64 KiB");
}

static void spec_lies_over_the_file(void **state G_GNUC_UNUSED)
{
    assert_means("events = CYCLES\ntrace\nexclude = cp", "REALTIME,no-trace,exclude=/opt/*",
                 "REALTIME,trace=no,exclude=cp,exclude=/opt/*");
    assert_non_null(settings_exemption(&settings, "/bin/cp"));
    assert_non_null(settings_exemption(&settings, "/opt/bin/app"));
    assert_null(settings_exemption(&settings, "/cp/scp"));
}

int main(void)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_setenv("XDG_CONFIG_HOME", directory, TRUE);
    g_setenv("HOME", "/home/someone", TRUE);
    g_setenv("WHOSE", "my", TRUE);
    settings_file_path(LAYER_USER, user_file);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_as_documented),
        cmocka_unit_test(a_flag_may_stand_among_the_events),
        cmocka_unit_test(spec_sets_the_members),
        cmocka_unit_test(spec_may_be_typed_loosely),
        cmocka_unit_test(a_bad_spec_names_its_bad_part),
        cmocka_unit_test(options_mean_what_spec_does),
        cmocka_unit_test(files_may_be_typed_loosely),
        cmocka_unit_test(patterns_are_parted_as_they_were_meant),
        cmocka_unit_test(a_bad_file_is_named_with_its_line),
        cmocka_unit_test(spec_lies_over_the_file),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    g_remove(user_file);
    g_rmdir(directory);
    return failed;
}
