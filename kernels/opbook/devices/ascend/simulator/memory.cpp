// The Unified Buffer: its bytes, which of them are defined, and which pipe last used each block.
#include "core.h"

namespace opbook::ascend {
namespace {

constexpr const char* UNITS[] = {"the scalar unit", "the vector unit", "the copy-in pipe", "the copy-out pipe"};

struct Use {
    Pipe writer;
    uint32_t write, reads[PIPES];  // instructions, by their number in their pipe
};

struct Undefined {
    const void* place;
    std::string message;
    bool spoiled;  // by the call, and not read by it
};

constexpr size_t SPACING = 4 * MOST_BYTES, MARGIN = MOST_BYTES;
alignas(4096) char unified[MOST_BUFFERS * SPACING];
Origin origins[MOST_BYTES];
Use uses[MOST_BYTES / BLOCK];
std::vector<Undefined> undefined(2);

void follow(Pipe pipe, uint32_t number, const Buffer& buffer, bool writing, const char* did) {
    Instruction& now = current();
    if (number <= now.after[int(pipe)]) return;
    const Instruction& earlier = instruction(pipe, number);
    if (now.pipe == Pipe::scalar) {  // the vendor's compiler inserts this wait
        now.after.join(earlier.after);
        await(Pipe::scalar, earlier.after);
    } else if (!reported("race")) {
        report("race",
               format("@pipe-race %s %s %s, which %s %s on {other}. Nothing makes %s wait for %s", now.name,
                      writing ? "writes" : "reads", name_of(buffer).c_str(), earlier.name, did, UNITS[int(now.pipe)],
                      UNITS[int(pipe)]),
               earlier.place);
    }
}

}  // namespace

char* data_of(int index) { return unified + index * SPACING + MARGIN; }
bool is_local(const void* at) { return uintptr_t(at) - uintptr_t(unified) < sizeof unified; }

Local tensor_at(const void* at) {
    if (!is_local(at))
        stop("device-memory", format("%s is given an address that is not in the Unified Buffer", current().name));
    size_t offset = static_cast<const char*>(at) - unified;
    return tensor_in(offset / SPACING, int64_t(offset % SPACING) - int64_t(MARGIN));
}

void* address_of(Local tensor) { return known_buffer(tensor).data + tensor.offset; }

void clear(const Buffer& buffer, bool is_new) {
    std::fill_n(origins + buffer.start, buffer.bytes, NEVER_WRITTEN);
    if (is_new) std::fill_n(uses + buffer.start / BLOCK, buffer.bytes / BLOCK, Use{});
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
}

Span reach(Local tensor, int64_t offset, int64_t bytes, bool writing) {
    const Buffer& buffer = buffer_of(tensor);
    Instruction& now = current();
    offset += tensor.offset;
    if (offset < 0 || offset + bytes > buffer.bytes)
        stop("out-of-bounds",
             format("@past-local %s %s byte %lld of %s, which has %lld bytes", now.name, writing ? "writes" : "reads",
                    (long long)(offset < 0 ? offset : std::max(offset, buffer.bytes)), name_of(buffer).c_str(),
                    (long long)buffer.bytes));
    if (now.slot < 0 && buffer.state != Buffer::scratch) now.slot = buffer.slot;
    offset += buffer.start;
    for (Use* use = uses + offset / BLOCK; bytes && use <= uses + (offset + bytes - 1) / BLOCK; ++use) {
        follow(use->writer, use->write, buffer, writing, "writes");
        for (int pipe = 0; writing && pipe < PIPES; ++pipe) follow(Pipe(pipe), use->reads[pipe], buffer, true, "reads");
        if (writing)
            *use = {now.pipe, now.after[int(now.pipe)]};
        else
            use->reads[int(now.pipe)] = now.after[int(now.pipe)];
    }
    return {&buffer, buffer.data + offset - buffer.start, origins + offset};
}

void get_local(void* into, Local tensor, Type type) {
    int size = issue("GetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    Span span = reach(tensor, 0, size, false);
    memcpy(into, span.bytes, size);
    if (Origin origin = span.origin_at(0, size))
        report_undefined("uninitialized", origin, "is read"), memset(into, RUBBISH, size);
}

void set_local(Local tensor, const void* value, Type type) {
    int size = issue("SetValue", CALLER, Pipe::scalar, 1, size_of(type)).item_bytes;
    Span span = reach(tensor, 0, size, true);
    memcpy(span.bytes, value, size), std::fill_n(span.origins, size, 0);
}

// It only looks, so it changes no order and hides no race.
void dump(Local tensor, Type type, uint32_t label, uint32_t count) {
    require_a_core();
    int64_t size = size_of(type), shown = tensor.offset < 0 ? 0 : std::min<int64_t>(count, bytes_from(tensor) / size);
    printf("DumpTensor %u, core %u:", label, blockIdx.x);
    const Buffer& buffer = known_buffer(tensor);
    for (int64_t at = tensor.offset, i = 0; i < shown; ++i, at += size)
        origins[buffer.start + at] ? printf(" ?") : printf(" %g", load(buffer.data + at, type));
    printf("\n");
}

}  // namespace opbook::ascend
