const KERNEL = GaussianKernel(1.5)

function naive_gram(left, right = left; weights = nothing, bandwidth = 1.5)
    share(bags, bag, row) = weights === nothing ? 1 / size(bags[bag], 1) : weights[bag][row] / sum(weights[bag])
    G = zeros(length(left), length(right))
    for (i, a) in enumerate(left), (j, b) in enumerate(right), p in axes(a, 1), q in axes(b, 1)
        squared = sum(abs2, Float64.(a[p, :]) - Float64.(b[q, :]))
        G[i, j] += share(left, i, p) * share(right, j, q) * exp(-squared / (2 * bandwidth^2))
    end
    return G
end

function finite_differences(f, point; step = 1e-6)
    return map(CartesianIndices(point)) do index
        nudge = zero(point)
        nudge[index] = step
        (f(point + nudge) - f(point - nudge)) / 2step
    end
end

ragged(seed, sizes = [1, 7, 20, 3]) = (rng = Xoshiro(seed); [randn(rng, size, 3) for size in sizes])

"Bags of two well separated classes, and whether each is of the second."
function two_classes(seed, count = 12)
    flags = iseven.(1:count)
    return [bag .+ 3flag for (bag, flag) in zip(ragged(seed, fill(15, count)), flags)], flags
end

"A long table with the bags' rows interleaved."
function long_table(matrices, ids)
    sizes = size.(matrices, 1)
    rows = [(bag, row) for row in 1:maximum(sizes) for bag in eachindex(ids) if row <= sizes[bag]]
    column(index) = [matrices[bag][row, index] for (bag, row) in rows]
    return (id = ids[first.(rows)], a = column(1), b = column(2), c = column(3))
end

function error_kind(work)
    try
        work()
    catch failure
        return failure.kind
    end
end

function is_installed(package::String)
    found = Base.find_package(package) !== nothing
    found || println("Skipping the tests that need $package, which is not in this environment.")
    return found
end

"A new Julia that runs a file of `processes/` in this environment."
function julia_process(script, arguments...; threads = 1)
    path = joinpath(@__DIR__, "processes", script)
    flags = `--startup-file=no --project=$(Base.active_project()) --threads=$threads`
    return `$(Base.julia_cmd()) $flags $path $arguments`
end
