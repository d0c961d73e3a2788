// The kernel formulas and their slopes, as src/kernel/formula.rs defines and explains them. A new one is a
// FORMULA, a name in formula_names.inc and a case in with_formula; `describe` in src/engine/cuda/pass.rs selects it.
#pragma once

#include "hardware.cuh"

struct Names {
#include "formula_names.inc"
    ;
};
using Formula = Names::Formula;
static_assert(sizeof(Formula) == sizeof(int));

template <class Real> struct alignas(16) Constants {
    // Turns a tile's exponent into the formula's argument.
    Real factor;
    // What the slope is multiplied by in a sum of kernels.
    Real weight;
    Real parameters[2];
};

// One kernel of a pass. The constants come in both widths because converting is as slow as an exponential.
struct Term {
    Constants<float> narrow;
    Constants<double> wide;
    Formula formula;

    __device__ Constants<float> constants(float) const { return narrow; }
    __device__ Constants<double> constants(double) const { return wide; }
};

// From 0 to a number whose kernel value is nothing, but still finite. A NaN stays one.
template <class Real> __device__ inline Real bounded(Real x) {
    constexpr Real LARGEST = sizeof(Real) == 4 ? 1e35 : 1e300;
    return x < 0 ? 0 : x > LARGEST ? LARGEST : x;
}

// `value`, or 0 where x is below the normal numbers.
template <class Real> __device__ inline Real unless_zero(Real x, Real value) {
    constexpr Real SMALLEST = sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022;
    return x < SMALLEST ? 0 : value;
}

template <class Real> __device__ inline Real decay(Real x) { return power_of_two(x * Real(-1.4426950408889634)); }

template <class Real> __device__ inline Real power(Real x, Real exponent) {
    return power_of_two(binary_logarithm(x) * exponent);
}

template <class Real> __device__ inline Real whole_power(Real x, int exponent) {
    Real product = 1;
    UNROLL_BY(1) for (int i = 0; i < exponent; i++) product *= x;
    return product;
}

// VALUE and SLOPE may use the argument x, u = bounded(x), its root r, and the parameters p.
#define FORMULA(Name, VALUE, SLOPE) \
    struct Name {                   \
        PART(value, VALUE)          \
        PART(slope, SLOPE)          \
    };
#define PART(name, RESULT)                                                                    \
    template <class Real> __device__ static Real name(Real x, const Constants<Real> &known) { \
        [[maybe_unused]] const Real u = bounded(x), r = root(u), *p = known.parameters;       \
        return RESULT;                                                                        \
    }

template <class Real> __device__ inline Real square(Real x) { return x * x; }
template <class Real> __device__ inline Real cube(Real x) { return x * x * x; }

FORMULA(PowerOfTwo, power_of_two(x), power_of_two(x))
FORMULA(Laplacian, decay(r), unless_zero(u, decay(r) * reciprocal(r)))
FORMULA(Cauchy, reciprocal(1 + u), square(reciprocal(1 + u)))
// p[0] is half the power.
FORMULA(Student, reciprocal(1 + unless_zero(u, power(u, p[0]))),
        unless_zero(u, power(u, p[0]) * value(x, known) * value(x, known) * reciprocal(u)))
FORMULA(InverseMultiquadric, reciprocal(root(1 + u)), cube(reciprocal(root(1 + u))))
FORMULA(Matern32, (1 + r) * decay(r), decay(r))
FORMULA(Matern52, (1 + r + u * Real(1.0 / 3)) * decay(r), (1 + r) * decay(r))
FORMULA(MinusDistance, -root(x), unless_zero(x, reciprocal(root(x))))
// p is the degree and the offset.
FORMULA(Polynomial, whole_power(x + p[1], p[0]), whole_power(x + p[1], p[0] - 1))
FORMULA(Binomial, power(1 - x, -p[0]), power(1 - x, -p[0] - 1))

// Calls `body` with the term's formula, so that the choice is made outside the loop over pairs.
template <bool RADIAL, class Body> __device__ inline void with_formula(const Term &term, Body body) {
#define CASE(Name) \
    case Formula::Name: return body(Name{});
    if constexpr (RADIAL) {
        switch (term.formula) {
            CASE(Laplacian)
            CASE(Cauchy)
            CASE(Student)
            CASE(InverseMultiquadric)
            CASE(Matern32)
            CASE(Matern52)
            CASE(MinusDistance)
        default: break;
        }
    } else {
        switch (term.formula) {
            CASE(Polynomial)
            CASE(Binomial)
        default: break;
        }
    }
    body(PowerOfTwo{});
#undef CASE
}
