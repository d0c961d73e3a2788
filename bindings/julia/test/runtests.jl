using Dates
using DistKern
using Distributed
using LinearAlgebra
using Random
using Serialization
using SparseArrays
using Test

include("support.jl")

const SUITES = split("""
    bags count_bags held_data gram methods landmarks encoder model outcomes analysis adjustment populations faults
    cohorts storage messages saving runtime distributed
""")

# These packages are no test dependencies, since the other suites must run without a registry.
const EXTENSION_SUITES = Dict("tables" => "Tables", "chain_rules" => "ChainRulesCore", "mlj" => "MLJBase")

@testset "DistKern" begin
    for suite in (isempty(ARGS) ? [SUITES; sort!(collect(keys(EXTENSION_SUITES)))] : ARGS)
        haskey(EXTENSION_SUITES, suite) && !is_installed(EXTENSION_SUITES[suite]) && continue
        @testset "$suite" begin
            include("$suite.jl")
        end
    end
end
