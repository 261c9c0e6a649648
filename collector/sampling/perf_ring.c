#include "collector/sampling/perf_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/private_fds.h"
#include "collector/base/raw_signals.h"
#include "collector/core/process.h"
#include "collector/sampling/sigio.h"
#include "collector/sampling/source_state.h"
#include "common/events/perf_event.h"

static size_t ring_size(void)
{
    return 2 * process.page_size;
}

/* Signals queue up while a thread blocks ours by a raw system call, and the queue is shared by all
 * of the user's processes. So the kernel is told to stop the event after this many, and a thread
 * that does take them starts it again in good time. */
static uint64_t signal_allowance(void)
{
    enum { QUEUE_SHARE = 256, MIN_SIGNALS = 256, MAX_SIGNALS = 4096 };
    uint64_t queue = signal_queue_size();
    /* An event with a frequency needs some samples to find its period, at each start. */
    uint64_t least = MIN(MIN_SIGNALS, queue / 4 + 2);
    return MIN(MAX(queue / QUEUE_SHARE, least), MAX_SIGNALS);
}

struct open_request {
    struct event_source *source;
    const struct event *event;
    pid_t thread;
    int error; /* of perf_event_open */
};

static void open_event(void *data)
{
    struct open_request *request = data;
    struct event_source *source = request->source;
    int fd = perf_event_open_for(request->event, request->thread);
    request->error = fd < 0 ? errno : 0;
    long ring =
        fd < 0 ? -1
               : syscall(SYS_mmap, NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring != -1) {
        struct f_owner_ex owner = {F_OWNER_TID, request->thread};
        uint64_t allowance = signal_allowance();
        source->ring = (struct perf_event_mmap_page *)ring;
        source->reading = (struct perf_reading){0};
        source->burst_start = source->burst_length = 0;
        source->samples_until_renewal = allowance / 2;
        sigio_expect();
        syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner);
        syscall(SYS_fcntl, fd, F_SETSIG, SAMPLING_SIGNAL);
        syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC);
        syscall(SYS_ioctl, fd, PERF_EVENT_IOC_REFRESH, allowance);
    }
    if (fd >= 0)
        syscall(SYS_close, fd);
}

void perf_ring_start(struct event_source *source)
{
    bool is_aux_clock = source->event->source != SOURCE_PERF;
    /* Nobody asked for perf events, and a sandbox may kill a program that opens one. */
    if (is_aux_clock && !cpu_clock_needs_auxiliary(source->event) && seccomp_is_active())
        return;
    struct event event = is_aux_clock ? cpu_clock_auxiliary(source->event) : *source->event;
    event.period = source->period;
    if (event.period)
        event.frequency = 0;
    struct open_request request = {source, &event, (pid_t)syscall(SYS_gettid), 0};
    /* An event that the user asked for is opened too often for a private table of descriptors,
     * and gets one only if the program's table is full. */
    if (is_aux_clock && !cpu_clock_needs_auxiliary(source->event))
        private_fds_call_if_threaded(open_event, &request);
    else
        open_event(&request);
    if (request.error == EMFILE)
        private_fds_call(open_event, &request);
    if (!source->ring && !is_aux_clock)
        process_note(request.error
                         ? "some threads were not sampled: they could open no perf event"
                         : "some threads were not sampled: their perf events are past the "
                           "limit on locked memory (see ulimit -l)");
}

void perf_ring_stop(struct event_source *source)
{
    if (source->ring)
        syscall(SYS_munmap, source->ring, ring_size());
    source->ring = NULL;
}

uint64_t perf_ring_drain(struct event_source *source, struct perf_reading *latest)
{
    struct perf_event_mmap_page *ring = source->ring;
    if (!ring)
        return 0;
    const uint64_t *words = (const uint64_t *)((char *)ring + process.page_size);
    uint64_t mask = process.page_size / sizeof *words - 1, samples = 0;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = ring->data_tail / sizeof *words; at < head / sizeof *words;) {
        struct perf_event_header header;
        __builtin_memcpy(&header, &words[at & mask], sizeof header);
        if (header.type == PERF_RECORD_SAMPLE) {
            *latest = (struct perf_reading){words[(at + 1) & mask], words[(at + 2) & mask],
                                            words[(at + 3) & mask]};
            samples++;
        } else if (header.type == PERF_RECORD_LOST) {
            samples += words[(at + 2) & mask];
        }
        at += MAX(header.size / sizeof *words, 1);
    }
    /* A full ring may hide any number of samples. */
    bool was_full = head - ring->data_tail > process.page_size / 4 * 3;
    source->samples_until_renewal -=
        was_full ? source->samples_until_renewal : MIN(samples, source->samples_until_renewal);
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return samples;
}
