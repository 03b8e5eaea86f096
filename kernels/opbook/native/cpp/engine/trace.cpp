// Records what kernels do. Counters and pictures are made of this, in Python.
#include <algorithm>

#include "simulator.h"

namespace opbook {
namespace {

constexpr size_t MOST_ENTRIES = 3'000'000, MOST_LAUNCHES = 30'000;

struct Entry {
    uint32_t launch, block, phase;  // the times at which these began. A phase is the stretch between two barriers
    uint32_t place, offset;
    uint16_t thread, region;
    uint8_t bytes, store, shared, atomic;
};

std::vector<Entry> entries;
std::vector<Region> regions_seen;
std::string events;
size_t launches_seen;

}  // namespace

void trace(Region& region, const void* at, size_t count, Access::Kind kind, const void* place) {
    // Constants and literals cost nothing. What kernels have stored in a __device__ array is global memory like any
    // other.
    if (region.kind == Region::variables && !bytes_of_the_device(at, count)) return;
    size_t number = region.traced_as;
    if (number >= regions_seen.size() || regions_seen[number].base != region.base) {
        number = region.traced_as = int(regions_seen.size());
        regions_seen.push_back(region);
        std::string name = region.name.substr(0, 100);  // it is the answer's own text
        std::replace_if(name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
        events += printed("region\t%d\t%s\n", region.input || region.output, name.c_str());
    }
    if (entries.size() >= MOST_ENTRIES)
        stop("wasted-work",
             format("@too-many-accesses more than %zu accesses were made, which is too many to count", MOST_ENTRIES));
    for (size_t done = 0; done < count; done += 16)  // no instruction moves more
        entries.push_back({progress.launch_start, progress.block_start, progress.barrier,
                           uint32_t(uintptr_t(place) + done),
                           uint32_t(static_cast<const char*>(at) + done - region.base),
                           uint16_t(progress.thread->number), uint16_t(number),
                           uint8_t(count - done < 16 ? count - done : 16), kind != Access::read,
                           region.kind == Region::shared, kind != Access::read && kind != Access::write});
}

void trace_launch(const Launch& launch) {
    if (!settings.checked || ++launches_seen > MOST_LAUNCHES) return;
    dim3 grid = launch.grid, block = launch.block;
    events += printed("launch\t%llu\t%u\t%zu\n", 1ull * grid.x * grid.y * grid.z, block.x * block.y * block.z,
                      size_t(launch.stream));
}

void trace_download(const Region& region) { events += printed("download\t%s\n", region.name.c_str()); }
void trace_evidence(Region& region) { events += evidence_of(region); }

}  // namespace opbook

using namespace opbook;

OPBOOK_ENTRY(opbook_start_trace) {
    entries.clear(), regions_seen.clear(), events.clear(), start_evidence();
    progress.bytes_stored = progress.bytes_copied = progress.bytes_loaded = progress.bytes_added_up = launches_seen = 0;
    progress.in_turn = {};
    return settings.tracing = words[0].integer;
}

OPBOOK_ENTRY(opbook_most_loaded) { return progress.in_turn.loaded; }
OPBOOK_ENTRY(opbook_most_filled) { return progress.in_turn.filled; }
OPBOOK_ENTRY(opbook_most_shuffled) { return progress.in_turn.shuffled; }
OPBOOK_ENTRY(opbook_span) { return progress.in_turn.span; }
OPBOOK_ENTRY(opbook_bytes_loaded) { return progress.bytes_loaded; }
OPBOOK_ENTRY(opbook_bytes_added_up) { return progress.bytes_added_up; }
OPBOOK_ENTRY(opbook_bytes_copied) { return progress.bytes_copied; }
OPBOOK_ENTRY(opbook_events) { return reply = events, 0; }

OPBOOK_ENTRY(opbook_accesses) {
    return reply.assign(reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)), 0;
}
