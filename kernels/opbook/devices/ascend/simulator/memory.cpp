// A core's memories: their bytes, which of them are defined, and which pipe last used each block.
#include <sys/mman.h>

#include "core.h"

namespace opbook::ascend {
namespace {

struct Undefined {
    const void* place;
    std::string message;
    bool spoiled;  // by the call, and not read by it
};

// Among the engine's variables, so that the host's code cannot reach them.
constexpr size_t SPACING = 4 * MOST_BYTES, MARGIN = MOST_BYTES;
constexpr size_t STARTS[MEMORIES + 1] = {0,          0,          288 << 10,  832 << 10, 928 << 10,
                                         1024 << 10, 1312 << 10, 1328 << 10, 1344 << 10};
alignas(4096) char windows[WINDOWS * SPACING], all_memories[MOST_LIVE_CORES][STARTS[MEMORIES]];
std::vector<Undefined> undefined(2);

void follow(const Core& owner, Mark mark, const Buffer& buffer, bool writing, const char* did) {
    if (has_finished(mark)) return;
    Instruction& now = current();
    auto is_its = [&](const Core* each) { return each && each->serial == mark.core; };
    const Instruction& earlier =
        (*std::find_if(owner.partners, owner.partners + 3, is_its))->issued[int(mark.pipe)][mark.number - 1];
    // The vendor's compiler inserts the scalar unit's waits, and unit flags are the chip's own.
    if (mark.core == core->serial && (now.pipe == Pipe::scalar || (now.unit_flag && earlier.unit_flag == 3))) {
        now.after.join(earlier.after);
        await(now.pipe, earlier.after);
    } else if (!reported("race")) {
        const std::string unit = mark.core == core->serial ? name_of(mark.pipe) : name_of_core(mark.core);
        report("race",
               format("@pipe-race %s %s %s, which %s %s on {other}. Nothing makes %s wait for %s", now.name,
                      writing ? "writes" : "reads", name_of(buffer).c_str(), earlier.name, did, name_of(now.pipe),
                      unit.c_str()),
               earlier.place);
    }
}

template <typename Visit> void each_window(Visit visit) {
    for (int index : core->in_window)
        if (const Buffer& buffer = core->buffers[index]; index)
            visit(buffer.data, core->memories[int(Hardware::UB)].bytes + buffer.start, buffer.bytes);
}

}  // namespace

const char* name_of(Hardware memory) {
    constexpr const char* names[] = {"global memory",  "the Unified Buffer",  "L1", "L0A", "L0B", "L0C",
                                     "the bias table", "the Fixpipe's buffer"};
    return names[int(memory)];
}

void start_memories(Core& fresh, size_t slot) {
    constexpr TPosition positions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                       TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    wipe_chip = [] {
        madvise(windows, sizeof windows, MADV_DONTNEED), madvise(all_memories, sizeof all_memories, MADV_DONTNEED);
    };
    fresh.buffers.clear(), fresh.owners.clear(), fresh.fixed.clear(), fresh.arrays.clear();
    fresh.pools.assign(1, {}), fresh.first_of_pipe = 0;
    std::fill_n(fresh.in_window, WINDOWS, 0);
    for (int each = 0; each < MEMORIES; ++each) {
        Memory& memory = fresh.memories[each];
        memory.bytes = all_memories[slot] + STARTS[each];
        memory.origins.clear(), memory.uses.clear(), memory.tags.clear();
        memory.taken = memory.at_the_top = 0;
        fresh.buffers.push_back({Buffer::fixed, positions[each], -1, 0, 0, chip.bytes[each], memory.bytes, -1});
    }
}

// What is known of a memory grows as it is used, so that a small kernel starts quickly. It never moves.
void extend(Core& of, Hardware which, int64_t end) {
    Memory& memory = of.memories[int(which)];
    if (end <= int64_t(memory.origins.size())) return;
    end = rounded_up(end, BLOCK);
    const int64_t most = chip.bytes[int(which)];
    memory.origins.reserve(most), memory.origins.resize(end, NEVER_WRITTEN);
    memory.uses.reserve(most / BLOCK), memory.uses.resize(end / BLOCK);
    if (which != Hardware::UB) memory.tags.reserve(most / 2), memory.tags.resize(end / 2);
}

char* window_at(int window) { return windows + window * SPACING + MARGIN; }
void put_windows_away() {
    each_window([](char* window, char* own, size_t bytes) { memcpy(own, window, bytes); });
}
void bring_windows_back() {
    each_window([](char* window, char* own, size_t bytes) { memcpy(window, own, bytes); });
}

bool is_local(const void* at) {
    return uintptr_t(at) - uintptr_t(windows) < sizeof windows ||
           uintptr_t(at) - uintptr_t(core->memories->bytes) < STARTS[MEMORIES];
}

Local tensor_at(const void* at) {
    if (!is_local(at))
        stop("device-memory", format("%s is given an address that is not in the Unified Buffer", current().name));
    if (size_t offset = uintptr_t(at) - uintptr_t(windows); offset < sizeof windows)
        return tensor_in(core->in_window[offset / SPACING], int64_t(offset % SPACING) - int64_t(MARGIN));
    const size_t offset = static_cast<const char*>(at) - core->memories->bytes;
    const int memory = std::upper_bound(STARTS, STARTS + MEMORIES, offset) - STARTS - 1;
    return tensor_in(memory, offset - STARTS[memory]);
}

Local tensor_of_pointer(const void* at) {
    require_a_core();
    if (!is_local(at)) stop("device-memory", "this call is given an address that is not in the core's own memory");
    return tensor_at(at);
}

void* address_of(Local tensor) { return known_buffer(tensor).data + tensor.offset; }
TPosition position_of(Local tensor) { return known_buffer(tensor).position; }

void clear(const Buffer& buffer) {
    Memory& memory = core->memories[int(buffer.memory())];
    const int64_t end = std::min<int64_t>(buffer.start + buffer.bytes, memory.origins.size());
    if (end <= buffer.start) return;
    std::fill(&memory.origins[buffer.start], memory.origins.data() + end, NEVER_WRITTEN);
    if (!memory.tags.empty()) std::fill(&memory.tags[buffer.start / 2], memory.tags.data() + end / 2, Tag{});
}

void forget_origins() { undefined.resize(2); }

Origin new_origin(const std::string& message, bool spoiled) {
    undefined.push_back({current().place, message, spoiled});
    return Origin(undefined.size() - 1);
}

// One origin serves every undefined value that a call in the source meets.
Origin known_origin(bool spoiled) {
    for (size_t i = 2; i < undefined.size(); ++i)
        if (undefined[i].place == current().place && undefined[i].spoiled == spoiled) return Origin(i);
    return 0;
}

Origin Span::origin_at(int64_t offset, int count) const {
    Origin origin = *std::max_element(origins + offset, origins + offset + count);
    if (origin != NEVER_WRITTEN) return origin;
    if (Origin known = known_origin()) return known;
    long long element = (bytes + offset - buffer->data) / current().item_bytes;
    return new_origin(format("@undefined-element %s reads element %lld of %s, which nothing has written",
                             current().name, element, name_of(*buffer).c_str()));
}

void report_undefined(const char* kind, Origin origin, const std::string& use) {
    const Undefined& first = undefined[origin];
    report(
        kind,
        first.message + (first.place == current().place ? "" : format(". What comes of it %s on {other}", use.c_str())),
        current().place, first.place);
}

void require_alignment(Local tensor, int64_t alignment) {
    const Buffer& buffer = buffer_of(tensor);
    if (tensor.offset % alignment)
        stop("misaligned",
             format("@unaligned-tensor %s is given a tensor that starts at byte %lld of %s, which is not a multiple of "
                    "%lld",
                    current().name, (long long)tensor.offset, name_of(buffer).c_str(), (long long)alignment));
    if (buffer.start % alignment)
        stop("misaligned", format("@unaligned-buffer %s needs a tensor at a multiple of %lld bytes, but %s starts at "
                                  "byte %lld of %s",
                                  current().name, (long long)alignment, name_of(buffer).c_str(),
                                  (long long)buffer.start, name_of(buffer.memory())));
}

void require_memory(Local tensor, Hardware memory, const char* role) {
    if (const Buffer& buffer = buffer_of(tensor); buffer.memory() != memory)
        stop("device-memory", format("@wrong-memory the %s of %s must be in %s, but %s is in %s", role, current().name,
                                     name_of(memory), name_of(buffer).c_str(), name_of(buffer.memory())));
}

// The chip ignores the size that is given with a fixed address, and the vendor's samples let whole fractals exceed it.
static bool overruns_nothing(const Buffer& buffer, int64_t bytes) {
    const Hardware memory = buffer.memory();
    if (buffer.state != Buffer::fixed || memory < Hardware::L0A || memory > Hardware::L0C) return false;
    const int64_t start = buffer.start + buffer.bytes, end = buffer.start + bytes;
    return end <= chip.bytes[int(memory)] && std::none_of(core->buffers.begin(), core->buffers.end(), [&](auto& other) {
               return other.owner >= 0 && other.memory() == memory && other.start < end &&
                      start < other.start + other.bytes;
           });
}

void report_overrun(const Buffer& buffer, int64_t bytes, const std::string& message) {
    if (bytes < 0 || !overruns_nothing(buffer, bytes)) stop("out-of-bounds", message);
    if (!reported("note:out-of-bounds")) report("note:out-of-bounds", message);
}

Span reach(Local tensor, int64_t offset, int64_t bytes, bool writing, Core* of) {
    const Buffer& buffer = buffer_of(tensor);
    Instruction& now = current();
    if (now.pipe <= Pipe::vector && buffer.memory() != Hardware::UB) require_memory(tensor, Hardware::UB, "tensor");
    offset += tensor.offset;
    if (offset < 0 || offset + bytes > buffer.bytes)
        report_overrun(
            buffer, offset < 0 ? -1 : offset + bytes,
            format("@past-local %s %s byte %lld of %s, which has %lld bytes", now.name, writing ? "writes" : "reads",
                   (long long)(offset < 0 ? offset : std::max(offset, buffer.bytes)), name_of(buffer).c_str(),
                   (long long)buffer.bytes));
    if (now.slot < 0 && buffer.state > Buffer::fixed) now.slot = buffer.slot;
    Core& owner = of ? *of : *core;
    Memory& memory = owner.memories[int(buffer.memory())];
    const int64_t address = buffer.start + offset;
    const Mark mark = current_mark();
    extend(owner, buffer.memory(), address + bytes);
    for (int64_t block = address / BLOCK; bytes && block <= (address + bytes - 1) / BLOCK; ++block) {
        Use& use = memory.uses[block];
        if (use.write.number) follow(owner, use.write, buffer, writing, "writes");
        for (int pipe = 0; writing && pipe < PIPES; ++pipe)
            if (use.reads[pipe]) follow(owner, {owner.serial, use.reads[pipe], Pipe(pipe)}, buffer, true, "reads");
        const int64_t from = std::max(address, block * BLOCK), to = std::min(address + bytes, (block + 1) * BLOCK);
        const bool is_followed =
            is_following && follow_block(owner, use, buffer.data + (from - buffer.start), to - from, writing);
        if (writing)
            use = {mark, {}, is_followed};
        else
            use.reads[int(now.pipe)] = mark.number;
    }
    return {&buffer, &owner == core ? buffer.data + offset : memory.bytes + address, memory.origins.data() + address,
            memory.tags.empty() ? nullptr : memory.tags.data() + address / 2};
}

void get_local(void* into, Local tensor, Type type) {
    if (!runs_on(Core::vector, "GetValue on a LocalTensor")) return void(memset(into, 0, size_of(type)));
    int size = issue("GetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    tally.scalar_loaded += size;
    Span span = reach(tensor, 0, size, false);
    memcpy(into, span.bytes, size);
    if (Origin origin = span.origin_at(0, size))
        report_undefined("uninitialized", origin, "is read"), memset(into, RUBBISH, size);
}

void set_local(Local tensor, const void* value, Type type) {
    if (!runs_on(Core::vector, "SetValue on a LocalTensor")) return;
    int size = issue("SetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    Span span = reach(tensor, 0, size, true);
    memcpy(span.bytes, value, size), std::fill_n(span.origins, size, 0);
}

// It only looks, so it changes no order and hides no race.
void dump(Local tensor, Type type, uint32_t label, uint32_t count) {
    require_a_core();
    int64_t size = size_of(type), shown = tensor.offset < 0 ? 0 : std::min<int64_t>(count, bytes_from(tensor) / size);
    printf("DumpTensor %u, core %u:", label, uint32_t(core_index()));
    const Buffer& buffer = known_buffer(tensor);
    extend(*core, buffer.memory(), buffer.start + buffer.bytes);
    const std::vector<Origin>& origins = core->memories[int(buffer.memory())].origins;
    for (int64_t at = tensor.offset, i = 0; i < shown; ++i, at += size)
        origins[buffer.start + at] ? printf(" ?") : printf(" %g", load(buffer.data + at, type));
    printf("\n");
}

}  // namespace opbook::ascend
