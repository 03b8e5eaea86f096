// The C and C++ libraries are not instrumented. So while a kernel runs, a cell's calls of those functions that copy or
// compare memory lead to a finding. A real device has none of them either.
#include "streams.h"
#ifdef __linux__
#include <link.h>
#endif
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace opbook {

bool host_reads_unseen;
void* (*device_version)(const std::string&);

void refuse_import() { stop("compile", "it calls a function of the C or C++ library that only the host has"); }

namespace {

struct Import {
    void** slot;  // in the cell's table of addresses, which is read-only
    void* function;
};
std::vector<Import> host_imports;

[[maybe_unused]] bool is_the_hosts(const char* name) {
    for (const char* start : {"_ZS", "_ZNS", "_ZNKS", "str", "mem", "bcmp", "realloc", "qsort", "srand"})
        if (!strncmp(name, start, strlen(start))) return true;
    return strstr(name, "sprintf") || strstr(name, "snprintf");
}

// Whether it can tell its caller nothing of the memory that it is pointed to. Whatever is not known to be so could.
[[maybe_unused]] bool is_blind(const char* name, void* address) {
    Dl_info home, engine;
    dladdr((void*)refuse_import, &engine);
    if (!address || !dladdr(address, &home) || home.dli_fbase == engine.dli_fbase) return true;
    if (strstr(home.dli_fname, "libm.") || strstr(home.dli_fname, "libm-")) return strncmp(name, "nan", 3);
    for (const char* start : {"_Zn", "_Zd", "_ZT", "__cxa_", "_Unwind_", "__gxx_", "__tls_", "__stack_chk", "__errno"})
        if (!strncmp(name, start, strlen(start))) return true;  // only the compiler calls these: see audit.py
    for (const char* each : {"malloc", "calloc", "aligned_alloc", "posix_memalign", "free", "abort", "_exit", "rand",
                             "time", "clock", "clock_gettime", "gettimeofday", "stdout", "stderr", "ldexp", "ldexpf",
                             "scalbn", "scalbnf", "abs", "labs", "llabs", "div", "ldiv", "lldiv", "copysign",
                             "copysignf", "__libc_single_threaded"})
        if (!strcmp(name, each)) return true;
    return strstr(home.dli_fname, "libgcc_s") || strstr(name, "__throw_") || strstr(name, "ios_base");
}

// Whether a kernel may not call it. Those that are excepted do not return, or read only digits.
[[maybe_unused]] bool is_refused(const char* name, void* address) {
    const bool is_harmless = !strcmp(name, "exit") || !strcmp(name, "__assert_fail") || !strncmp(name, "nan", 3);
    return is_the_hosts(name) || (!is_blind(name, address) && !is_harmless);
}

void redirect(void** slot, void* function) {
    static const size_t page_bytes = sysconf(_SC_PAGESIZE);
    void* page = reinterpret_cast<void*>(uintptr_t(slot) & -page_bytes);
    mprotect(page, page_bytes, PROT_READ | PROT_WRITE);
    *slot = function;
    mprotect(page, page_bytes, PROT_READ);
}

}  // namespace

void allow_host_imports(bool allowed) {
    check_callees(!allowed);
    for (auto [slot, function] : host_imports) redirect(slot, allowed ? function : (void*)refuse_import);
}

// Given a cell that has just been loaded. It returns whether the compiler has hidden some of its loads.
OPBOOK_ENTRY(opbook_find_imports) {
    bool hides_loads = dlsym(words[0].pointer, "opbook_hides_loads");
#ifdef __linux__
    link_map* cell;
    dlinfo(words[0].pointer, RTLD_DI_LINKMAP, &cell);
    uintptr_t value[DT_NUM] = {};
    for (auto* entry = cell->l_ld; entry->d_tag; ++entry)
        if (size_t(entry->d_tag) < DT_NUM) value[entry->d_tag] = entry->d_un.d_val;
    // Some loaders have made these addresses absolute, and some have not.
    auto address = [&](int tag) { return value[tag] < cell->l_addr ? value[tag] + cell->l_addr : value[tag]; };
    // The first table is of calls, and the second of addresses that are taken.
    for (auto [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
        auto* relocations = reinterpret_cast<const Elf64_Rela*>(address(table));
        for (size_t i = 0; i < value[size] / sizeof *relocations; ++i) {
            auto& symbol = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB))[ELF64_R_SYM(relocations[i].r_info)];
            auto** slot = reinterpret_cast<void**>(cell->l_addr + relocations[i].r_offset);
            const char* name = reinterpret_cast<char*>(address(DT_STRTAB)) + symbol.st_name;
            if (symbol.st_shndx != SHN_UNDEF || !*name) continue;
            if (table == DT_JMPREL && quiet_version(name)) redirect(slot, quiet_version(name));
            if (table == DT_JMPREL && device_version && device_version(name)) redirect(slot, device_version(name));
            if (table == DT_JMPREL && is_refused(name, *slot)) host_imports.push_back({slot, *slot});
            host_reads_unseen |= !is_blind(name, *slot);
            hides_loads |= table == DT_RELA && is_the_hosts(name) && *name != '_';  // a kernel could call it
        }
    }
#endif
    host_reads_unseen |= hides_loads;
    return hides_loads;
}

}  // namespace opbook
