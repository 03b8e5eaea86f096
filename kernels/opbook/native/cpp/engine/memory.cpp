// The regions of memory that a kernel may touch.
#include <dlfcn.h>
#include <sys/mman.h>

#include <deque>
#include <map>

#include "simulator.h"

#ifdef __linux__
extern "C" char data_start[] __attribute__((weak)), __bss_start[], _end[];
#endif

namespace opbook {

Lookup lookups[256];

// The middle of this is the launch's dynamic shared memory.
extern "C" {
alignas(4096) char opbook_dynamic_shared[SHARED_MARGIN + MOST_SHARED + SHARED_MARGIN];
}

namespace {

constexpr size_t PAGE = 4096;
constexpr size_t GLOBAL_MARGIN = 64 << 20;  // of addresses only, so that a stray index lands in no other buffer
constexpr size_t WRAPPED_MARGIN = size_t(20) << 30;  // as far back as an index goes that has overflowed an int
constexpr size_t MOST_FREED_KEPT = 256;

std::map<uintptr_t, Region> regions;  // by the start of their margin
std::deque<Region*> freed;
std::vector<Region*> shared_in_use;
uint32_t shared_launch;

Region* add(Region region) {
    memset(lookups, 0, sizeof lookups);
    return &(regions[uintptr_t(region.base) - region.margin] = region);
}

History* new_histories(size_t count) {
    void* room = calloc(count + 1, sizeof(History));
    if (!room) stop("crash", "the host has no memory left for the sanitizer");
    return static_cast<History*>(room);
}

}  // namespace

Region* find_region(uintptr_t address) {
    auto after = regions.upper_bound(address);
    if (after == regions.begin()) return nullptr;
    auto& [start, region] = *--after;
    size_t span = region.bytes + 2 * region.margin + (&region == &dynamic_region() ? MOST_SHARED - region.bytes : 0);
    return address - start < (span + PAGE - 1) / PAGE * PAGE ? &region : nullptr;
}

Region* device_region_in(const void* at, size_t count) {
    auto is_the_devices = [](Region& region) { return region.kind == Region::global || region.kind == Region::shared; };
    if (Region* first = region_at(at); first && is_the_devices(*first)) return first;
    if (count <= SHARED_MARGIN) return nullptr;  // it cannot cross a margin
    for (auto& [start, region] : regions)
        if (is_the_devices(region) && overlaps(at, count, region.base, region.bytes)) return &region;
    return nullptr;
}

Region* allocate(Region::Kind kind, size_t bytes) {
    const size_t margin = settings.sample ? WRAPPED_MARGIN : GLOBAL_MARGIN, span = bytes + 2 * margin;
    char* start = static_cast<char*>(mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0));
    if (start == MAP_FAILED) return nullptr;
    if (mprotect(start + margin, bytes, PROT_READ | PROT_WRITE)) return munmap(start, span), nullptr;
    if (settings.checked && !settings.sample) memset(start + margin, RUBBISH, bytes);
    if (watching && kind == Region::global) mprotect(start + margin, bytes, PROT_NONE);
    return add({kind, "a buffer", start + margin, bytes, margin});
}

void open_device_memory(bool open) {
    for (auto& [start, region] : regions)
        if (region.kind == Region::global && !region.freed)
            mprotect(region.base, region.bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

// Among the simulator's own variables.
bool in_the_engine(const void* at, size_t count) {
#ifdef __linux__
    const char* start = data_start ? data_start : __bss_start;
    return overlaps(at, count, start, _end - start);
#else
    return false;
#endif
}

// Its addresses stay taken for a while, so that a use after free can be named.
void release(Region* region) {
    mmap(region->base, region->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | MAP_FIXED, -1, 0);
    free(region->histories), free(region->sources);
    region->histories = nullptr, region->sources = nullptr, region->freed = true;
    freed.push_back(region);
    if (freed.size() > MOST_FREED_KEPT) {
        Region& oldest = *freed.front();
        munmap(oldest.base - oldest.margin, oldest.bytes + 2 * oldest.margin);
        regions.erase(uintptr_t(oldest.base) - oldest.margin);
        freed.pop_front();
        memset(lookups, 0, sizeof lookups);
    }
}

// __device__ and __constant__ variables, and literals, lie in the compiled cell itself.
Region* variables_at(uintptr_t address) {
    Dl_info library;
    const void* at = reinterpret_cast<void*>(address);
    if (in_the_engine(at) || !dladdr(at, &library)) return nullptr;
    Region* page = add({Region::variables, "a __device__ variable", reinterpret_cast<char*>(address & -PAGE), PAGE, 0});
    return page->filled = true, page;
}

bool add_shared(const char* name, const volatile void* array, size_t bytes, size_t item_bytes, size_t columns) {
    Dl_info library;
    if (const void* at = const_cast<const void*>(array); !dladdr(at, &library) || in_the_engine(at)) return false;
    return add({Region::shared, name, (char*)array, bytes, SHARED_MARGIN, item_bytes, columns});
}

Region& dynamic_region() {
    static Region& region =
        *add({Region::shared, "the dynamic shared memory", opbook_dynamic_shared + SHARED_MARGIN, 0, SHARED_MARGIN});
    return region;
}

// An array counts towards a launch's shared memory from its first use, as a compiler drops one that is never used.
void use_shared(Region& region) {
    region.last_launch = progress.launches;
    if (&region != &dynamic_region()) progress.shared_bytes += region.bytes;
    size_t limit = progress.launch->shared_bytes ? progress.shared_limit : settings.shared_bytes;
    if (progress.shared_bytes > limit)
        stop("capacity",
             format("with %s, the %s uses %zu bytes of %s, but it can have %zu", region.name.c_str(),
                    settings.core ? settings.core : "block", progress.shared_bytes, settings.shared, limit));
    memset(region.base, RUBBISH, region.bytes);
    free(region.histories);
    region.histories = nullptr;
    shared_in_use.push_back(&region);
}

void start_shared() {
    if (shared_launch != progress.launches) shared_in_use.clear();
    shared_launch = progress.launches;
    for (Region* region : shared_in_use) memset(region->base, RUBBISH, region->bytes);
}

std::vector<Region*> shared_arrays() {
    if (settings.checked) return shared_in_use;
    std::vector<Region*> all;
    for (auto& [start, region] : regions)
        if (region.kind == Region::shared) all.push_back(&region);
    return all;
}

std::string Region::spell(const void* at) const {
    ptrdiff_t offset = static_cast<const char*>(at) - base;
    if (kind == variables) return name;
    if (!item_bytes) return format("@byte byte %td of %s", offset, name.c_str());
    if (kind == shared && item_bytes == bytes && !offset) return name;
    ptrdiff_t item = ptrdiff_t(item_bytes);
    if (columns && holds(at, 1))
        return format("@element %s[%zu][%zu]", name.c_str(), offset / item / columns, offset / item % columns);
    return format("@element %s[%td]", name.c_str(), (offset < 0 ? offset - item + 1 : offset) / item);
}

std::string Region::why_not(const void* at) const {
    if (freed) return spell(at) + format(", which has been freed");
    if (this == &dynamic_region()) return spell(at) + format(", but the launch asked for %zu bytes", bytes);
    if (!item_bytes) return spell(at) + format("@past-buffer , which has %zu bytes", bytes);
    if (bytes == item_bytes) return spell(at) + format("@past-array , but %s has 1 element", name.c_str());
    return spell(at) + format("@past-array , but %s has %zu elements", name.c_str(), bytes / item_bytes);
}

// Histories are split when something smaller is touched.
History* Region::history(size_t offset, size_t count) {
    if (!histories) histories = new_histories(bytes >> grain);
    while ((offset | count) & ((1 << grain) - 1)) {
        History* finer = new_histories(bytes >> --grain);
        for (size_t i = 0; i <= bytes >> grain; ++i)
            if (const History& whole = histories[i / 2]; whole.write.time || whole.recent.time) finer[i] = whole;
        free(histories);
        histories = finer;
    }
    return histories + (offset >> grain);
}

void Region::mark_written(const void* at, size_t count) {
    if (!settings.checked || filled) return;
    if (count == bytes) {
        filled = true;
        return;
    }
    History* first = history(static_cast<const char*>(at) - base, count);
    for (size_t i = 0; i < count >> grain; ++i) first[i].write = {nullptr, 1, 0, Access::write};
}

}  // namespace opbook
