using Dates
using DistKern
using Distributed
using LinearAlgebra
using Random
using Serialization
using SparseArrays
using Test

include("support.jl")

const SUITES =
    split("bags count_bags gram methods landmarks encoder model analysis faults cohorts saving runtime distributed")

@testset "DistKern" begin
    for suite in (isempty(ARGS) ? SUITES : ARGS)
        @testset "$suite" begin
            include("$suite.jl")
        end
    end
end
