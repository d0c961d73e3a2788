// Both formulas.cuh and src/engine/cuda/pass.rs include this file, so it is C++ and Rust at once.
enum Formula {
    PowerOfTwo,
    Laplacian,
    Cauchy,
    Student,
    InverseMultiquadric,
    Matern32,
    Matern52,
    MinusDistance,
    Polynomial,
    Binomial,
}
