#include "pipeline/session/session_state.h"

#include <stdatomic.h>

#include "common/util/system.h"

void session_state_task_joined(struct session_control *control, uint64_t now)
{
    control->last_join = now;
}

void session_state_task_arrived(struct session_control *control)
{
    control->arrivals++;
}

void session_state_tasks_seen(struct session_control *control, uint64_t now)
{
    control->last_seen = now;
}

void session_state_request_roofs(struct session_control *control)
{
    control->wants_roofs = true;
}

bool session_state_expects_tasks(const struct session_control *control, uint64_t now)
{
    return control->state == SESSION_OPEN && control->arrivals < control->run.local_count &&
           now - control->last_join < SESSION_LATE_TASK_TIMEOUT;
}

void session_state_writer_started(struct session_control *control, pid_t writer)
{
    control->writer_pid = writer;
}

bool session_state_begin_writing(struct session_control *control)
{
    return atomic_exchange(&control->has_written, true);
}

void session_state_result_claimed(struct session_control *control, const char *directory)
{
    TEXT_FORMAT(control->result_dir, "%s", directory);
}

void session_state_result_lost(struct session_control *control)
{
    *control->result_dir = 0;
    control->reported = 0;
}

void session_state_set_stalled(struct session_control *control, bool is_stalled)
{
    control->is_stalled = is_stalled;
}

void session_state_end_reported(struct session_control *control, uint32_t arrivals,
                                bool is_run_over)
{
    if (is_run_over)
        control->finish_is_due = true;
    control->reported = arrivals;
}

void session_state_no_result(struct session_control *control, const struct error *reason)
{
    if (reason)
        control->error = *reason;
    control->has_error = reason != NULL;
}

bool session_state_may_end(const struct session_control *control, uint32_t arrivals,
                           bool is_written, uint64_t now)
{
    return control->arrivals == arrivals &&
           (!is_written || control->finish_is_due || !session_state_expects_tasks(control, now));
}

void session_state_flushed(struct session_control *control, uint32_t arrivals)
{
    control->flushed = arrivals;
}

bool session_state_is_flushed(const struct session_control *control)
{
    return control->flushed == control->arrivals;
}

void session_state_flush_failed(struct session_control *control, const struct error *error)
{
    /* In this order, so that whoever sees the state finds the error too. */
    control->error = *error;
    control->has_error = true;
    control->state = SESSION_UNFLUSHED;
}

void session_state_closed(struct session_control *control)
{
    control->state = SESSION_CLOSED;
}

bool session_state_take_finish(struct session_control *control)
{
    return atomic_exchange(&control->finish_is_due, false);
}

bool session_state_take_roofs(struct session_control *control)
{
    return atomic_exchange(&control->wants_roofs, false);
}

bool session_state_take_error(struct session_control *control)
{
    return atomic_exchange(&control->has_error, false);
}

bool session_state_take_stop_report(struct session_control *control)
{
    return !atomic_exchange(&control->has_reported_stop, true);
}
