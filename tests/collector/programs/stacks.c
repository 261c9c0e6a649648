/* Stacks that are hard to unwind. The tests know the call paths. */
#include "cases.h"

#include <sys/mman.h>
#include <ucontext.h>

FRAME void with_alloca(int size)
{
    volatile char *space = __builtin_alloca(size);
    space[0] = 0;
    marked_work(NULL);
    AFTER_CALL();
}

FRAME void with_aligned_stack(int size)
{
    _Alignas(256) volatile char aligned[256];
    volatile char variable[size];
    aligned[0] = variable[0] = 0;
    with_alloca(size + aligned[0] + variable[0]);
    AFTER_CALL();
}

CASE(moving_frames)
{
    with_aligned_stack(100 + !arguments);
    AFTER_CALL();
}

FRAME void handler(int number)
{
    marked_work(&number);
    AFTER_CALL();
}

CASE(signal_handler)
{
    on_signal(SIGUSR1, handler, 0);
    raise(SIGUSR1);
    AFTER_CALL();
}

FRAME void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        marked_work(NULL);
    AFTER_CALL();
}

CASE(very_deep)
{
    recurse(20000);
}

FRAME void coroutine(void)
{
    marked_work(NULL);
    AFTER_CALL();
}

CASE(on_a_coroutine)
{
    static char stack[1 << 16];
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
}

static volatile unsigned taken, not_taken;

FRAME void branch(unsigned path, int depth)
{
    if (!depth)
        spin(0.00002);
    else if (path & 1)
        branch(path >> 1, depth - 1), taken++;
    else
        branch(path >> 1, depth - 1), not_taken++;
    AFTER_CALL();
}

CASE(ever_new_paths)
{
    unsigned path = 1;
    FOR_SECONDS(0.5)
    branch(path = path * 1664525 + 1013904223, 30);
    printf("%.3f\n", cpu_time());
}

#ifdef __x86_64__

/* Each counts down from its argument. The first is laid out like a BLAS kernel. */
void without_tables(long), with_wrong_tables(long), with_garbage_stack(long);
__asm__(".text; .type without_tables, @function; without_tables:\n"
        "push %rbx; push %rbp; mov %rsp, %rbx; sub $32768, %rsp; and $-4096, %rsp; mov $1, %ebp\n"
        "1: dec %rdi; jnz 1b; mov %rbx, %rsp; pop %rbp; pop %rbx; ret\n"
        ".size without_tables, . - without_tables\n"

        ".type with_wrong_tables, @function; with_wrong_tables: .cfi_startproc\n"
        "push $-1; push $8; 1: dec %rdi; jnz 1b; add $16, %rsp; ret\n"
        ".cfi_endproc; .size with_wrong_tables, . - with_wrong_tables\n"

        ".type with_garbage_stack, @function; with_garbage_stack: .cfi_startproc\n"
        "mov %rsp, %rax; 1: imul $0x1234567, %rdi, %rsp; dec %rdi; jnz 1b; mov %rax, %rsp; ret\n"
        ".cfi_endproc; .size with_garbage_stack, . - with_garbage_stack");

FRAME void call_kernel(void (*kernel)(long), int size)
{
    volatile char needs_the_frame_pointer[size];
    needs_the_frame_pointer[0] = 0;
    FOR_SECONDS(0.1)
    kernel(3000000 + needs_the_frame_pointer[0]);
}

CASE(assembly)
{
    call_kernel(without_tables, 10 + !arguments);
    call_kernel(with_wrong_tables, 20 + !arguments);
    AFTER_CALL();
}

CASE(garbage_stack)
{
    call_kernel(with_garbage_stack, 10);
}

CASE(generated_code)
{
    /* 1: dec %rdi; jnz 1b; ret */
    static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    call_kernel((void (*)(long))memcpy(page, code, sizeof code), 10);
    AFTER_CALL();
}

#endif
