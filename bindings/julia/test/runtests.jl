using DistKern
using LinearAlgebra
using Random
using Serialization
using SparseArrays
using Test

include("support.jl")

@testset "DistKern" begin
    for suite in ("bags", "count_bags", "gram", "model", "saving", "runtime")
        @testset "$suite" begin
            include("$suite.jl")
        end
    end
end
