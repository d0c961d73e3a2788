using ChainRulesCore: @thunk, NoTangent, ZeroTangent, rrule

rng = Xoshiro(31)
settings = (kernel = KERNEL, precision = :double)
training = (inner = KERNEL, outer = GaussianKernel(0.5), precision = :double)
ids, sizes = [2, 1, 3, 1, 2, 3, 1], [3, 2, 2]
U = randn(rng, 3, 3)

"The gradient of `dot(upstream, f(Bags(data, rest...; layout...); options...))` in `data`, by chaining the two rules."
function chained(f, upstream, options, data, rest...; layout...)
    x, bags_pullback = rrule(Bags, data, rest...; layout...)
    value, pullback = rrule(f, x; options...)
    @test value == f(x; options...)
    tangents = bags_pullback(pullback(@thunk(upstream))[2])
    @test length(tangents) == 2 + length(rest)
    return tangents[2]
end

@testset "$f matches finite differences with dims = $dims" for dims in (1, 2),
    (f, upstream, options) in ((gram, U, settings), (entropy_loss, 2.0, training))

    A = dims == 1 ? randn(rng, 7, 2) : randn(rng, 2, 7)
    expected(rest...; layout...) =
        finite_differences(A -> dot(upstream, f(Bags(A, rest...; dims, layout...); options...)), A)
    @test chained(f, upstream, options, A, ids; dims) ≈ expected(ids) atol = 1e-6
    @test chained(f, upstream, options, A; dims, sizes, weights = 1:7) ≈ expected(; sizes, weights = 1:7) atol = 1e-6
    parts = [copy(selectdim(A, dims, rows)) for rows in (1:3, 4:5, 6:7)]
    for list in (parts, Tuple(parts))
        @test cat(chained(f, upstream, options, list; dims)...; dims) ≈ expected(; sizes) atol = 1e-6
    end
    @test chained(f, upstream, options, Float16.(A); dims, sizes)::Matrix{Float16} ≈ expected(; sizes) rtol = 0.02
    @test chained(f, ZeroTangent(), options, A; dims, sizes) == ZeroTangent()
end

A, B = randn(rng, 7, 2), randn(rng, 4, 2)
left(A) = Bags(A, ids; feature_names = [:a, :b])
right(B) = Bags(B; sizes = [1, 3], feature_names = [:b, :a])

@testset "two sets of bags, and several kernels" begin
    V, kernels = U[:, 1:2], [KERNEL, Kernel(:cauchy, 2.0)]
    loss(A, B) = dot([V, 2V], gram(left(A), right(B); kernel = kernels, precision = :double))
    grams, pullback = rrule(gram, left(A), right(B); kernel = kernels, precision = :double)
    _, in_A, in_B = pullback([V, 2V])
    @test dot([V, 2V], grams) ≈ loss(A, B)
    @test in_A ≈ finite_differences(A -> loss(A, B), A) atol = 1e-7
    @test in_B ≈ finite_differences(B -> loss(A, B), B) atol = 1e-7
    @test pullback([V, ZeroTangent()]) == last(rrule(gram, left(A), right(B); settings...))(V)
    @test pullback([ZeroTangent(), ZeroTangent()]) == (NoTangent(), ZeroTangent(), ZeroTangent())
    @test last(rrule(gram, left(A), nothing; settings...))(Diagonal(U))[3] == NoTangent()
end

@testset "a column that is left out has no gradient" begin
    timed = @test_logs (:warn, r"time") chained(gram, U, settings, [1:7 A]; sizes, feature_names = [:time, :a, :b])
    @test timed == [zeros(7) chained(gram, U, settings, A; sizes)]
end

@testset "what has no gradient is refused" begin
    @test_throws "fixed `kernel`" rrule(gram, left(A))
    @test_throws "`tolerance`" rrule(gram, left(A); kernel = KERNEL, tolerance = 0.1)
    @test_throws DistKernError rrule(gram, left(A); kernel = :laplacian)
    @test_throws "only for `gram`" rrule(Bags, [(a = [1.0, 2.0],)])
end

if is_installed("Zygote")
    using Zygote: Zygote

    @testset "Zygote differentiates an encoder" begin
        fixed = right(B)
        function loss(W)
            x = Bags(tanh.(A * W); sizes)
            own = entropy_loss(x; inner = GaussianKernel(1.0), outer = 0.5 * KERNEL + KERNEL, precision = :double)
            listed = Bags([A[1:3, :] * W, A[4:7, :] * W])
            return own / length(x) + sum(abs2, gram(x, fixed; settings...)) + tr(gram(x, x; settings...)) +
                sum(gram(listed; settings...)) + sum(abs2, points(x))
        end
        W = randn(rng, 2, 2)
        @test only(Zygote.gradient(loss, W)) ≈ finite_differences(loss, W) atol = 1e-6
        refitted(x) = gram(x; kernel = fit_kernel(x))
        for other in (x -> distances(x; kernel = KERNEL), x -> gram(x[1:2]; settings...), refitted)
            @test_throws "only for `gram`" Zygote.gradient(A -> sum(other(Bags(A; sizes))), A)
        end
    end
end

@testset "points that are not the given ones have no gradient" begin
    @test_throws "no gradient with" rrule(Bags, [[1.0 NaN; 2 3; 4 5]]; missing = :impute)
end
