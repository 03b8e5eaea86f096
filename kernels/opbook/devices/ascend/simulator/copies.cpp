// Between global memory and the Unified Buffer. The engine checks the global side, as it does a thread's access.
#include <map>

#include "core.h"

namespace opbook::ascend {
namespace {

constexpr int64_t MOST_BLOCKS = 4095, MOST_BLOCK_BYTES = 2'097'151, CACHE_LINE = 64;
constexpr unsigned char UNDEFINED_BYTE = 0xff;  // a NaN in every format

bool adding;
Type added_as;

struct Line {
    uint32_t launch, core;
    const void* place;
};
std::map<uintptr_t, Line> lines_set;

int64_t whole_blocks(int64_t bytes) { return (bytes + BLOCK - 1) / BLOCK * BLOCK; }

Region& reach_global(const void* base, int64_t offset, int64_t bytes, Access::Kind kind) {
    const Instruction& now = current();
    if (!base)
        stop("out-of-bounds",
             format("%s is given a GlobalTensor with no address. Call SetGlobalBuffer first", now.name));
    const char* at = static_cast<const char*>(base) + offset;
    Region& region = on_device(at, bytes, kind, now.place, now.pipe != Pipe::in);
    if (region.kind != Region::global)
        stop("device-memory", format("%s is given an address in the host's memory", now.name));
    if (uintptr_t(at) % now.item_bytes)
        stop("misaligned", format("%s starts at %s, in the middle of an element", now.name, region.spell(at).c_str()));
    check_host_copies(region, at, bytes, kind != Access::read);
    return region;
}

// Leaves in `blocks` what the chip would move.
void start_copy(const void* place, Pipe pipe, Type type, Blocks& blocks, Local tensor) {
    int64_t size = size_of(type), asked = blocks.bytes;
    if (!blocks.exact) blocks.bytes -= asked % BLOCK;
    issue(blocks.exact ? "DataCopyPad" : "DataCopy", place, pipe, blocks.count * blocks.bytes, size);
    require_type(type), require_set(current().name, asked);
    if (blocks.exact && chip.arch < 22) stop("compile", format("the %s has no DataCopyPad", chip.name.c_str()));
    if (blocks.count > MOST_BLOCKS || (blocks.exact && asked > MOST_BLOCK_BYTES))
        stop("out-of-bounds", format("a copy can have at most %lld blocks, of %lld bytes each", (long long)MOST_BLOCKS,
                                     (long long)MOST_BLOCK_BYTES));
    if (asked % size)
        stop("misaligned", format("@in-bytes DataCopyPad's blockLen is %lld, but it is in bytes, and a %s has %lld",
                                  (long long)asked, name_of(type), (long long)size));
    if (asked != blocks.bytes)
        report(
            "misaligned",
            format("the tile is unaligned: DataCopy moves whole blocks of 32 bytes, so of %lld elements it moves %lld",
                   (long long)(asked / size), (long long)(blocks.bytes / size)));
    require_alignment(tensor);
}

void inherit_origins(Region& region, const char* from, Span to, int64_t bytes) {
    std::fill_n(to.origins, bytes, 0);
    for (int64_t at = 0, grain = 1 << region.grain; !region.filled && at < bytes; at += grain) {
        if (region.histories[(from + at - region.base) >> region.grain].write.time) continue;
        Origin origin = known_origin();
        if (!origin)
            origin = new_origin(
                format("%s reads %s, which nothing has written", current().name, region.spell(from + at).c_str()));
        std::fill_n(to.origins + at, grain, origin);
    }
}

}  // namespace

void copy_in(Local dst, const void* src, Type type, Blocks blocks, Padding padding) {
    start_copy(CALLER, Pipe::in, type, blocks, dst);
    int64_t size = size_of(type), left = padding.left * size, right = padding.right * size;
    if (left > BLOCK || right > BLOCK) stop("out-of-bounds", "DataCopyPad can pad by at most 32 bytes on each side");
    int64_t length = whole_blocks(left + blocks.bytes + right);
    for (int64_t block = 0; blocks.bytes && block < blocks.count; ++block) {
        int64_t offset = block * (blocks.bytes + blocks.src_gap);
        Span to = reach(dst, block * (length + blocks.dst_gap), length, true);
        Region& region = reach_global(src, offset, blocks.bytes, Access::read);
        const char* from = static_cast<const char*>(src) + offset;
        memcpy(to.bytes + left, from, blocks.bytes);
        inherit_origins(region, from, {to.buffer, to.bytes + left, to.origins + left}, blocks.bytes);
        for (int64_t at = 0; at < length; at += size) {
            if (at == left && (at += blocks.bytes) == length) break;
            memcpy(to.bytes + at, left || right ? reinterpret_cast<const char*>(&padding.bits) : from, size);
            std::fill_n(to.origins + at, size, !(left || right) ? to.origins[0] : padding.given ? 0 : NEVER_WRITTEN);
        }
    }
}

void copy_out(void* dst, Local src, Type type, Blocks blocks) {
    start_copy(CALLER, Pipe::out, type, blocks, src);
    for (int64_t block = 0; blocks.bytes && block < blocks.count; ++block) {
        int64_t offset = block * (blocks.bytes + blocks.dst_gap), size = size_of(adding ? added_as : type);
        Span from = reach(src, block * (whole_blocks(blocks.bytes) + blocks.src_gap), blocks.bytes, false);
        char* to = static_cast<char*>(dst) + offset;
        Region& region = reach_global(dst, offset, blocks.bytes, adding ? Access::atomic : Access::write);
        for (int64_t at = 0; adding && at + size <= blocks.bytes; at += size)
            store(to + at, added_as, load(to + at, added_as) + load(from.bytes + at, added_as));
        if (!adding) memcpy(to, from.bytes, blocks.bytes);
        tally.copied_out += blocks.bytes;
        if (std::all_of(from.origins, from.origins + blocks.bytes, [](Origin origin) { return !origin; })) continue;
        for (int64_t at = 0; at + size <= blocks.bytes; at += size)
            if (Origin origin = from.origin_at(at, size)) {
                memset(to + at, UNDEFINED_BYTE, size);
                // In the program's own memory, it may be padding that is never used.
                if (const char* kind = region.output ? "uninitialized" : "note:undefined"; !reported(kind))
                    report_undefined(kind, origin, format("goes to %s", region.spell(to + at).c_str()));
            }
    }
}

void copy_within(Local dst, Local src, Type type, Blocks blocks) {
    start_copy(CALLER, Pipe::vector, type, blocks, dst);
    current().amount /= size_of(type);
    require_alignment(src);
    for (int64_t block = 0; block < blocks.count; ++block) {
        Span from = reach(src, block * (blocks.bytes + blocks.src_gap), blocks.bytes, false);
        Span to = reach(dst, block * (blocks.bytes + blocks.dst_gap), blocks.bytes, true);
        memmove(to.bytes, from.bytes, blocks.bytes), memmove(to.origins, from.origins, blocks.bytes * sizeof(Origin));
    }
}

void add_on_copy_out(bool on, Type type) { require_a_core(), adding = on, added_as = type; }
void end_copies() { adding = false; }

void get_global(void* into, const void* base, int64_t index, Type type) {
    int size = issue("GetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    reach_global(base, index * size, size, Access::read);
    memcpy(into, static_cast<const char*>(base) + index * size, size);
}

void set_global(void* base, int64_t index, const void* value, Type type) {
    int size = issue("SetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    Region& region = reach_global(base, index * size, size, Access::write);
    char* at = static_cast<char*>(base) + index * size;
    memcpy(at, value, size), check_cache_line(region, at);
}

// The scalar unit writes through a cache of its own, which goes back to memory a whole line at a time.
void check_cache_line(const Region& region, const void* at) {
    Line& line = lines_set[uintptr_t(at) / CACHE_LINE];
    if (line.launch == progress.launches && line.core != blockIdx.x)
        report(
            "race",
            format("@cache-line %s writes %s, and on {other} core %u wrote the same cache line of 64 bytes. One of the "
                   "two can be lost",
                   current().name, region.spell(at).c_str(), line.core),
            line.place);
    line = {progress.launches, blockIdx.x, current().place};
}

}  // namespace opbook::ascend
