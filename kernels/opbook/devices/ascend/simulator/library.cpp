// The calls of the high-level library that work element by element. Each is computed in double, and rounded once.
#include "library.h"

namespace opbook::ascend {
namespace {

int64_t index_in(const Grid& grid, int64_t row, int64_t column) {
    if (grid.row_group < 1 || grid.column_group < 1)
        stop("out-of-bounds", format("%s is given a group or a shape of size 0", current().name));
    return grid.first + row / grid.row_group * grid.row_stride + column / grid.column_group * grid.column_stride;
}

bool takes(Formula formula, Type type) {
    using F = Formula;
    const bool newest = chip.arch >= 35;
    if (formula == F::bit_xor && !newest) return type == Type::i16 || type == Type::u16;
    if (formula >= F::bit_and && formula <= F::bit_not) return INTEGERS.has(type);
    if (formula < F::is_nan || (formula >= F::quantize && formula <= F::antiquantize)) return true;
    if (is_half_or_float(type)) return true;
    switch (formula) {
        case F::arange: return type == Type::i16 || type == Type::i32 || (newest && type == Type::i64);
        case F::power: return type == Type::i32 || (newest && size_of(type) < 8);
        case F::sign: return newest && type == Type::i64;
        case F::clamp: return true;
        case F::reglu: return type == Type::bf16;
        case F::is_finite:
        case F::hypot:
        case F::drop_by_byte:
        case F::drop_by_bit: return newest && type == Type::bf16;
        default: return false;
    }
}

double digamma_of(double x) {
    if (x <= 0) return x == 0 ? -1 / x : x == floor(x) ? NAN : digamma_of(1 - x) - M_PI / tan(M_PI * x);
    double sum = 0;
    for (; x < 10; ++x) sum -= 1 / x;
    const double square = 1 / (x * x);
    return sum + log(x) - 0.5 / x - square * (1.0 / 12 - square * (1.0 / 120 - square * (1.0 / 252 - square / 240)));
}

double by_taylor_series(double x, int terms) {
    if (!terms || !std::isfinite(x)) return exp(x);
    double sum = 1;
    for (int term = terms; term; --term) sum = 1 + sum * (x - floor(x)) / term;
    return exp(floor(x)) * sum;
}

// Before the 950, the vendor's quantisations take each step in half.
double as_a_step(double x) { return rounded(x, chip.arch < 35 ? Type::f16 : Type::f32, RoundMode::CAST_RINT); }

double logistic(double x) { return 1 / (1 + exp(-x)); }
double gelu_of(double x) { return x * logistic(1.5957691216057308 * (x + 0.044715 * x * x * x)); }

double result_of(Formula formula, Type type, double a, double b, double c, const double* constants, int64_t column) {
    using F = Formula;
    switch (formula) {
        case F::both: return a && b;
        case F::either: return a || b;
        case F::only_one: return !a != !b;
        case F::neither: return !a;
        case F::is_nan: return a != a;
        case F::is_inf: return std::isinf(a);
        case F::is_finite: return std::isfinite(a);
        case F::arange: return a + b * column;
#define OPBOOK_AS_IN_C(name) \
    case F::name: return name(a);
            // clang-format off
        OPBOOK_AS_IN_C(sin) OPBOOK_AS_IN_C(cos) OPBOOK_AS_IN_C(tan) OPBOOK_AS_IN_C(asin) OPBOOK_AS_IN_C(acos)
        OPBOOK_AS_IN_C(atan) OPBOOK_AS_IN_C(sinh) OPBOOK_AS_IN_C(cosh) OPBOOK_AS_IN_C(tanh) OPBOOK_AS_IN_C(asinh)
        OPBOOK_AS_IN_C(acosh) OPBOOK_AS_IN_C(atanh) OPBOOK_AS_IN_C(erf) OPBOOK_AS_IN_C(erfc) OPBOOK_AS_IN_C(lgamma)
        OPBOOK_AS_IN_C(log) OPBOOK_AS_IN_C(log2) OPBOOK_AS_IN_C(log10) OPBOOK_AS_IN_C(floor) OPBOOK_AS_IN_C(ceil)
        OPBOOK_AS_IN_C(rint) OPBOOK_AS_IN_C(trunc)
        case F::digamma: return digamma_of(a);
        // clang-format on
        case F::exp: return by_taylor_series(a, int(constants[0]));
        case F::frac: return a - trunc(a);
        case F::sign: return (a > 0) - (a < 0);
        case F::power: return is_integer(type) ? trunc(pow(a, b)) : pow(a, b);
        case F::fmod: return fmod(a, b);
        case F::hypot: return hypot(a, b);
        case F::fma: return apply(Op::MulAddDst, type, a, b, c, 0);
        case F::at_least: return std::max(a, b);
        case F::at_most: return std::min(a, b);
        case F::clamp: return b != b || c != c ? NAN : std::min(std::max(a, b), c);
        case F::drop_by_byte: return b ? a / constants[0] : 0;
        case F::drop_by_bit: return int(b) >> column % 8 & 1 ? a / constants[0] : 0;
        case F::quantize: return as_a_step(as_a_step(as_a_step(a) * as_a_step(b)) + as_a_step(c));
        case F::dequantize: return a * b + c;
        case F::antiquantize: return (constants[0] ? as_a_step(a + c) : a + c) * b;
        case F::sigmoid: return logistic(a);
        case F::swish: return a * logistic(constants[0] * a);
        case F::gelu: return gelu_of(a);
        case F::faster_gelu: return a * logistic(1.702 * a);
        case F::faster_gelu_v2:
            return a * (copysign(1, a) * (0.5 - 0.1444 * pow(std::min(fabs(0.7071 * a), 1.769) - 1.769, 2)) + 0.5);
        case F::swiglu: return a * b * logistic(constants[0] * b);
        case F::geglu: return a * gelu_of(b);
            default : return a * std::max(b, 0.0);
    }
}

Element moved(Formula formula, Element a, Element b, Element c) {
    const Origin of_both = std::max(a.origin, b.origin);
    switch (formula) {
        case Formula::copy: return a;
        case Formula::bit_and: return {a.bits & b.bits, of_both};
        case Formula::bit_or: return {a.bits | b.bits, of_both};
        case Formula::bit_xor: return {a.bits ^ b.bits, of_both};
        case Formula::bit_not: return {~a.bits, a.origin};
        default: {
            const Element chosen = bool(c.bits) == (formula == Formula::where) ? a : b;
            return {chosen.bits, std::max(chosen.origin, c.origin)};
        }
    }
}

}  // namespace

void require_chip(const char* name, int first_arch) {
    if (chip.arch < first_arch) stop("compile", format("the %s has no %s", chip.name.c_str(), name));
}

bool start_library_call(const LibraryCall& call, const void* place, const Grid& widest, int steps, bool is_ready_made) {
    if (!runs_on(Core::vector, call.name)) return false;
    const int64_t count = call.rows * call.columns;
    require_set(call.name, call.rows), require_set(call.name, call.columns);
    issue(call.name, place, Pipe::vector, count * steps, size_of(type_in(widest)));
    if (count > 2 * MOST_BYTES)
        stop("out-of-bounds", format("%s is given a length of %lld", call.name, (long long)count));
    require_type(type_in(widest)), reset_mask();
    // A lesson's judge makes this note a finding.
    if (is_ready_made)
        report("note:ready-made",
               format("%s is a ready-made operator, which an answer in a lesson may not use", call.name));
    if (!call.work.buffer || bytes_from(call.work) < BLOCK) return true;
    // How much of its work tensor a chip uses is not published, so only the first block is taken to be spoiled.
    require_alignment(call.work), spoil(call.work, BLOCK);
    return true;
}

Element element_of(const Grid& grid, int64_t row, int64_t column) {
    const auto& [kind, operand, bits] = grid.source;
    if (kind == Source::none || kind == Source::scalar) return {bits, 0};
    if (kind == Source::element) return element_at(operand.at, 0, size_of(operand.type));
    if (!row && !column) require_alignment(operand.at);
    const int64_t index = index_in(grid, row, column), width = bits_of(operand.type);
    Element element = element_at(operand.at, index * width / 8, size_of(operand.type));
    if (width == 4) element.bits = element.bits >> index % 2 * 4 & 15;
    return element;
}

Value value_of(const Grid& grid, int64_t row, int64_t column) {
    const Element element = element_of(grid, row, column);
    return {number_of(element.bits, type_in(grid)), element.origin};
}

void set_element(const Grid& grid, int64_t row, int64_t column, Element element) {
    const Operand& operand = grid.source.operand;
    if (grid.source.kind != Source::tensor) return;
    if (!row && !column) require_alignment(operand.at);
    const int64_t index = index_in(grid, row, column), width = bits_of(operand.type);
    if (width == 4 && index % 2) element.bits = element.bits << 4 | (element_at(operand.at, index / 2, 1).bits & 15);
    put_element(operand.at, index * width / 8, size_of(operand.type), element);
}

void set_value(const Grid& grid, int64_t row, int64_t column, Value value, RoundMode mode) {
    const Type type = type_in(grid);
    if (is_small_float(type) && std::isfinite(value.number))
        value.number = std::clamp(value.number, -largest(type), largest(type));
    set_element(grid, row, column,
                {bits_for(with_saturation(rounded(value.number, type, mode), type), type), value.origin});
}

void map_elements(Formula formula, const LibraryCall& call, Grid dst, Grid a, Grid b, Grid c) {
    const bool moves = formula <= Formula::bit_not, is_simple = formula <= Formula::arange || formula == Formula::fma;
    const Grid& widest = size_of(type_in(dst)) > size_of(type_in(a)) ? dst : a;
    if (!start_library_call(call, CALLER, widest, is_simple ? 1 : STEPS_OF_A_FUNCTION, formula >= Formula::cosh))
        return;
    const Type type = type_in(a);
    require_support(call.name, type, takes(formula, type));
    if (!moves && formula != Formula::arange) tally.computed += call.rows * call.columns;
    if (formula == Formula::fma) tally.multiplied += call.columns;
    if (formula >= Formula::exp && (formula < Formula::floor || formula >= Formula::power) && formula != Formula::clamp)
        tally.could_multiply += call.rows * call.columns;
    const RoundMode mode = type_in(dst) == Type::hif8 ? RoundMode::CAST_ROUND : call.rounding;
    for (int64_t row = 0; row < call.rows; ++row)
        for (int64_t column = 0; column < call.columns; ++column) {
            if (moves) {
                set_element(
                    dst, row, column,
                    moved(formula, element_of(a, row, column), element_of(b, row, column), element_of(c, row, column)));
                continue;
            }
            const Value x = value_of(a, row, column), y = value_of(b, row, column), z = value_of(c, row, column);
            double result = result_of(formula, type, x.number, y.number, z.number, call.constants, column);
            if (is_float(type) && !is_simple) {
                witness_operands(x.number, y.number, vector_calls, formula == Formula::fma);
                result = with_any_fault(result, x.number, y.number, false);
            }
            set_value(dst, row, column, {result, std::max({x.origin, y.origin, z.origin})}, mode);
        }
}

bool replace_rows(const LibraryCall& call, Grid dst, Grid keys, uint64_t key, uint64_t bits) {
    if (!start_library_call(call, CALLER, dst, 1, true)) return false;
    bool found = false;
    for (int64_t row = 0; row < call.rows; ++row) {
        if (element_of(keys, row, 0).bits != key) continue;
        found = true;
        for (int64_t column = 0; column < call.columns; ++column) set_element(dst, row, column, {bits, 0});
    }
    return ++tally.scalar_loaded, found;
}

// Philox 4x32, of Salmon, Moraes, Dror and Shaw (2011). Each value of the counter gives four elements.
void philox(const LibraryCall& call, Grid dst, int rounds, const uint32_t* key, const uint32_t* counter,
            int64_t stride) {
    if (!start_library_call(call, CALLER, dst, STEPS_OF_A_FUNCTION, false)) return;
    require_support(call.name, type_in(dst), chip.arch >= 35 && size_of(type_in(dst)) == 4);
    for (int64_t row = 0; row < call.rows; ++row)
        for (int64_t column = 0; column < call.columns; ++column) {
            unsigned __int128 count;
            std::array<uint32_t, 4> x;
            memcpy(&count, counter, 16), count += (row * stride + column) / 4, memcpy(x.data(), &count, 16);
            for (uint32_t round = 0; round < uint32_t(rounds); ++round) {
                const uint64_t low = 0xd2511f53ull * x[0], high = 0xcd9e8d57ull * x[2];
                x = {uint32_t(high >> 32) ^ x[1] ^ (key[0] + round * 0x9e3779b9), uint32_t(high),
                     uint32_t(low >> 32) ^ x[3] ^ (key[1] + round * 0xbb67ae85), uint32_t(low)};
            }
            const uint32_t bits = x[column % 4];
            set_element(dst, row, column,
                        {type_in(dst) == Type::f32 ? bits_for(ldexp(bits & 0x7fffff, -23), Type::f32) : bits, 0});
        }
}

}  // namespace opbook::ascend
