// What CUDA C++ adds to C++, for running the kernels on the CPU. Each thread of a block is a fiber that runs
// until it must wait for others, so a missing barrier gives a wrong result every time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <math.h>

#include "fibers.hpp"

#define DISTKERN_EMULATED
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)
#define __builtin_assume(condition)
#define UNROLL
#define UNROLL_BY(count)

using std::min;

struct Index {
    unsigned x, y, z;
};
inline Index blockIdx;
#define threadIdx (Index{fibers::current, 0, 0})

inline void __syncthreads() { fibers::wait_for_block(); }
inline void __syncwarp() { fibers::wait_for_warp(); }

// Every lane's `value`. A lane can be one exchange ahead of another, so two sets of slots take turns.
template <class T> const T *exchange(const T &value) {
    static T slots[2][fibers::THREADS];
    T *const all = slots[fibers::warp_turn() % 2];
    all[fibers::current] = value;
    fibers::wait_for_warp();
    return all + fibers::current / 32 * 32;
}

template <class T> T __shfl_xor_sync(unsigned, T value, unsigned mask) {
    return exchange(value)[(fibers::current % 32) ^ mask];
}

template <class T> T __shfl_up_sync(unsigned, T value, unsigned distance) {
    const unsigned own = fibers::current % 32;
    return exchange(value)[own >= distance ? own - distance : own];
}

template <class To, class From> To bits_as(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// The hardware is within 2 ulp. Dropping the last bit errs nearly as much, and always the same way.
inline float approximate(float x) { return bits_as<float>(bits_as<uint32_t>(x) & ~1u); }
inline float flushed(float x) { return std::fabs(x) < 0x1p-126f ? 0 : x; }

inline float power_of_two(float x) { return flushed(approximate(exp2f(x))); }
inline float binary_logarithm(float x) { return approximate(log2f(flushed(x)) + 0x1p-23f); }
inline float root(float x) { return approximate(sqrtf(flushed(x))); }
inline float reciprocal(float x) { return flushed(approximate(1 / flushed(x))); }

inline float from_half(unsigned short bits) {
    const uint32_t magnitude = bits & 0x7fff;
    const float value = magnitude > 0x7c00    ? NAN
                        : magnitude == 0x7c00 ? INFINITY
                        : magnitude < 0x400   ? magnitude * 0x1p-24f
                                              : bits_as<float>((magnitude << 13) + (112u << 23));
    return bits & 0x8000 ? -value : value;
}

inline unsigned short to_half(float x) {
    const unsigned sign = std::signbit(x) ? 0x8000 : 0;
    if (!(std::fabs(x) < 65520)) return sign | (std::isnan(x) ? 0x7e00 : 0x7c00);
    if (std::fabs(x) < 0x1p-14f) return sign | static_cast<unsigned>(std::rint(std::fabs(x) * 0x1p24f));
    // To the nearest, and a tie to the even one.
    const uint32_t bits = bits_as<uint32_t>(std::fabs(x)) - (112u << 23);
    return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline unsigned to_halves(float first, float second) { return to_half(first) | unsigned{to_half(second)} << 16; }

inline float __uint_as_float(unsigned bits) { return bits_as<float>(bits); }

// The largest power of two that is no more than |x|.
inline float leading_bit(float x) { return bits_as<float>(bits_as<uint32_t>(x) & 0x7f800000u); }

// sums[column] += row . B[.][column], over eight products. Tensor cores align each term to the largest,
// truncate it, add, and truncate the result. Real ones keep one or two bits beyond the 24 kept here.
inline void add_truncating(float (&sums)[8], const float *row, const float (*b)[8]) {
    float products[8][8], step[8], per_step[8];
    int32_t totals[8];
    for (int n = 0; n < 8; n++) step[n] = std::max(std::fabs(sums[n]), 0x1p-80f);
    for (int k = 0; k < 8; k++) {
        for (int n = 0; n < 8; n++) step[n] = std::max(step[n], std::fabs(products[k][n] = row[k] * b[k][n]));
    }
    for (int n = 0; n < 8; n++) {
        step[n] = leading_bit(step[n]) * 0x1p-23f;
        per_step[n] = 1 / step[n];
        totals[n] = static_cast<int32_t>(sums[n] * per_step[n]);
    }
    for (int k = 0; k < 8; k++) {
        for (int n = 0; n < 8; n++) {
            totals[n] += static_cast<int32_t>(products[k][n] * per_step[n]);
            // Keeps a NaN or an infinity, which an integer cannot.
            step[n] += 0 * products[k][n];
        }
    }
    for (int n = 0; n < 8; n++) {
        const uint64_t truncated = bits_as<uint64_t>(static_cast<double>(totals[n])) >> 29 << 29;
        sums[n] = static_cast<float>(bits_as<double>(truncated)) * step[n];
    }
}

// mma.m16n8k16. The rows and columns of a lane's elements are those of the PTX ISA's section "Matrix
// Fragments for mma.m16n8k16 with floating point type".
inline void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    static struct {
        float a[16][16], b[16][8], c[16][8];
        int arrived;
    } products[fibers::THREADS / 32][2];
    auto &matrices = products[fibers::current / 32][fibers::warp_turn() % 2];
    const int group = fibers::current % 32 >> 2, member = fibers::current % 4;
    const auto element = [](unsigned pair, int i) { return from_half(pair >> (i % 2 * 16)); };
    const auto accumulator = [&](int i) -> float & { return matrices.c[i < 2 ? group : group + 8][member * 2 + (i & 1)]; };
    for (int i = 0; i < 8; i++) {
        const int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
        matrices.a[row][member * 2 + (i & 1) + (i < 4 ? 0 : 8)] = element(a[i / 2], i);
    }
    for (int i = 0; i < 4; i++) {
        matrices.b[member * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = element(i < 2 ? b0 : b1, i);
        accumulator(i) = c[i];
    }
    if (++matrices.arrived == 32) {
        matrices.arrived = 0;
        for (int row = 0; row < 16; row++) {
            for (int k = 0; k < 16; k += 8) add_truncating(matrices.c[row], &matrices.a[row][k], &matrices.b[k]);
        }
    }
    fibers::wait_for_warp();
    for (int i = 0; i < 4; i++) c[i] = accumulator(i);
}
