#include "collector/base/arch.h"

__asm__(".pushsection .text; .p2align 4\n"
        ".globl arch_call_on_stack; .hidden arch_call_on_stack\n"
        ".type arch_call_on_stack, %function\n"
        "arch_call_on_stack: .cfi_startproc\n" ARCH_CALL_ON_STACK_BODY
        ".cfi_endproc; .size arch_call_on_stack, . - arch_call_on_stack\n" ARCH_MORE_CODE
        ".popsection");
