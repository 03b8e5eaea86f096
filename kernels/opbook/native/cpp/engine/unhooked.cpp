// Loads for which the compiler calls no hook, because it takes them to stay within a constant or a local variable.
// probes.py has every load of an answer looked at here first, and one that no hook has announced is checked after all.
#include "simulator.h"

opbook::Stretch opbook::opbook_announced[3];

#if defined(__linux__) && defined(__x86_64__)
#include <link.h>

extern "C" void opbook_unannounced(const void* at, size_t count, const void* place) {
    auto is_constant = [](dl_phdr_info* library, size_t, void* at) {
        for (auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part) {
            const opbook::Stretch stretch{library->dlpi_addr + part->p_vaddr, part->p_memsz};
            if (part->p_type != PT_GNU_RELRO && (part->p_type != PT_LOAD || part->p_flags & PF_W)) continue;
            if (uintptr_t(at) - stretch.start < stretch.bytes) return opbook::opbook_announced[2] = stretch, 1;
        }
        return 0;
    };
    const opbook::Thread* thread = opbook::progress.thread;
    if (thread && uintptr_t(at) - thread->stack < opbook::STACK_BYTES) return;
    if (dl_iterate_phdr(is_constant, const_cast<void*>(at))) return;
    opbook::check_access(at, count, opbook::Access::read, place);
}

// The address is in rdi, and the load's size is on the stack. It keeps every register, and the flags.
asm(R"(
    .pushsection .text
    .hidden opbook_announced, opbook_unannounced
    .globl opbook_check_load
    .type opbook_check_load, @function
opbook_check_load:
    push %rax; lahf; seto %al; push %rax
    mov %rdi, %rax; sub %rsp, %rax; cmp $65536, %rax; jb 1f
    mov %rdi, %rax; sub opbook_announced(%rip), %rax; cmp opbook_announced+8(%rip), %rax; jb 1f
    mov %rdi, %rax; sub opbook_announced+16(%rip), %rax; cmp opbook_announced+24(%rip), %rax; jb 1f
    mov %rdi, %rax; sub opbook_announced+32(%rip), %rax; cmp opbook_announced+40(%rip), %rax; jb 1f
    push %rbp; mov %rsp, %rbp
    push %rcx; push %rdx; push %rsi; push %r8; push %r9; push %r10; push %r11
    sub $512, %rsp; and $-16, %rsp; fxsave (%rsp)
    mov 32(%rbp), %rsi; mov 24(%rbp), %rdx; call opbook_unannounced
    fxrstor (%rsp); lea -56(%rbp), %rsp
    pop %r11; pop %r10; pop %r9; pop %r8; pop %rsi; pop %rdx; pop %rcx; pop %rbp
1:  pop %rax; add $127, %al; sahf; pop %rax; ret $8
    .popsection
)");
#endif
