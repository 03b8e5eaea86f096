// The C and C++ libraries are not instrumented. So while a kernel runs, a cell's calls of those functions that copy or
// compare memory lead to a finding. A real device has none of them either.
#include "simulator.h"
#ifdef __linux__
#include <link.h>
#endif
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace opbook {

bool host_reads_unseen;

namespace {

struct Import {
    void** slot;  // in the cell's table of addresses, which is read-only
    void* function;
};
std::vector<Import> host_imports;

void refuse_import() { stop("compile", "it calls a function of the C or C++ library that only the host has"); }

[[maybe_unused]] bool is_the_hosts(const char* name) {
    for (const char* start : {"_ZS", "_ZNS", "_ZNKS", "str", "mem", "bcmp", "realloc", "qsort", "srand"})
        if (!strncmp(name, start, strlen(start))) return true;
    return strstr(name, "sprintf") || strstr(name, "snprintf");
}

}  // namespace

void allow_host_imports(bool allowed) {
    static const size_t page_bytes = sysconf(_SC_PAGESIZE);
    for (auto [slot, function] : host_imports) {
        void* page = reinterpret_cast<void*>(uintptr_t(slot) & -page_bytes);
        mprotect(page, page_bytes, PROT_READ | PROT_WRITE);
        *slot = allowed ? function : reinterpret_cast<void*>(refuse_import);
        mprotect(page, page_bytes, PROT_READ);
    }
}

// Given a cell that has just been loaded. It returns whether the compiler has hidden some of its loads.
OPBOOK_ENTRY(opbook_find_imports) {
#ifdef __linux__
    link_map* cell;
    dlinfo(words[0].pointer, RTLD_DI_LINKMAP, &cell);
    uintptr_t value[DT_NUM] = {};
    for (auto* entry = cell->l_ld; entry->d_tag; ++entry)
        if (size_t(entry->d_tag) < DT_NUM) value[entry->d_tag] = entry->d_un.d_val;
    // Some loaders have made these addresses absolute, and some have not.
    auto address = [&](int tag) { return value[tag] < cell->l_addr ? value[tag] + cell->l_addr : value[tag]; };
    auto* relocations = reinterpret_cast<const Elf64_Rela*>(address(DT_JMPREL));
    for (size_t i = 0; i < value[DT_PLTRELSZ] / sizeof *relocations; ++i) {
        auto& symbol = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB))[ELF64_R_SYM(relocations[i].r_info)];
        auto** slot = reinterpret_cast<void**>(cell->l_addr + relocations[i].r_offset);
        const char* name = reinterpret_cast<char*>(address(DT_STRTAB)) + symbol.st_name;
        if (symbol.st_shndx != SHN_UNDEF || !is_the_hosts(name)) continue;
        host_imports.push_back({slot, *slot});
        host_reads_unseen |= !strstr(name, "__throw_") && !strstr(name, "ios_base");
    }
#endif
    bool hides_loads = dlsym(words[0].pointer, "opbook_hides_loads");
    host_reads_unseen |= hides_loads;
    return hides_loads;
}

}  // namespace opbook
