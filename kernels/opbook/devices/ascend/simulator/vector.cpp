// The vector unit's instructions that work lane by lane.
#include "lanes.h"

namespace opbook::ascend {
namespace {

bool has(Op op, Type type) {
    using T = Type;
    constexpr Types floats{T::f32, T::f16}, usual = floats | Types{T::i16, T::i32}, longs{T::i64, T::u64};
    constexpr Types bytes{T::i8, T::u8}, shorts{T::i16, T::u16}, words{T::i32, T::u32}, bf16{T::bf16};
    auto by_chip = [&](Types all, Types newest) { return all.has(type) || (chip.arch >= 35 && newest.has(type)); };
    switch (op) {
        case Op::Add:
        case Op::Sub:
        case Op::Max:
        case Op::Min: return by_chip(usual, FLOATS | INTEGERS);
        case Op::Mul: return by_chip(usual, bf16 | shorts | words | longs);
        case Op::Div: return by_chip(floats, shorts | words | longs);
        case Op::Adds:
        case Op::Maxs:
        case Op::Mins: return by_chip(usual, bf16 | bytes | longs);
        case Op::Muls: return by_chip(usual, bf16 | longs);
        case Op::Subs: return by_chip({}, usual | bf16 | longs);
        case Op::Divs: return by_chip({}, floats | longs);
        case Op::Axpy:
        case Op::FusedMulAdd: return by_chip(floats, bf16 | longs);
        case Op::MulAddDst:
        case Op::MulAddRelu: return by_chip(floats, longs);
        case Op::AddRelu:
        case Op::SubRelu: return by_chip(floats | Types{T::i16}, longs);
        case Op::CreateVecIndex: return by_chip(usual, SIGNED);
        case Op::Abs: return by_chip(floats, SIGNED);
        case Op::Neg: return by_chip({}, floats | SIGNED);
        case Op::Relu: return by_chip(floats | Types{T::i32}, {T::i64});
        case Op::And:
        case Op::Or: return by_chip(shorts, INTEGERS);
        case Op::Not: return by_chip(shorts, INTEGERS | floats);
        case Op::Ands:
        case Op::Ors: return by_chip({}, shorts | longs);
        case Op::ShiftLeft:
        case Op::ShiftRight:
        case Op::RoundedShiftRight: return chip.arch >= 22 && by_chip(shorts | words, INTEGERS);
        case Op::Duplicate: return size_of(type) == 2 || size_of(type) == 4 || chip.arch >= 35;
        case Op::Prelu:
        case Op::AbsSub:
        case Op::ExpSub:
        case Op::PreciseReciprocal:
        case Op::PreciseRsqrt: return by_chip({}, floats);
        default: return floats.has(type);
    }
}

// Of the calls whose result can have another type than their sources.
bool has(Op op, Type from, Type to) {
    using T = Type;
    auto is = [&](Type a, Type b) { return from == a && to == b; };
    const bool is_long = chip.arch >= 35 && (is(T::i64, T::f32) || is(T::i64, T::i32));
    switch (op) {
        case Op::MulCast: return is(T::f16, T::i8) || is(T::f16, T::u8) || is_long;
        case Op::AddReluCast:
        case Op::SubReluCast: return is(T::f16, T::i8) || is(T::i16, T::i8) || is(T::f32, T::f16) || is_long;
        case Op::MulsCast: return chip.arch >= 35 && is(T::f32, T::f16);
        case Op::AddDeqRelu: return is(T::i32, T::f16);
        default: return (from == to || is(T::f16, T::f32)) && has(op, from);
    }
}

// The arithmetic that a compound call begins with, or that another name stands for.
Op first_step_of(Op op) {
    switch (op) {
        case Op::AddRelu:
        case Op::AddReluCast:
        case Op::AddDeqRelu: return Op::Add;
        case Op::Subs:
        case Op::SubRelu:
        case Op::SubReluCast:
        case Op::AbsSub:
        case Op::ExpSub: return Op::Sub;
        case Op::MulCast:
        case Op::MulsCast: return Op::Mul;
        case Op::MulAddRelu: return Op::FusedMulAdd;
        case Op::Divs: return Op::Div;
        case Op::Prelu: return Op::LeakyRelu;
        case Op::Ands: return Op::And;
        case Op::Ors: return Op::Or;
        default: return op;
    }
}

bool ends_with_relu(Op op) {
    return op == Op::AddRelu || op == Op::SubRelu || op == Op::MulAddRelu || op == Op::AddReluCast ||
           op == Op::SubReluCast || op == Op::AddDeqRelu;
}

// The vendor says only that these two miss an error of 1e-4 in float. Here they keep 9 bits after the point.
double rough(double value) {
    return std::isnormal(value) ? ldexp(nearbyint(ldexp(value, 9 - ilogb(value))), ilogb(value) - 9) : value;
}

double computed(Op op, Type type, double a, double b, double old, int64_t index) {
    switch (op) {
        case Op::Add:
        case Op::Adds: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul:
        case Op::Muls:
            return type == Type::i32 || type == Type::u32 ? int32_t(uint64_t(int64_t(a)) * int64_t(b)) : a * b;
        case Op::Div: return a / b;
        case Op::Max:
        case Op::Maxs: return a != a || a > b ? a : b;
        case Op::Min:
        case Op::Mins: return a != a || a < b ? a : b;
        case Op::MulAddDst:
        case Op::Axpy: return a * b + old;
        case Op::FusedMulAdd: return a * old + b;
        case Op::LeakyRelu: return a < 0 ? a * b : a;
        case Op::ShiftLeft: return int32_t(uint32_t(int64_t(a)) << (int(b) & 31));
        case Op::ShiftRight: return int64_t(a) >> (int(b) & 31);
        case Op::Abs: return fabs(a);
        case Op::Relu: return a < 0 ? 0 : a;
        case Op::Exp: return exp(a);
        case Op::Ln: return log(a);
        case Op::Sqrt: return sqrt(a);
        case Op::Rsqrt: return rough(1 / sqrt(a));
        case Op::Reciprocal: return rough(1 / a);
        case Op::PreciseRsqrt: return 1 / sqrt(a);
        case Op::PreciseReciprocal: return 1 / a;
        case Op::Neg: return -a;
        case Op::CreateVecIndex: return b + index;
        default: return b;
    }
}

uint64_t lane_result(Op op, Type from, Type to, uint64_t a, uint64_t b, uint64_t old, int64_t index) {
    const Op first = first_step_of(op);
    if (op == Op::Duplicate || op == Op::Not) return op == Op::Not ? ~a : b;
    if (INTEGERS.has(from) && from == to) {
        const uint64_t bits = op == Op::CreateVecIndex ? b + index : on_bits(first, to, a, b, old);
        return ends_with_relu(op) ? on_bits(Op::Relu, to, bits, 0, 0) : bits;
    }
    double result = apply(first, from, number_of(a, from), number_of(b, from), number_of(old, to), index);
    if (first == op) return bits_for(with_saturation(result, to), to);
    if (op == Op::AddDeqRelu) result *= dequant_scale();
    result = op == Op::AbsSub ? fabs(result) : op == Op::ExpSub ? exp(result) : result;
    if (ends_with_relu(op) && result < 0) result = 0;
    const RoundMode mode = op == Op::MulsCast ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT;
    return bits_for(with_saturation(rounded(result, to, mode), to), to);
}

}  // namespace

Element element_at(Local tensor, int64_t offset, int size) {
    return element_in(reach(tensor, offset, size, false), 0, size);
}

void put_element(Local tensor, int64_t offset, int size, Element element) {
    const Span span = reach(tensor, offset, size, true);
    memcpy(span.bytes, &element.bits, size), std::fill_n(span.origins, size, element.origin);
}

double with_saturation(double value, Type type) {
    if (core->modes.control & KEEPS_INFINITY || (type != Type::f16 && type != Type::bf16)) return value;
    return value != value ? 0 : std::clamp(value, -largest(type), largest(type));
}

// Integers of any width, exactly. They wrap, and a division by zero gives all ones.
uint64_t on_bits(Op op, Type type, uint64_t a, uint64_t b, uint64_t old) {
    const int width = bits_of(type);
    const Integer x = load_integer(reinterpret_cast<char*>(&a), type),
                  y = load_integer(reinterpret_cast<char*>(&b), type);
    const int shift = y < 0 || y > width ? width : int(y);
    switch (op) {
        case Op::Add:
        case Op::Adds: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul:
        case Op::Muls: return a * b;
        case Op::Div: return y ? uint64_t(x / y) : ~0ull;
        case Op::Max:
        case Op::Maxs: return std::max(x, y);
        case Op::Min:
        case Op::Mins: return std::min(x, y);
        case Op::MulAddDst:
        case Op::Axpy: return a * b + old;
        case Op::FusedMulAdd: return a * old + b;
        case Op::ShiftLeft: return shift == 64 ? 0 : a << shift;
        case Op::ShiftRight: return x >> shift;
        case Op::RoundedShiftRight: return (x >> shift) + (SIGNED.has(type) && shift && x >> (shift - 1) & 1);
        case Op::And: return a & b;
        case Op::Or: return a | b;
        case Op::Abs: return x < 0 ? -a : a;
        case Op::Neg: return -a;
        case Op::Relu: return x < 0 ? 0 : a;
        default: return b;
    }
}

double apply(Op op, Type type, double a, double b, double old, int64_t index) {
    double result = computed(op, type, a, b, old, index);
    bool is_sum = op == Op::Add || op == Op::Adds || op == Op::Sub;
    bool is_arithmetic = multiplies(op, type) || is_sum || op == Op::Div;
    if (is_integer(type) || op == Op::Duplicate || op == Op::CreateVecIndex) return result;
    witness_operands(a, op == Op::FusedMulAdd ? old : b, vector_calls, multiplies(op, type));
    return with_any_fault(result, a, op == Op::FusedMulAdd ? old : b, is_arithmetic);
}

bool holds(CMPMODE mode, double a, double b) {
    const bool results[] = {(a < b), (a > b), a == b, a <= b, a >= b, a != b};
    return results[int(mode)];
}

const char* name_of(Op op) {
#define OPBOOK_QUOTED(name) #name,
    constexpr const char* names[] = {OPBOOK_OPS(OPBOOK_QUOTED)};
    return names[int(op)];
}

void count_with_mask(bool on) { require_a_core(), core->modes.mask_counts = on; }
void set_mask(Extent mask) { require_a_core(), core->modes.mask = mask; }
void reset_mask() { count_with_mask(false), set_mask(Modes().mask); }

Extent masked(Extent mask, int64_t repeats, bool sets) {
    require_a_core();
    if (sets) set_mask(mask);
    mask = core->modes.mask;
    if (core->modes.mask_counts) return {mask.count < 0 ? int64_t(mask.mask[0]) : mask.count, -1, {}, true};
    return mask.repeats = repeats < 0 ? MOST_REPEATS + 1 : repeats, mask;
}

void require_support(const char* name, Type type, bool supported) {
    require_type(type);
    if (supported) return;
    const char* cure = type == Type::bf16 ? ". Cast it to float, compute, and Cast back" : "";
    stop("compile", format("the %s has no %s for %s%s", chip.name.c_str(), name, name_of(type), cure));
}

void require_sources(const Source& a, const Source& b) {
    if (a.kind == Source::scalar && b.kind != Source::tensor)
        stop("compile", format("one of %s's sources must be a tensor", current().name));
    if (chip.arch < 35 && (a.kind > Source::tensor || b.kind == Source::element))
        stop("compile", format("on the %s, %s takes a tensor and then a scalar. Add and Mul take (dst, a, b, count), "
                               "and Adds and Muls (dst, a, scalar, count)",
                               chip.name.c_str(), current().name));
}

void elementwise(Op op, Extent extent, Operand dst, Source a, Source b) {
    const char* name = name_of(op == Op::PreciseRsqrt        ? Op::Rsqrt
                               : op == Op::PreciseReciprocal ? Op::Reciprocal
                               : op == Op::RoundedShiftRight ? Op::ShiftRight
                                                             : op);
    if (!runs_on(Core::vector, name)) return;
    const Type from = a.kind ? a.operand.type : dst.type;
    const Op first_step = first_step_of(op);
    Repeats repeats(name, CALLER, extent, std::max(size_of(dst.type), size_of(from)));
    require_support(name, from, has(op, from, dst.type)), require_sources(a, b);
    if (op == Op::ShiftLeft || op == Op::ShiftRight) require_arch(b.kind == Source::tensor ? 35 : 0);
    if (op == Op::Rsqrt || op == Op::Reciprocal)
        report("note:rough", format("@rough %s is good to only about three digits", name));
    if (a.kind) tally.computed += current().amount;
    if (multiplies(first_step, from)) tally.multiplied += current().amount;
    const bool of_two_tensors = a.kind == Source::tensor && b.kind == Source::tensor;
    if (op == Op::Ln || (of_two_tensors && (op == Op::Div || multiplies(first_step, from))))
        tally.could_multiply += current().amount;
    Elements first{}, second{}, old{}, result{};
    for (int64_t repeat = 0; repeat < repeats.count; ++repeat) {
        repeats.read(a, repeat, first), repeats.read(b, repeat, second);
        if (op == Op::Axpy || op == Op::MulAddDst || first_step == Op::FusedMulAdd) repeats.read(dst, repeat, old);
        for (int i = 0; i < repeats.lanes; ++i)
            if (repeats.active(repeat, i))
                result[i] = {lane_result(op, from, dst.type, first[i].bits, second[i].bits, old[i].bits,
                                         repeat * repeats.lanes + i),
                             std::max({first[i].origin, second[i].origin, old[i].origin})};
        repeats.write(dst, repeat, result);
    }
}

}  // namespace opbook::ascend
