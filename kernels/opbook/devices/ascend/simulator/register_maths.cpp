// RegBase: the instructions that compute.
#include "lanes.h"
#include "registers.h"

namespace opbook::ascend {
namespace {

bool is_bitwise(LaneOp op) { return op >= LaneOp::And; }
bool reads_its_result(LaneOp op) { return op == LaneOp::MulAddDst || op == LaneOp::MulDstAdd; }
bool is_a_product(LaneOp op) { return op == LaneOp::Mul || reads_its_result(op); }
bool has_arithmetic(Type type) { return type <= Type::u64; }

bool is_for_type(LaneOp op, Type type) {
    if (is_bitwise(op)) return true;
    if (op >= LaneOp::ShiftLeft) return has_arithmetic(type) && is_integer(type);
    if (op >= LaneOp::Div) return type <= Type::f16 || (op == LaneOp::Div && is_integer(type) && size_of(type) > 1);
    return has_arithmetic(type);
}

double without_subnormals(double value, Type type) {
    return fabs(value) < (type == Type::f16 ? 0x1p-14 : 0x1p-126) ? copysign(0, value) : value;
}

// A NaN wins, and -0 is below +0.
bool beats(Folding how, double a, double b) {
    if (a != a || b != b) return b == b;
    if (a == b) return std::signbit(a) != std::signbit(b) && std::signbit(a) == (how == Folding::min);
    return (a > b) == (how == Folding::max);
}

double of_floats(LaneOp op, double a, double b, double old) {
    switch (op) {
        case LaneOp::Arange:
        case LaneOp::Add: return a + b;
        case LaneOp::Sub: return a - b;
        case LaneOp::Mul: return a * b;
        case LaneOp::Div: return a / b;
        case LaneOp::Max: return beats(Folding::max, a, b) ? a : b;
        case LaneOp::Min: return beats(Folding::min, a, b) ? a : b;
        case LaneOp::AbsSub: return fabs(a - b);
        case LaneOp::MulAddDst: return a * b + old;
        case LaneOp::MulDstAdd: return old * a + b;
        case LaneOp::Abs: return fabs(a);
        case LaneOp::Neg: return -a;
        case LaneOp::Relu: return a <= 0 ? 0 : a;
        case LaneOp::Prelu: return a > 0 ? a : a * b;
        case LaneOp::Exp: return exp(a);
        case LaneOp::Ln: return log(a);
        case LaneOp::Log2: return log2(a);
        case LaneOp::Log10: return log10(a);
        default: return sqrt(a);
    }
}

// The audit watches the operands, and may spoil the result.
double audited(LaneOp op, double result, double a, double b) {
    const bool is_arithmetic = op == LaneOp::Add || op == LaneOp::Sub || op == LaneOp::Div || is_a_product(op);
    witness_operands(a, b, vector_registers, is_a_product(op));
    return with_any_fault(result, a, b, is_arithmetic, vector_registers);
}

Integer of_integers(LaneOp op, Integer a, Integer b, Integer old, int bits) {
    auto times = [&](Integer x, Integer y) { return bits < 64 ? x * y : Integer(uint64_t(x) * uint64_t(y)); };
    const int shift = b < 0 || b > bits ? bits : int(b);
    switch (op) {
        case LaneOp::Arange:
        case LaneOp::Add: return a + b;
        case LaneOp::Sub: return a - b;
        case LaneOp::Mul: return times(a, b);
        case LaneOp::Div: return b ? a / b : -1;
        case LaneOp::Max: return std::max(a, b);
        case LaneOp::Min: return std::min(a, b);
        case LaneOp::AbsSub: return std::max(a - b, b - a);
        case LaneOp::MulAddDst: return times(a, b) + old;
        case LaneOp::MulDstAdd: return times(old, a) + b;
        case LaneOp::Abs: return std::max(a, -a);
        case LaneOp::Neg: return -a;
        case LaneOp::Relu: return std::max<Integer>(a, 0);
        case LaneOp::ShiftLeft: return shift < 64 ? uint64_t(a) << shift : 0;
        case LaneOp::ShiftRight: return a >> shift;
        case LaneOp::And: return a & b;
        case LaneOp::Or: return a | b;
        case LaneOp::Xor: return a ^ b;
        default: return bits == 1 ? !a : ~a;
    }
}

template <typename Number> bool is_so(CMPMODE mode, Number a, Number b) {
    const bool results[] = {(a < b), (a > b), a == b, a <= b, a >= b, a != b};
    return results[int(mode)];
}

double sum_in_pairs(const double* values, int count, Type type) {
    if (count == 1) return *values;
    char sum[sizeof(double)];
    store(sum, type, sum_in_pairs(values, count / 2, type) + sum_in_pairs(values + count / 2, count / 2, type));
    return load(sum, type);
}

}  // namespace

void lanewise(LaneCall what, Registers dst, Registers a, Registers b, uint64_t scalar, const Register* mask) {
    const LaneOp op = what.op;
    RegisterCall call(what.name, CALLER, dst, mask);
    require_support(what.name, dst.type, is_for_type(op, dst.type));
    if (is_bitwise(op) && is_float(dst.type)) dst.type = a.type = b.type = unsigned_type(call.size);
    const Type type = dst.type;
    const bool reads_dst = reads_its_result(op);
    Image first = call.read_or_fill(a, dst, 0), second = call.read_or_fill(b, dst, scalar);
    Image old = call.background(dst, what.merging || reads_dst), result = what.merging ? old : Image(dst);
    for (int i = 0; i < call.lanes; ++i) {
        if (!call.active(i)) continue;
        const int count = what.descends ? call.lanes - 1 - i : i;
        Origin origin = std::max({first.origin(i), second.origin(i), reads_dst ? old.origin(i) : Origin(0)});
        if (is_integer(type)) {
            const Integer x = op == LaneOp::Arange ? count : first.integer(i), y = second.integer(i);
            Integer value = of_integers(op, x, y, old.integer(i), type == Type::boolean ? 1 : bits_of(type));
            if (op == LaneOp::And && ((!x && !first.origin(i)) || (!y && !second.origin(i)))) origin = 0;
            result.set_integer(i, value, origin);
        } else if (op == LaneOp::Arange) {
            result.set_number(i, second.number(i) + count, 0);
        } else {
            auto flushed = [&](double value) { return what.flushes ? without_subnormals(value, type) : value; };
            const double x = flushed(first.number(i)), y = flushed(second.number(i)), z = reads_dst ? old.number(i) : 0;
            result.set_number(i, audited(op, flushed(of_floats(op, x, y, z)), x, op == LaneOp::MulDstAdd ? z : y),
                              origin);
            tally.in_registers += is_a_product(op);
        }
    }
    call.write(dst, result);
}

void compare_lanes(CMPMODE mode, Register& dst, Registers a, Registers b, uint64_t scalar, const Register& mask) {
    RegisterCall call("Reg::Compare", CALLER, a, &mask);
    require_support(current().name, a.type, has_arithmetic(a.type));
    Image first = call.read(a), second = call.read_or_fill(b, a, scalar), result(lanes_of_mask(dst));
    for (int i = 0; i < call.lanes; ++i)
        if (call.active(i))
            result.set_integer(call.bit_of(i),
                               is_integer(a.type) ? is_so(mode, first.integer(i), second.integer(i))
                                                  : is_so(mode, first.number(i), second.number(i)),
                               std::max(first.origin(i), second.origin(i)));
    call.write(lanes_of_mask(dst), result);
}

// A subtraction adds the complement, so its carry is 1 where nothing is borrowed.
void add_with_carry(bool subtracts, Register& carry, Registers dst, Registers a, Registers b, Register* carried,
                    const Register& mask) {
    RegisterCall call(subtracts ? "Reg::SubC" : "Reg::AddC", CALLER, dst, &mask);
    require_support(current().name, dst.type, dst.type == Type::i32 || dst.type == Type::u32);
    const Registers bits = lanes_of_mask(carry);
    Image first = call.read(a), second = call.read(b), result(dst), out(bits);
    const Image in = call.read_or_fill(carried ? lanes_of_mask(*carried) : Registers{}, bits, subtracts);
    for (int i = 0; i < call.lanes; ++i) {
        if (!call.active(i)) continue;
        const int bit = call.bit_of(i);
        const uint32_t x = first.integer(i), y = second.integer(i);
        const uint64_t sum = uint64_t(x) + (subtracts ? ~y : y) + in.bytes[bit];
        const Origin origin = std::max({first.origin(i), second.origin(i), in.origins[bit]});
        result.set_integer(i, sum, origin), out.set_integer(bit, sum >> 32, origin);
    }
    call.write(dst, result), call.write(bits, out);
}

void multiply_long(Registers low, Registers high, Registers a, Registers b, const Register& mask) {
    RegisterCall call("Reg::Mull", CALLER, a, &mask);
    require_support(current().name, a.type, a.type == Type::i32 || a.type == Type::u32);
    Image first = call.read(a), second = call.read(b), lows(a), highs(a);
    for (int i = 0; i < call.lanes; ++i) {
        if (!call.active(i)) continue;
        const Integer product = first.integer(i) * second.integer(i);
        const Origin origin = std::max(first.origin(i), second.origin(i));
        lows.set_integer(i, product, origin), highs.set_integer(i, product >> 32, origin);
    }
    call.write(low, lows), call.write(high, highs);
}

void exp_of_difference(Registers dst, Registers a, Registers b, int place, const Register& mask) {
    RegisterCall call("Reg::ExpSub", CALLER, dst, &mask);
    require_support(current().name, a.type, a.type <= Type::f16 && dst.type == Type::f32);
    Image first = call.read(a), second = call.read(b), result(dst);
    for (int i = 0; i < call.lanes; ++i)
        if (const int from = first.size == 2 ? 2 * i + place : i; call.has_bit(from * first.size)) {
            const double difference = float(first.number(from) - second.number(from));
            result.set_number(i, audited(LaneOp::Exp, exp(difference), difference, 0),
                              std::max(first.origin(from), second.origin(from)));
        }
    call.write(dst, result);
}

void scale_and_cast(Registers dst, Registers src, float scale, int place, const Register& mask) {
    RegisterCall call("Reg::MulsCast", CALLER, src, &mask);
    require_support(current().name, src.type, src.type == Type::f32 && dst.type == Type::f16);
    Image values = call.read(src), result(dst);
    for (int i = 0; i < call.lanes; ++i)
        if (const double x = values.number(i); call.active(i)) {
            const float product = audited(LaneOp::Mul, x * scale, x, scale);
            result.set_number(2 * i + place, rounded(product, dst.type, RoundMode::CAST_ROUND), values.origin(i));
            ++tally.in_registers;
        }
    call.write(dst, result);
}

// The results fill the first lanes. The maximum or minimum of a whole register has its index in lane 1.
void reduce_lanes(Folding how, Registers dst, Registers src, int group, const Register& mask) {
    constexpr const char* names[] = {"Reg::ReduceSum", "Reg::ReduceMax", "Reg::ReduceMin"};
    RegisterCall call(names[int(how)], CALLER, src, &mask);
    const bool whole = is_integer(src.type);
    require_support(current().name, src.type, src.type <= Type::f16 || (whole && call.size > 1));
    Image values = call.read(src), result(dst);
    const CMPMODE better = how == Folding::max ? CMPMODE::GT : CMPMODE::LT;
    for (int count = group ? group : call.lanes, out = 0; out < call.lanes / count; ++out) {
        double terms[REGISTER_BYTES / 2] = {};
        Integer total = 0;
        Origin origin = 0;
        int best = -1;
        for (int i = out * count; i < (out + 1) * count; ++i) {
            if (!call.active(i)) continue;
            origin = std::max(origin, values.origin(i));
            if (how == Folding::sum)
                whole ? void(total += values.integer(i)) : void(terms[i % count] = values.number(i));
            else if (best < 0 || (whole ? is_so(better, values.integer(i), values.integer(best))
                                        : beats(how, values.number(i), values.number(best))))
                best = i;
        }
        const int sign = how == Folding::max ? -1 : 1;
        if (best >= 0)
            result.take(out, values, best), result.set_origin(out, origin);
        else if (whole)
            result.set_integer(out, how == Folding::sum ? total : saturated(sign * (Integer(1) << 64), dst.type),
                               origin);
        else
            result.set_number(out, how == Folding::sum ? sum_in_pairs(terms, count, dst.type) : sign * INFINITY,
                              origin);
        if (best >= 0 && !group) store_integer(result.bytes + result.size, unsigned_type(result.size), best);
    }
    call.write(dst, result);
}

}  // namespace opbook::ascend
