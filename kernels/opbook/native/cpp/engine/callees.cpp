// A kernel's calls through pointers, which pass by the cell's table of imports. probes.py has each checked here first.
#include "simulator.h"

#if defined(__linux__) && defined(__x86_64__)
#include <link.h>

extern "C" {
uintptr_t opbook_libraries[32][2];  // the start and length of each one's code. A zero ends them
bool opbook_checking_callees;
void (*opbook_refuse_callee)() = opbook::refuse_import;
}

// The callee's address is on the stack. Its arguments are in the registers, which must be kept.
asm(R"(
    .pushsection .text
    .hidden opbook_libraries, opbook_checking_callees, opbook_refuse_callee
    .globl opbook_check_callee
    .type opbook_check_callee, @function
opbook_check_callee:
    push %rax; push %rcx
    cmpb $0, opbook_checking_callees(%rip); je 2f
    lea opbook_libraries-16(%rip), %rcx
1:  add $16, %rcx
    cmpq $0, (%rcx); je 2f
    mov 24(%rsp), %rax; sub (%rcx), %rax
    cmp 8(%rcx), %rax; jae 1b
    and $-16, %rsp; call *opbook_refuse_callee(%rip)
2:  pop %rcx; pop %rax; ret $8
    .popsection
)");

namespace {

// It runs before any cell is loaded. The engine and the maths library are a kernel's to call.
const int listed = dl_iterate_phdr(
    [](dl_phdr_info* library, size_t, void*) {
        static size_t count;
        if (strstr(library->dlpi_name, "libm.") || strstr(library->dlpi_name, "libm-")) return 0;
        for (auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part) {
            const uintptr_t start = library->dlpi_addr + part->p_vaddr;
            const bool is_the_engine = uintptr_t(opbook_refuse_callee) - start < part->p_memsz;
            if (part->p_type == PT_LOAD && part->p_flags & PF_X && !is_the_engine && count < 31)
                opbook_libraries[count][0] = start, opbook_libraries[count++][1] = part->p_memsz;
        }
        return 0;
    },
    nullptr);

}  // namespace

void opbook::check_callees(bool checking) { opbook_checking_callees = checking; }
#else
void opbook::check_callees(bool) {}
#endif
