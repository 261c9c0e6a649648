/* A node session's states and locks, the launchers' table, and the choice of a result's directory.
 */
#include "pipeline/session/session.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "common/util/system.h"
#include "pipeline/session/completion.h"
#include "pipeline/session/result_dir.h"
#include "tests/unit/scratch.h"

static void arrive(struct session_control *control, uint64_t now)
{
    session_state_task_joined(control, now);
    session_state_task_arrived(control);
}

static void a_session_ends_when_all_tasks_are_written(void **state)
{
    (void)state;
    struct session_control control = {.run.local_count = 2};
    arrive(&control, SECOND);
    assert_false(session_state_may_end(&control, 1, true, 2 * SECOND));
    session_state_flushed(&control, 1);
    assert_true(session_state_is_flushed(&control));

    arrive(&control, 3 * SECOND);
    assert_false(session_state_is_flushed(&control));
    /* A file that was begun before the second task arrived ends nothing, written or not. */
    assert_false(session_state_may_end(&control, 1, true, 4 * SECOND));
    assert_false(session_state_may_end(&control, 1, false, 4 * SECOND));
    assert_true(session_state_may_end(&control, 2, true, 4 * SECOND));
    session_state_closed(&control);
    assert_int_equal(control.state, SESSION_CLOSED);
}

static void late_tasks_are_expected_until_the_timeout_or_the_end_of_the_run(void **state)
{
    (void)state;
    struct session_control control = {.run.local_count = 3};
    arrive(&control, SECOND);
    uint64_t deadline = SECOND + SESSION_LATE_TASK_TIMEOUT;
    assert_false(session_state_may_end(&control, 1, true, deadline - 1));
    assert_true(session_state_may_end(&control, 1, true, deadline));
    arrive(&control, deadline);
    session_state_end_reported(&control, 2, false);
    assert_false(session_state_may_end(&control, 2, true, deadline));
    session_state_end_reported(&control, 2, true);
    assert_true(session_state_may_end(&control, 2, true, deadline));
}

static void a_failed_flush_ends_the_session_with_one_error(void **state)
{
    (void)state;
    struct session_control control = {.run.local_count = 2};
    arrive(&control, 0);
    assert_true(session_state_expects_tasks(&control, 0));
    assert_true(session_state_may_end(&control, 1, false, 0));
    session_state_flush_failed(&control, &(struct error){.code = ENOSPC, .message = "full"});
    assert_int_equal(control.state, SESSION_UNFLUSHED);
    assert_false(session_state_expects_tasks(&control, 0));
    assert_true(session_state_take_error(&control));
    assert_false(session_state_take_error(&control));
    assert_string_equal(control.error.message, "full");
}

static void no_result_is_an_error_only_with_a_reason(void **state)
{
    (void)state;
    struct session_control control = {0};
    session_state_no_result(&control, NULL);
    assert_false(session_state_take_error(&control));
    session_state_no_result(&control, &(struct error){.code = ENODATA, .message = "only shells"});
    assert_true(session_state_take_error(&control));
    assert_string_equal(control.error.message, "only shells");
    assert_int_equal(control.state, SESSION_OPEN);
}

static void each_duty_is_taken_once(void **state)
{
    (void)state;
    struct session_control control = {0};
    assert_false(session_state_take_finish(&control) || session_state_take_roofs(&control));
    session_state_request_roofs(&control);
    session_state_end_reported(&control, 1, true);
    session_state_end_reported(&control, 2, false); /* must not withdraw it */
    for (int turn = 0; turn < 2; turn++) {
        assert_int_equal(session_state_take_finish(&control), turn == 0);
        assert_int_equal(session_state_take_roofs(&control), turn == 0);
        assert_int_equal(session_state_take_stop_report(&control), turn == 0);
        assert_int_equal(session_state_begin_writing(&control), turn == 1);
    }
}

static void a_lost_result_takes_its_markers_with_it(void **state)
{
    (void)state;
    struct session_control control = {0};
    session_state_result_claimed(&control, "/r");
    session_state_end_reported(&control, 3, false);
    assert_string_equal(control.result_dir, "/r");
    assert_int_equal(control.reported, 3);
    session_state_result_lost(&control);
    assert_string_equal(control.result_dir, "");
    assert_int_equal(control.reported, 0);
}

static void join(struct node_session *session, uint32_t rank)
{
    struct launch launch = {.run = {.key = "k", .node = "n", .local_count = 2}, .rank = rank};
    struct settings settings = {.local_dir = ".", .local_size = 1 << 24};
    struct error error;
    if (!session_join(session, &launch, &settings, "app", (char *[]){"app", NULL}, &error))
        fail_msg("%s", error.message);
    session_unlock(session);
}

static void ranks_share_a_session_and_one_writer_lock(void **state)
{
    (void)state;
    struct node_session first, second, again;
    join(&first, 0);
    join(&second, 1);
    join(&again, 0);
    assert_int_equal(second.number, first.number);
    assert_int_not_equal(again.number, first.number);

    int lock_fd = session_lock_writer(&first, false);
    assert_true(lock_fd >= 0);
    assert_int_equal(session_lock_writer(&second, false), -1);
    close(lock_fd);
    assert_return_code(close(session_lock_writer(&second, false)), errno);

    session_close(&first);
    assert_int_equal(second.control->state, SESSION_CLOSED);
    assert_int_equal(again.control->state, SESSION_OPEN);
    session_close(&again);
    assert_int_not_equal(access(first.path, F_OK), 0);
    session_free(&first);
    session_free(&second);
    session_free(&again);
}

static void a_killed_supervisor_stops_counting_as_running(void **state)
{
    (void)state;
    struct node_session session;
    join(&session, 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        session_arrive(&session);
        raise(SIGSTOP);
        _exit(EXIT_FAILURE);
    }
    waitpid(child, NULL, WUNTRACED);
    bool was_running = session_has_running_tasks(&session);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(was_running);
    assert_false(session_has_running_tasks(&session));
    assert_int_equal(session.control->arrivals, 1);
    session_free(&session);
}

static void only_the_last_node_completes_the_run(void **state)
{
    (void)state;
    struct run a = {
        .key = "k", .node = "a", .rank_count = 3, .local_count = 2, .is_local_count_exact = true};
    struct run b = a;
    *b.node = 'b';
    b.first_rank = 2;
    b.local_count = 1;
    char claimed[PATH_MAX];
    assert_true(result_dir_claim(&a, "r", claimed, NULL));
    assert_true(result_dir_claim(&b, "r", claimed, NULL));
    assert_string_equal(claimed, "r");
    assert_false(completion_report(&a, "r", 0, 1));
    assert_false(completion_report(&b, "r", 0, 1));
    assert_true(completion_report(&a, "r", 1, 2));
    assert_false(completion_report(&b, "r", 1, 1));
}

static void assert_predicted(const char *out, const char *expected)
{
    struct launch launch;
    struct settings settings = {0};
    char predicted[PATH_MAX], claimed[PATH_MAX];
    TEXT_FORMAT(settings.out, "%s", out);
    launch_describe(&launch, &settings, "app");
    assert_true(result_dir_predict(out, launch.run.name, predicted, NULL));
    assert_true(result_dir_claim(&launch.run, launch.run.result, claimed, NULL));
    assert_string_equal(predicted, claimed);
    g_autofree char *absolute = g_canonicalize_filename(expected, NULL);
    assert_string_equal(predicted, absolute);
}

static void the_predicted_directory_is_the_one_claimed(void **state)
{
    (void)state;
    char **own = environ;
    environ = (char *[]){"SLURM_JOB_ID=12", NULL};
    mkdir("empty", S_IRWXU);
    mkdir("full", S_IRWXU);
    g_file_set_contents("full/notes", "", 0, NULL);
    g_file_set_contents("packed.zip", "", 0, NULL);
    assert_predicted("r%j", "r12");
    assert_predicted("r%j/", "r12-2");
    assert_predicted("empty", "empty");
    assert_predicted("full", "full/profile-hpc-app-12");
    assert_predicted("packed", "packed-2");
    assert_predicted(".", "profile-hpc-app-12");
    assert_predicted("", "profile-hpc-app-12-2");
    environ = own;
}

static void launchers_are_known_by_command_and_by_variables(void **state)
{
    (void)state;
    assert_string_equal(launcher_of_command("/usr/bin/srun"), "slurm");
    assert_string_equal(launcher_of_command("mpiexec.hydra"), "mpiexec");
    assert_string_equal(launcher_of_command("lrun"), "jsrun");
    assert_string_equal(launcher_of_command("flux"), "flux");
    assert_null(launcher_of_command("/opt/srun/fluxes"));

    char **own = environ;
    environ = (char *[]){"JSM_NAMESPACE_SIZE=6", NULL};
    uint32_t under_jsrun = launcher_rank_count();
    environ = (char *[]){"SLURM_JOB_ID=12", "SLURM_NTASKS=4", NULL};
    uint32_t in_batch_script = launcher_rank_count();
    environ = own;
    assert_int_equal(under_jsrun, 6);
    assert_int_equal(in_batch_script, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_ends_when_all_tasks_are_written),
        cmocka_unit_test(late_tasks_are_expected_until_the_timeout_or_the_end_of_the_run),
        cmocka_unit_test(a_failed_flush_ends_the_session_with_one_error),
        cmocka_unit_test(no_result_is_an_error_only_with_a_reason),
        cmocka_unit_test(each_duty_is_taken_once),
        cmocka_unit_test(a_lost_result_takes_its_markers_with_it),
        SCRATCH_TEST(ranks_share_a_session_and_one_writer_lock),
        SCRATCH_TEST(a_killed_supervisor_stops_counting_as_running),
        SCRATCH_TEST(only_the_last_node_completes_the_run),
        SCRATCH_TEST(the_predicted_directory_is_the_one_claimed),
        cmocka_unit_test(launchers_are_known_by_command_and_by_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
