/* The wrappers of POSIX I/O and of stdio. The C library does not call itself through them, so
 * nothing is counted twice. No header may declare these functions here. */
#include <stdarg.h>
#include <string.h>

#include <bits/types/struct_FILE.h>

#include "collector/adapters/api.h"
#include "collector/adapters/io/io_files.h"

typedef struct _IO_FILE FILE;
extern FILE *stdin, *stdout;
int dirfd(void *directory);

__attribute__((constructor)) static void find_wrapped_functions(void)
{
    adapter_start_wrappers();
}

enum direction { NEITHER, READING, WRITING };

struct io_call {
    struct arena_counter *counter;
    uint64_t start;
};

static inline struct io_call begin(struct call_site site, int fd)
{
    uint32_t key = io_file_key(fd);
    struct io_call call = {.counter =
                               key ? profile_hpc_counter_of_call(&site, COUNTER_IO, key) : NULL};
    if (call.counter)
        call.start = profile_hpc_now();
    return call;
}

/* `bytes` is negative after a failure. */
static inline void end(struct io_call call, enum direction direction, long bytes)
{
    if (!call.counter)
        return;
    _Atomic uint64_t *amounts = call.counter->amounts;
    counter_add(&amounts[IO_TIME], profile_hpc_now() - call.start);
    counter_add(&amounts[IO_CALLS], 1);
    if (direction != NEITHER && bytes >= 0) {
        counter_add(&amounts[direction == READING ? IO_READS : IO_WRITES], 1);
        counter_add(&amounts[direction == READING ? IO_READ : IO_WRITTEN], bytes);
    }
}

/* `bytes` is how much the call handed to the kernel. */
static inline void count_tiny_write(struct io_call call, long bytes)
{
    if (call.counter && bytes > 0 && bytes < TINY_WRITE) {
        counter_add(&call.counter->amounts[IO_TINY_WRITES], 1);
        counter_add(&call.counter->amounts[IO_TINY_BYTES], bytes);
    }
}

/* What waits in a stream's buffer to be written. */
static inline long pending(struct io_call call, const FILE *stream)
{
    return call.counter && stream ? stream->_IO_write_ptr - stream->_IO_write_base : 0;
}

/* Negative for a stream in memory. fileno would change errno. */
static inline int fd_of_stream(const void *stream)
{
    return stream ? ((const FILE *)stream)->_fileno : -1;
}
#define STREAM(argument) fd_of_stream((const void *)(argument))

/* The arguments are a to f, and `bytes` may use the result. A write's stream is NULL if it has
 * none. */
#define WRAP_ON(name, fd, stream, direction, bytes)                                                \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        struct io_call call = begin(THIS_CALL(CALLEE(name)), (int)(fd));                           \
        long waiting = pending(call, (const FILE *)(stream));                                      \
        long result = CALL_WITH_ANY(REAL(name)), moved = call.counter ? (long)(bytes) : 0;         \
        end(call, direction, moved);                                                               \
        if ((direction) != READING && !pending(call, (const FILE *)(stream)))                      \
            count_tiny_write(call, waiting + moved);                                               \
        return result;                                                                             \
    }
#define WRAP(name, fd, direction, bytes) WRAP_ON(name, fd, NULL, direction, bytes)
#define READS(name) WRAP(name, a, READING, result)
#define WRITES(name) WRAP(name, a, WRITING, result)
#define ACTS_ON(name, fd) WRAP(name, fd, NEITHER, 0)
#define GETS(name, stream, bytes) WRAP(name, STREAM(stream), READING, bytes)
#define PUTS(name, stream, bytes) WRAP_ON(name, STREAM(stream), stream, WRITING, bytes)
#define FLUSHES(name) WRAP_ON(name, STREAM(a), a, NEITHER, 0)
#define UNLESS_EOF(bytes) ((int)result < 0 ? -1 : (long)(bytes))
#define LENGTH(text) ((long)strlen((const char *)(text)))
#define LINE_READ (result ? LENGTH(result) : -1)

// clang-format off
READS(read) READS(__read_chk) READS(pread) READS(pread64) READS(__pread_chk) READS(__pread64_chk)
READS(readv) READS(preadv) READS(preadv64) READS(preadv2) READS(preadv64v2)
WRITES(write) WRITES(pwrite) WRITES(pwrite64) WRITES(writev) WRITES(pwritev) WRITES(pwritev64)
WRITES(pwritev2) WRITES(pwritev64v2)
ACTS_ON(lseek, a) ACTS_ON(lseek64, a) ACTS_ON(fsync, a) ACTS_ON(fdatasync, a)
ACTS_ON(ftruncate, a) ACTS_ON(ftruncate64, a)

GETS(fread, d, result * b) GETS(fread_unlocked, d, result * b)
GETS(__fread_chk, e, result * c) GETS(__fread_unlocked_chk, e, result * c)
GETS(fgets, c, LINE_READ) GETS(fgets_unlocked, c, LINE_READ)
GETS(__fgets_chk, d, LINE_READ) GETS(__fgets_unlocked_chk, d, LINE_READ)
GETS(fgetc, a, UNLESS_EOF(1)) GETS(getc, a, UNLESS_EOF(1)) GETS(getchar, stdin, UNLESS_EOF(1))
GETS(getline, c, result) GETS(getdelim, d, result) GETS(__getdelim, d, result)

PUTS(fwrite, d, result * b) PUTS(fwrite_unlocked, d, result * b)
PUTS(fputs, b, UNLESS_EOF(LENGTH(a))) PUTS(fputs_unlocked, b, UNLESS_EOF(LENGTH(a)))
PUTS(puts, stdout, UNLESS_EOF(LENGTH(a) + 1))
PUTS(fputc, b, UNLESS_EOF(1)) PUTS(putc, b, UNLESS_EOF(1)) PUTS(putchar, stdout, UNLESS_EOF(1))
FLUSHES(fflush) FLUSHES(fflush_unlocked) FLUSHES(fseek) FLUSHES(fseeko) FLUSHES(fseeko64)

/* These copy from one file to another, and the time is counted for the second. */
#define COPIES(name, from, to)                                                                     \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        struct io_call call = begin(THIS_CALL(CALLEE(name)), (int)(to));                           \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        end(call, WRITING, result);                                                                \
        end(begin(THIS_CALL(CALLEE(name)), (int)(from)), READING, result);                         \
        return result;                                                                             \
    }
COPIES(sendfile, b, a) COPIES(sendfile64, b, a) COPIES(copy_file_range, a, c)

/* A failed open has no file, and is not counted. */
#define OPENS(name, fd)                                                                    \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        uint64_t start = adapter_process() ? profile_hpc_now() : 0;                            \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        io_files_forget(fd, fd);                                                      \
        end((struct io_call){begin(THIS_CALL(CALLEE(name)), fd).counter, start}, NEITHER,    \
            0);                                                                                    \
        return result;                                                                             \
    }

#define CLOSES(name, which)                                                                        \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        int fd = which;                                                                    \
        struct io_call call = begin(THIS_CALL(CALLEE(name)), fd);                          \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        io_files_forget(fd, fd);                                                      \
        end(call, NEITHER, 0);                                                                     \
        return result;                                                                             \
    }

#define REPLACES(name, first, last)                                                                \
    WRAPPER(long, name, ANY_PARAMETERS)                                                            \
    {                                                                                              \
        unsigned from = first, to = last;                                                          \
        long result = CALL_WITH_ANY(REAL(name));                                                   \
        io_files_forget(from, to);                                                                    \
        return result;                                                                             \
    }

OPENS(open, (int)result) OPENS(open64, (int)result) OPENS(__open_2, (int)result)
OPENS(__open64_2, (int)result) OPENS(openat, (int)result) OPENS(openat64, (int)result)
OPENS(__openat_2, (int)result) OPENS(__openat64_2, (int)result) OPENS(creat, (int)result)
OPENS(creat64, (int)result) OPENS(mkstemp, (int)result) OPENS(mkstemp64, (int)result)
OPENS(fopen, STREAM(result)) OPENS(fopen64, STREAM(result)) OPENS(freopen, STREAM(result))
OPENS(freopen64, STREAM(result)) OPENS(tmpfile, STREAM(result)) OPENS(tmpfile64, STREAM(result))
CLOSES(close, (int)a) CLOSES(fclose, STREAM(a)) CLOSES(pclose, STREAM(a))
REPLACES(dup2, b, b) REPLACES(dup3, b, b) REPLACES(close_range, a, b) REPLACES(closefrom, a, -1)
REPLACES(closedir, a ? dirfd((void *)a) : -1, from)

/* Formatted I/O. A variadic function is counted as itself, but calls its va_list version. */
#define UNPACK(...) __VA_ARGS__
#define FORMATS(name, va_function, parameters, arguments, stream, direction)                              \
    WRAPPER(int, va_function, (UNPACK parameters, va_list list))                                          \
    {                                                                                              \
        FORMAT_BODY(va_function, va_function, arguments, stream, direction)                                      \
        return result;                                                                             \
    }                                                                                              \
    WRAPPER(int, name, (UNPACK parameters, ...))                                                   \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, format);                                                                    \
        FORMAT_BODY(name, va_function, arguments, stream, direction)                                      \
        va_end(list);                                                                              \
        return result;                                                                             \
    }
#define FORMAT_BODY(name, va_function, arguments, stream, direction)                                      \
    struct io_call call = begin(THIS_CALL(CALLEE(name)), fd_of_stream(stream));                          \
    long waiting = pending(call, stream);                                                          \
    struct window before = window_of(stream);                                                      \
    int result = REAL(va_function)(UNPACK arguments, list);                                               \
    end(call, direction, (direction) == READING ? consumed(before, window_of(stream)) : result);   \
    if ((direction) == WRITING && !pending(call, stream))                                          \
        count_tiny_write(call, waiting + result);

/* scanf does not say how much it read, but the stream's buffer does. */
struct window {
    const char *start, *next, *end;
};

static inline struct window window_of(const FILE *stream)
{
    return (struct window){stream->_IO_read_base, stream->_IO_read_ptr, stream->_IO_read_end};
}

static inline long consumed(struct window before, struct window after)
{
    if (after.end == before.end && after.next >= before.next)
        return after.next - before.next;
    return (before.end - before.next) + (after.next - after.start);
}

#define PRINTS(name, va_function, parameters, arguments, stream)                                          \
    FORMATS(name, va_function, parameters, arguments, stream, WRITING)
#define SCANS(prefix)                                                                              \
    FORMATS(prefix##scanf, prefix##vscanf, (const char *format), (format), stdin, READING)         \
    FORMATS(prefix##fscanf, prefix##vfscanf, (FILE * stream, const char *format),                  \
            (stream, format), stream, READING)

PRINTS(printf, vprintf, (const char *format), (format), stdout)
PRINTS(__printf_chk, __vprintf_chk, (int flag, const char *format), (flag, format), stdout)
PRINTS(fprintf, vfprintf, (FILE * stream, const char *format), (stream, format), stream)
PRINTS(__fprintf_chk, __vfprintf_chk, (FILE * stream, int flag, const char *format),
       (stream, flag, format), stream)
SCANS()
SCANS(__isoc99_)
SCANS(__isoc23_)
