// An MLU core's copies and vector calls. NRAM is the engine's shared memory, so the engine checks every bound.
// A value that nothing wrote may be computed with, as padding is. It is a fault only where it is summed or stored.
#include <algorithm>
#include <cmath>

#include "engine/simulator.h"
#include "opbook_mlu.h"

namespace opbook::bang {
namespace {

constexpr int LINE = 128;

int64_t computed;

int size_of(Type type) { return type == Type::f32 ? 4 : 2; }

// The elements that one operand of a call reaches.
class Span {
  public:
    char* const start;
    int64_t count;
    int size;
    Region* region = nullptr;

    Span(const char* call, const void* place, const void* at, int64_t count, int size, bool in_nram, Access::Kind kind)
        : start((char*)at), count(count), size(size) {
        if (!progress.thread) stop("launch", format("the host calls %s. Is a kernel called without <<<...>>>?", call));
        if (count < 0) stop("out-of-bounds", format("%s is given a length of %lld", call, (long long)count));
        if (!count) return;
        region = region_at(at);
        if (!region || region->kind != (in_nram ? Region::shared : Region::global))
            stop("device-memory",
                 format("%s takes its %s to be in %s, but %s", call, kind == Access::read ? "source" : "destination",
                        in_nram ? "NRAM" : "GDRAM", where_else(at).c_str()));
        if (uintptr_t(at) % size)
            stop("misaligned", format("%s starts at %s, in the middle of an element", call, region->spell(at).c_str()));
        on_device(at, count * size, kind, place, false);
    }

    // Into the smallest pieces in which anything has written its buffer.
    void split() {
        for (; count && size > 1 << region->grain; size /= 2) count *= 2;
    }

    char* operator[](int64_t i) const { return start + i * size; }

    std::vector<bool> written() const {
        std::vector<bool> each(count, true);
        const Time born = region && region->kind == Region::shared ? progress.block_start : 1;
        for (int64_t i = 0; i < count && !region->filled; ++i) each[i] = history(i)->write.time >= born;
        return each;
    }

    void spoil(int64_t i) const {
        memset((*this)[i], RUBBISH, size);
        History* first = history(i);
        for (int part = 0; part < size >> region->grain; ++part) first[part].write.time = 0;
    }

  private:
    History* history(int64_t i) const { return region->history((*this)[i] - region->base, size); }

    std::string where_else(const void* at) const {
        if (region && region->kind == Region::shared) return format("%s is in NRAM", region->name.c_str());
        if (region && region->kind == Region::global) return format("%s is in GDRAM", region->name.c_str());
        return uintptr_t(at) - progress.thread->stack < STACK_BYTES ? "it is a local array, with no __nram__"
                                                                    : "it is far from any buffer";
    }
};

Span in_nram(const char* call, const void* place, Vector vector, int64_t count, Access::Kind kind) {
    return {call, place, vector.at, vector.at ? count : 0, size_of(vector.type), true, kind};
}

float load(const char* from, Type type) {
    uint32_t bits = 0;
    memcpy(&bits, from, size_of(type));
    return type == Type::f32 ? bits_as<float>(bits) : type == Type::f16 ? widen_f16(bits) : widen_bf16(bits);
}

void store(char* into, Type type, float value, Op rounding = Op::to_nearest) {
    uint32_t bits = type == Type::f32   ? bits_as<uint32_t>(value)
                    : type == Type::f16 ? narrow_f16(value)
                                        : narrow_bf16(value);
    if (rounding > Op::to_nearest) {  // the next pattern of bits is the next number away from zero
        float size = fabs(load(reinterpret_cast<char*>(&bits), type));
        bool outwards = rounding == (value < 0 ? Op::down : Op::up);
        bits += outwards ? size < fabs(value) : -(size > fabs(value));
    }
    memcpy(into, &bits, size_of(type));
}

float apply(Op op, float a, float b) {
    switch (op) {
        case Op::add: return a + b;
        case Op::sub: return a - b;
        case Op::mul: return a * b;
        case Op::div: return a / b;
        case Op::max: return fmaxf(a, b);
        case Op::min: return fminf(a, b);
        case Op::square: return a * a;
        case Op::sqrt: return sqrtf(a);
        case Op::rsqrt: return float(1 / sqrt(double(a)));
        case Op::recip: return 1 / a;
        case Op::abs: return fabsf(a);
        case Op::fill: return b;
        default: return a;
    }
}

// A call streams from the first element to the last.
void check_overlap(const char* call, const Span& dst, const Span& src) {
    for (int64_t i = 0; dst.region == src.region && i + 1 < src.count; ++i)
        if (dst[i + 1] > src[i + 1] && dst[i] < src[src.count])
            return report("race", format("@overlap %s writes over part of its source before it has read it", call));
}

float total(const char* call, const Span& src, Type type, const std::vector<bool>& written, int64_t first,
            int64_t count) {
    char sum[4];
    if (count > 1) {
        float halves = total(call, src, type, written, first, count / 2);
        store(sum, type, halves + total(call, src, type, written, first + count / 2, count - count / 2));
        return load(sum, type);
    }
    if (count && !written[first] && !reported("uninitialized"))
        report("uninitialized",
               format("%s adds in %s, which holds rubbish", call, src.region->spell(src[first]).c_str()));
    return count ? load(src[first], type) : 0;
}

}  // namespace

void copy(void* dst, const void* src, int64_t bytes, mluMemcpyDirection_t direction) {
    const void* place = __builtin_return_address(0);
    const uintptr_t all = uintptr_t(dst) | uintptr_t(src) | bytes;
    const int size = all % 2 ? 1 : all % 4 ? 2 : 4;
    if (bytes < 0) stop("out-of-bounds", format("__memcpy is given a length of %lld", (long long)bytes));
    Span from("__memcpy", place, src, bytes / size, size, direction & NRAM2GDRAM, Access::read);
    from.split();
    std::vector<bool> written = from.written();
    Span to("__memcpy", place, dst, from.count, from.size, direction & GDRAM2NRAM, Access::write);
    memmove(dst, src, bytes);
    for (int64_t i = 0; i < to.count; ++i) {
        if (written[i]) continue;
        if (!to.region->output)
            to.spoil(i);
        else if (!reported("uninitialized"))
            report("uninitialized", format("__memcpy stores %s, which holds rubbish, in %s",
                                           from.region->spell(from[i]).c_str(), to.region->spell(to[i]).c_str()));
    }
}

void elementwise(const char* call, Op op, Vector dst, Vector a, Vector b, float scalar, int64_t count) {
    const void* place = __builtin_return_address(0);
    Span first = in_nram(call, place, a, count, Access::read), second = in_nram(call, place, b, count, Access::read);
    std::vector<bool> first_written = first.written(), second_written = second.written();
    Span result(call, place, dst.at, count, size_of(dst.type), true, Access::write);
    check_overlap(call, result, first), check_overlap(call, result, second);
    for (int64_t i = 0; i < count; ++i) {
        float left = a.at ? load(first[i], a.type) : 0, right = b.at ? load(second[i], b.type) : scalar;
        if (op < Op::fill) witness_operands(left, right);
        store(result[i], dst.type, with_any_fault(apply(op, left, right), left, right), op);
        if ((a.at && !first_written[i]) || (b.at && !second_written[i])) result.spoil(i);
    }
    if (op < Op::fill) computed += count;
}

float sum(Vector src, int64_t count) {
    Span from("__bang_sum", __builtin_return_address(0), src.at, count, size_of(src.type), true, Access::read);
    return computed += count, total("__bang_sum", from, src.type, from.written(), 0, count);
}

void sum_lines(Vector dst, Vector src, int64_t count) {
    const char* call = "__bang_reduce_sum";
    Span from(call, __builtin_return_address(0), src.at, count, size_of(src.type), true, Access::read);
    const int each = LINE / from.size;
    if (count % each)
        stop("misaligned", format("@whole-lines %s takes whole lines of %d elements, but is given %lld", call, each,
                                  (long long)count));
    std::vector<bool> written = from.written();
    Span to(call, __builtin_return_address(0), dst.at, count, from.size, true, Access::write);
    for (int64_t first = 0; first < count; first += each) {
        bool whole = std::all_of(written.begin() + first, written.begin() + first + each, [](bool is) { return is; });
        float line = whole ? total(call, from, src.type, written, first, each) : 0;
        memset(to[first], 0, LINE), store(to[first], dst.type, line);
        if (!whole) to.spoil(first);
    }
    computed += count;
}

void sum_windows(Vector dst, Vector src, int64_t channels, Axis down, Axis across) {
    const char* call = "__bang_sumpool";
    for (Axis axis : {down, across})
        if (axis.window < 1 || axis.window > axis.size || axis.step < 1)
            stop("out-of-bounds", format("%s is given a window or a step that does not fit its source", call));
    const int64_t rows = (down.size - down.window) / down.step + 1;
    const int64_t columns = (across.size - across.window) / across.step + 1;
    const void* place = __builtin_return_address(0);
    Span from(call, place, src.at, down.size * across.size * channels, size_of(src.type), true, Access::read);
    std::vector<bool> written = from.written();
    Span to(call, place, dst.at, rows * columns * channels, from.size, true, Access::write);
    for (int64_t i = 0; i < to.count; ++i) {
        int64_t top = i / channels / columns * down.step, left = i / channels % columns * across.step;
        char sum[4] = {};
        bool whole = true;
        for (int64_t k = 0; k < down.window * across.window; ++k) {
            int64_t at = ((top + k / across.window) * across.size + left + k % across.window) * channels + i % channels;
            store(sum, dst.type, load(sum, dst.type) + load(from[at], src.type)), whole = whole && written[at];
        }
        whole ? void(memcpy(to[i], sum, to.size)) : to.spoil(i);
    }
    computed += from.count;
}

OPBOOK_ENTRY(opbook_bang_start_trace) {
    const Word off{};
    return computed = 0, opbook_start_trace(&off);
}

OPBOOK_ENTRY(opbook_bang_computed) { return computed; }

}  // namespace opbook::bang
