// The instructions that plain C++ lacks. The emulator in tests/emulator supplies its own.
#pragma once

#ifndef DISTKERN_EMULATED

// 2^x on the special function unit, within 2 ulp. Results below 2^-126 are 0.
__device__ inline float power_of_two(float x) {
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// These three are within 2 ulp too, or for the logarithm within 2^-22 if that is more.
__device__ inline float binary_logarithm(float x) {
    float y;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

__device__ inline float root(float x) {
    float y;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

__device__ inline float reciprocal(float x) {
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// The bits of the nearest f16.
__device__ inline unsigned short to_half(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

// The nearest two f16, with `first` in the low bits.
__device__ inline unsigned to_halves(float first, float second) {
    unsigned bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
    return bits;
}

__device__ inline float from_half(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

// C (16 x 8) += A (16 x 16) B (16 x 8), by a whole warp. With g = lane / 4 and t = lane % 4, a lane holds
//   a[0] = A[g][2t, 2t+1]    a[1] = A[g+8][2t, 2t+1]    a[2], a[3] = the same, 8 columns on
//   b0 = B[2t, 2t+1][g]      b1 = B[2t+8, 2t+9][g]
//   c[0, 1] = C[g][2t, 2t+1]    c[2, 3] = C[g+8][2t, 2t+1]
__device__ inline void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#define UNROLL _Pragma("unroll")
#define UNROLL_BY(count) PRAGMA(unroll count)
#define PRAGMA(text) _Pragma(#text)

#endif

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
// In every block of every kernel.
constexpr int THREADS = 128;

__device__ inline double power_of_two(double x) { return exp2(x); }
__device__ inline double binary_logarithm(double x) { return log2(x); }
__device__ inline double root(double x) { return sqrt(x); }
__device__ inline double reciprocal(double x) { return 1 / x; }

__device__ inline int lane() { return threadIdx.x % WARP; }

__device__ inline int warp_index() { return blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP; }

__device__ inline long long thread_index() { return blockIdx.x * static_cast<long long>(THREADS) + threadIdx.x; }

// Combines the lanes' values in a fixed order. Every lane gets the same bits.
template <class Real, class Combine> __device__ inline Real across_warp(Real value, Combine combine) {
    UNROLL for (int mask = WARP / 2; mask > 0; mask /= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, mask));
    return value;
}

template <class Real> __device__ inline Real warp_sum(Real value) {
    return across_warp(value, [](Real a, Real b) { return a + b; });
}

// A pointer to device memory. Of a plain one that it reads from memory, the compiler cannot always tell that it
// is not to shared memory, and then uses slower loads.
template <class T> struct Global {
    T *address;

    __device__ operator T *() const {
        T *pointer = address;
        __builtin_assume(__isGlobal(pointer));
        return pointer;
    }
};

// A NaN stays one.
template <class Real> __device__ inline Real clamped(Real x, Real limit) {
    return x < -limit ? -limit : x > limit ? limit : x;
}

// Four neighbours that move as one vector.
template <class Real> struct alignas(16) Four {
    Real at[4];
};

template <class Real> __device__ inline Four<Real> load_four(const Real *first) {
    return *reinterpret_cast<const Four<Real> *>(first);
}

// Four neighbouring lanes each hold a share of four sums. Lane t of them gets the whole of sum t.
template <class Real> __device__ inline Real finish_four_sums(const Real (&shares)[4]) {
    const bool odd = lane() & 1, upper = lane() & 2;
    const Real low = (odd ? shares[1] : shares[0]) + __shfl_xor_sync(ALL_LANES, odd ? shares[0] : shares[1], 1);
    const Real high = (odd ? shares[3] : shares[2]) + __shfl_xor_sync(ALL_LANES, odd ? shares[2] : shares[3], 1);
    return (upper ? high : low) + __shfl_xor_sync(ALL_LANES, upper ? low : high, 2);
}
