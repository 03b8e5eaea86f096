// Arrays on the chip. The cell has one copy of each, which holds in turn the contents of each core or cluster.
#include <algorithm>
#include <unordered_map>

#include "chip.h"

namespace opbook::bang {
namespace {

// The vendor's kernels mostly leave 128 KiB of NRAM to the stack, as a check's answer must. None leaves less than 12.
constexpr size_t LEAST_STACK = 12 << 10, MOST_LDRAM = 64 << 20;

std::unordered_map<const void*, Array> declared;
std::vector<Array*> in_use;  // by this launch
uint32_t launch_in_use;

size_t capacity_of(Space space) {
    if (space == Space::nram) return watching || settings.sample ? settings.shared_bytes : NRAM_BYTES - LEAST_STACK;
    return space == Space::sram ? SRAM_BYTES : space == Space::wram ? WRAM_BYTES : MOST_LDRAM;
}

// An array counts from its first use, as a compiler drops one that is never used.
void count_towards_capacity(Array& array) {
    array.launch = progress.launches;
    in_use.push_back(&array);
    size_t bytes = 0;
    for (const Array* each : in_use) bytes += each->space == array.space ? each->region->bytes : 0;
    const char* name = array.region->name.c_str();
    if (bytes > capacity_of(array.space))
        stop("capacity", format("with %s, the %s uses %zu bytes of %s, but it can have %zu", name,
                                array.space == Space::sram ? "cluster" : "task", bytes, name_of_space(array.space),
                                capacity_of(array.space)));
    if (array.space == Space::sram && !job.clusters)
        stop("device-memory", format("@no-sram %s is in SRAM, which only a Union launch has", name));
}

void forget_histories(Region& region) {
    free(region.histories), region.histories = nullptr, region.grain = settings.grain;
}

void take_over(Array& array) {
    const Core& me = this_core();
    const bool is_shared = array.space == Space::sram;
    const int owner = is_shared ? me.cluster : progress.thread->number;
    if (array.owner == owner) return;
    Region& region = *array.region;
    if (array.owner >= 0 && (is_shared || !job.cores[array.owner].finished)) {
        array.set_aside[array.owner] = {
            {region.base, region.bytes}, std::move(array.written), region.histories, region.grain};
        region.histories = nullptr;
    }
    array.owner = owner;
    forget_histories(region);
    if (auto kept = array.set_aside.extract(owner)) {
        Array::Contents& contents = kept.mapped();
        memcpy(region.base, contents.bytes.data(), region.bytes);
        array.written = std::move(contents.written), region.histories = contents.histories,
        region.grain = contents.grain;
        return;
    }
    const bool is_absent = me.is_memory_core() && !is_shared;  // it has no such memory, and reads zeros
    array.written.assign(region.bytes, is_absent || !array.initial.empty());
    memset(region.base, is_absent ? 0 : RUBBISH, region.bytes);
    if (!is_absent) memcpy(region.base, array.initial.data(), array.initial.size());
}

void make_ready(Array& array) {
    if (array.launch != progress.launches) count_towards_capacity(array);
    take_over(array);
}

// It may read where it likes, since it has done nothing with what it reads, and it stores only where no core looks.
bool on_idle_memory_core(Region* region, Array* array, const void* at, size_t bytes, bool writes) {
    const bool is_private = array && array->space != Space::sram;
    if (writes != is_private || (region && region->kind != Region::variables && !region->holds(at, bytes)))
        leave_if_idle();
    if (array) make_ready(*array);
    if (settings.sample) count_in_sample(bytes);
    return region;
}

// A memory core and its cluster's first task have one taskId, so both come to a store that is meant for that task.
void adopt_store_of_memory_core(Region& region, Array* array, const void* at, size_t bytes, const void* place) {
    if (!job.clusters || this_core().id || !region.holds(at, bytes)) return;
    if (array) make_ready(*array);
    if (!region.histories) return;
    History* first = region.history(static_cast<const char*>(at) - region.base, bytes);
    for (History* each = first; each < first + (bytes >> region.grain); ++each) {
        Access& store = each->write;
        if (store.place != place || store.time < progress.block_start) continue;
        const Core& other = job.cores[store.thread];
        if (other.is_memory_core() && other.cluster == this_core().cluster) store.thread = progress.thread->number;
    }
}

}  // namespace

const char* name_of_space(Space space) {
    constexpr const char* names[] = {"GDRAM", "NRAM", "SRAM", "WRAM", "LDRAM"};
    return unsigned(space) < std::size(names) ? names[int(space)] : "no memory of the chip's";
}

Space space_of(const void* at) {
    Region* region = region_at(at);
    if (region && region->kind == Region::shared) return array_of(*region).space;
    return in_a_stack(at) ? Space::nram : Space::gdram;
}

void declare_array(const void* at, Space space, bool is_initialised) {
    if (progress.thread || space == Space::gdram) stop("forbidden", "it reaches past the simulator");
    Array& array = declared[at];
    if (array.region) return;
    array.space = space;
    // The engine may not have been told of it yet, so its size comes with its first use.
    array.is_initialised = is_initialised;
}

Array& array_of(Region& region) {
    static Array* last;
    if (last && last->region == &region) return *last;
    last = &declared[region.base];
    if (!last->region && last->is_initialised) last->initial.assign(region.base, region.bytes);
    return last->region = &region, *last;
}

void touch_array(Array& array, const void* at, size_t bytes, Access::Kind kind, const void* place) {
    if (!array.region->holds(at, bytes)) on_device(at, bytes, kind, place);  // which words the finding
    make_ready(array);
    if (settings.sample) count_in_sample(bytes);
    if (array.space == Space::sram) check_races(*array.region, at, bytes, kind, place);
}

void start_arrays() {
    for (Array* array : in_use) {
        for (auto& [owner, contents] : array->set_aside) free(contents.histories);
        array->set_aside.clear(), array->owner = -1;
    }
    if (launch_in_use != progress.launches) in_use.clear();
    launch_in_use = progress.launches;
}

// For the loads that no hook sees, such as printf's.
void bring_back_arrays() {
    if (this_core().is_memory_core()) return;
    for (Array* array : in_use) take_over(*array);
}

// So that the host finds nothing of the device's there.
void wipe_arrays() {
    for (Array* array : in_use) memset(array->region->base, RUBBISH, array->region->bytes);
}

bool on_scalar_access(const void* at, size_t bytes, Access::Kind kind, const void* place) {
    const Core& me = this_core();
    const bool writes = kind != Access::read;
    Region* region = region_at(at);
    Array* array = region && region->kind == Region::shared ? &array_of(*region) : nullptr;
    // The cell's constants are among its variables.
    if (kind != Access::write)
        tally.scalar_loaded += region && region->kind != Region::variables ? bytes : bytes_of_the_device(at, bytes);
    if (me.is_memory_core() && !me.has_work) return on_idle_memory_core(region, array, at, bytes, writes);
    if (region) check_pipes({"it", place, Pipe::scalar, true}, *region, at, bytes, writes);
    if (region && writes) adopt_store_of_memory_core(*region, array, at, bytes, place);
    if (!array) return false;
    touch_array(*array, at, bytes, kind, place);
    uint8_t* written = &array->written[static_cast<const char*>(at) - region->base];
    if (writes)
        memset(written, 1, bytes);
    else if (!memchr(written, 1, bytes) && !reported("uninitialized"))
        report("uninitialized", format("it reads %s, which nothing has written yet", region->spell(at).c_str()));
    return true;
}

}  // namespace opbook::bang
