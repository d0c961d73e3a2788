# The cost of a Gram from Julia over the bare C calls, making the bags included. Run it with `make bench-julia`.

using DistKern
using Printf
using Random

const BAGS, SIZE, DIM = 50, 200, 10
const ROUNDS, REPEATS = 50, 20
const BANDWIDTH = 2.0

median(values) = sort(values)[cld(length(values), 2)]
mean(values) = sum(values) / length(values)

function main(c_program)
    rng = Xoshiro(1)
    matrices = [randn(rng, SIZE, DIM) for _ in 1:BAGS]
    stacked = reduce(vcat, matrices)
    ids = repeat(1:BAGS; inner = SIZE)
    table = (; id = string.("patient ", ids), (Symbol(:x, index) => stacked[:, index] for index in 1:DIM)...)
    forms = [
        "matrices" => () -> Bags(matrices),
        "matrix and ids" => () -> Bags(stacked, ids),
        "table with text ids" => () -> Bags(table; bag = :id),
    ]
    path = tempname()
    write(path, permutedims(stacked))
    kernel = GaussianKernel(BANDWIDTH)

    # The sides take turns, so that a change in the machine's load reaches them all.
    c_seconds, julia_seconds = Float64[], [Float64[] for _ in forms]
    for _ in 1:ROUNDS
        total, seconds... = parse.(Float64, readlines(`$c_program $path $BAGS $SIZE $DIM $BANDWIDTH $REPEATS`))
        append!(c_seconds, seconds)
        for ((name, make), samples) in zip(forms, julia_seconds)
            sum(gram(make(); kernel)) ≈ total || error("C and Julia disagree for $name")
            append!(samples, [@elapsed gram(make(); kernel) for _ in 1:REPEATS])
        end
    end

    println("Gram of $BAGS × $SIZE × $DIM on $(Context()), $(ROUNDS * REPEATS) runs each; means include collection")
    @printf("%-28s %10s %8s %10s %8s\n", "", "median ms", "over C", "mean ms", "over C")
    for (name, seconds) in ["C" => c_seconds; ("Julia, " .* first.(forms)) .=> julia_seconds]
        figures(average) = (1e3 * average(seconds), 100 * (average(seconds) / average(c_seconds) - 1))
        @printf("%-28s %10.2f %+7.1f%% %10.2f %+7.1f%%\n", name, figures(median)..., figures(mean)...)
    end
end

main(only(ARGS))
