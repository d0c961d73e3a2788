@testset "values" begin
    left, right = ragged(5), ragged(6, [4, 9])
    x, other = Bags(left), Bags(right)
    G = naive_gram(left)
    @test gram(x; kernel = KERNEL) ≈ G atol = 2e-6
    @test gram(x, other; kernel = KERNEL, precision = :double) ≈ naive_gram(left, right) atol = 1e-12
    @test gram(x; kernel = [KERNEL, GaussianKernel(3)]) ≈ [G, naive_gram(left; bandwidth = 3)] atol = 2e-6
    @test self_terms(x; kernel = KERNEL) ≈ diag(G) atol = 2e-6
    squared = diag(G) .+ diag(G)' - 2G
    @test distances(x; kernel = KERNEL, precision = "double") ≈ sqrt.(squared)
    @test distances!(zeros(4, 2), x, x[1:2]; kernel = KERNEL, squared = true) ≈ squared[:, 1:2] atol = 1e-5
    weights = [collect(1.0:size(bag, 1)) for bag in left]
    @test gram(Bags(left; weights); kernel = KERNEL) ≈ naive_gram(left; weights) atol = 2e-6

    out = zeros(Float32, 8, 4)
    gram!(view(out, 1:2:8, :), x; kernel = KERNEL)
    @test out[1:2:8, :] ≈ G
    @test iszero(out[2:2:8, :])
    @test_throws "must be 4 x 4" gram!(out, x)
    @test_throws "strided matrix" gram!(zeros(Int, 4, 4), x)
end

@testset "the automatic kernel is fitted once" begin
    x = Bags(ragged(7))
    @test gram(x; precision = :double) == gram(x; kernel = fit_kernel(x), precision = :double)
    @test_throws "fit_kernel(train)" gram(x[1:2], x)
    @test_throws "fit_kernel(train)" distances(x[1:2], x)
end

@testset "families, sums and a bandwidth for each feature" begin
    matrices = ragged(20)
    x = Bags(matrices)
    means = reduce(vcat, [sum(bag; dims = 1) / size(bag, 1) for bag in matrices])
    @test gram(x, x; kernel = :linear) ≈ means * means' rtol = 1e-5
    @test gram(x; kernel = 2KERNEL + Kernel(:linear) * 0.5) ≈ 2naive_gram(matrices) + means * means' / 2 rtol = 1e-5
    scaled = naive_gram([bag ./ [1 2 4] for bag in matrices]; bandwidth = 1)
    @test gram(x; kernel = GaussianKernel([1, 2, 4])) ≈ scaled atol = 1e-5
    @test Kernel(:student, 2; power = 1 // 2) == Kernel("student(bandwidth=2, power=0.5)")
    @test GaussianKernel(bandwidth = 1e22) == GaussianKernel(1e22)
    @test gram(x; kernel = :laplacian) == gram(x; kernel = fit_kernel(x; kernel = Kernel(:laplacian)))
    @test_throws "fit_kernel(train)" gram(x, x; kernel = :laplacian)
    @test_throws "fit_kernel(train)" gram(x, x; kernel = [KERNEL, GaussianKernel()])
    @test_throws DistKernError gram_pullback(x; kernel = :laplacian)
    @test_throws "there is no kernel" Kernel(:unknown)
    @test_throws DistKernError -1 * KERNEL
end

@testset "diagnostics" begin
    matrices = ragged(21)
    G = naive_gram(matrices)
    spectrum = reverse(eigvals(Symmetric(exp.(-(diag(G) .+ diag(G)' - 2G) / 2)))) / 4
    found = diagnostics(Bags(matrices); inner = KERNEL, outer = GaussianKernel(1))
    @test found.spectrum ≈ spectrum
    @test found.variance ≈ tr(G) / 4 - sum(G) / 16
    @test length(diagnostics(Bags(matrices); orders = [1, 2, Inf]).entropy) == 3
end

@testset "options, reports and contexts" begin
    x = Bags(ragged(8))
    report = Dict()
    context = Context(threads = 1)
    @test gram(x; context, report, precision = :double) == gram(x; precision = :double)
    @test (report[:threads], report[:precision], details(context).threads) == (1, "double", 1)
    @test_throws "gram takes precision" gram(x; steps = 3)
    @test_throws "one of auto, double, fast" gram(x; precision = :high)
    @test_throws "takes numbers or text" gram(x; precision = sin)
    @test error_kind(() -> gram(x; colour = 1)) == :option
    @test_throws DistKernError GaussianKernel(-1)
    @test details(fit_encoder(x; hidden = [], steps = 1)).hidden == Int[]
    @test details(fit_encoder(x; hidden = (5, 6), steps = 1)).hidden == [5, 6]
end

@testset "pullbacks match finite differences with dims = $dims" for dims in (1, 2)
    rng = Xoshiro(9)
    ids = [2, 1, 3, 1, 2, 3, 1]
    A, B = dims == 1 ? randn(rng, 7, 2) : randn(rng, 2, 7), randn(rng, 4, 2)
    left(A) = Bags(A, ids; dims)
    right(B) = Bags(B; sizes = [1, 3])
    settings = (kernel = KERNEL, precision = :double)

    upstream = randn(rng, 3, 3)
    G, pullback = gram_pullback(left(A); settings...)
    @test G == gram(left(A); settings...)
    @test pullback(upstream) ≈ finite_differences(A -> dot(upstream, gram(left(A); settings...)), A) atol = 1e-7

    across = view(upstream, :, 1:2)
    in_A, in_B = last(gram_pullback(left(A), right(B); settings...))(across)
    @test in_A ≈ finite_differences(A -> dot(across, gram(left(A), right(B); settings...)), A) atol = 1e-7
    @test in_B ≈ finite_differences(B -> dot(across, gram(left(A), right(B); settings...)), B) atol = 1e-7
    @test_throws "upstream gradient is 3 x 2" pullback(across)
    @test last(gram_pullback(left(Float32.(A)); settings...))(upstream)::Matrix{Float32} ≈ pullback(upstream)

    training = (inner = KERNEL, outer = GaussianKernel(0.5), logdet = 0.01, precision = :double)
    report = Dict()
    loss, pullback = entropy_loss_pullback(left(A); report, training...)
    @test loss == entropy_loss(left(A); training...)
    @test report[:entropy] > 0
    @test pullback(2) ≈ 2 * finite_differences(A -> entropy_loss(left(A); training...), A) atol = 1e-6
end

@testset "the example's encoder learns" begin
    result = Base.include(Module(), joinpath(pkgdir(DistKern), "examples", "custom_encoder.jl"))
    @test result.losses[end] < result.losses[1]
    @test result.after >= max(0.9, result.before)
end
