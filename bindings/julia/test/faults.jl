function meets_contract(matrices; bandwidth = 1.0)
    expected = naive_gram(matrices; bandwidth)
    return maximum(abs, gram(Bags(matrices); kernel = GaussianKernel(bandwidth)) - expected) <= 2e-6 * maximum(expected)
end

rng = Xoshiro(30)
around(centres) = Bags([randn(rng, 20, 2) .+ centre for centre in centres])

@testset "any shape gives the naive sums" begin
    @test meets_contract([ones(1, 1)])
    for dim in (3, 17, 33, 257, 700)
        @test meets_contract([randn(rng, size, dim) for size in (1, 15, 17, 33)]; bandwidth = sqrt(dim))
    end
    uneven = Bags(ragged(31, [1, 7, 1000]))
    @test only(gram(uneven[2], uneven[3]; kernel = KERNEL)) ≈ gram(uneven; kernel = KERNEL)[2, 3] atol = 4e-6
    padded = Bags([[0.0; 1; 50;;], [2.0;;]]; weights = [[2, 1, 0], [1]])
    @test gram(padded; kernel = KERNEL) ≈ naive_gram([[0.0; 0; 1;;], [2.0;;]]) atol = 4e-6
    @test_throws "all weights of bag 1 are zero" Bags([ones(2, 2)]; weights = [0, 0])
end

@testset "any scale meets the contract" begin
    near = ragged(32)
    @test meets_contract([bag .+ 1e6 for bag in near])
    @test meets_contract([near; [bag .+ 1e5 for bag in near]])
    @test meets_contract([near; [[near[2]; 1e30 0 0]]])
    @test meets_contract(near; bandwidth = 1e-6) && meets_contract(near; bandwidth = 1e6)
end

@testset "copies and repeats" begin
    bag = randn(rng, 20, 2)
    copies, again = Bags([bag, bag, bag .+ 1e-6]), Bags([bag, bag, bag .+ 1e-6])
    @test all(0 .<= distances(copies, again; kernel = KERNEL, squared = true) .< 4e-6)
    @test gram(copies; kernel = KERNEL) ≈ gram(copies, again; kernel = KERNEL) atol = 4e-6
    for inner in ("laplacian(1)", "matern32(1)", "energy")
        loss, pullback = entropy_loss_pullback(copies; inner, outer = KERNEL, logdet = 0.1)
        @test isfinite(loss) && all(isfinite, pullback(1))
    end
    origin = Bags([zeros(2, 2), [0.0 0; 1 2]])
    @test all(isfinite, points(encode(fit_encoder(origin; steps = 2, transform = :none, hidden = Int[]), origin)))
    mostly_same = Bags([[[randn(rng, 10, 2); zeros(40, 2)] ones(50)] for _ in 1:2])
    @test only(details(fit_kernel(mostly_same)).bandwidth) > 0.1
    @test_throws "identical" fit_kernel(Bags([ones(3, 2), ones(4, 2)]))
end

@testset "probabilities follow the scores with classes of $common and 3" for common in (3, 47)
    rare = (1:common+3) .> common
    model, between = fit_model(around(3rare), rare), around(0:0.1:3)
    across(type) = @test_logs (:warn, r"far outside") predict(model, between; type)
    chances = across(:prob)[:, 2]
    @test issorted(chances[sortperm(across(:score)[:, 2])])
    @test across(:response) == (chances .> 0.5)
    @test fitted(model) == rare
end

@testset "a kernel matrix that is cut short, indefinite or singular" begin
    outcomes = [0.1, 1, 2, 3, 0.1]
    K = gram(around(0:3)[[1, 2, 3, 4, 1]]; kernel = KERNEL)
    @test_throws "5 x 4" fit_model(Precomputed(K[:, 1:4]), outcomes)
    copies = (:warn, r"identical")
    repaired = @test_logs (:warn, r"indefinite") copies match_mode = :any fit_model(Precomputed(K - 0.02I), outcomes)
    @test details(repaired).repaired > 0
    exact = @test_logs copies (:warn, r"penalty was raised") fit_model(Precomputed(K), outcomes; penalty = 0)
    @test fitted(exact) ≈ outcomes atol = 1e-2
end

@testset "bag size does not leak" begin
    large = isodd.(1:40)
    auc(seed) = cross_validate(Bags(ragged(seed, ifelse.(large, 60, 15))), large; share = true).auc.estimate
    @test sum(auc, 1:10) / 10 < 0.62
end

@testset "a newer file and a missing device are named" begin
    path = tempname()
    save_model(path, fit_model(around([0, 3, 0, 3]), [0, 1, 0, 1]))
    bytes = read(path)
    bytes[last(findfirst(codeunits("version\\\":"), bytes))+1] = '9'
    write(path, bytes)
    @test_throws "version 9" load_model(path)
    isnothing(Sys.which("nvidia-smi")) && @test_throws r"driver|GPU" Context(device = :cuda)
end

@testset "memory stays small past 2^32 pairs, and flat over changing shapes" begin
    growth, large_growth, bandwidth, value = parse.(Float64, split(readchomp(julia_process("shapes.jl"))))
    # The bags of those 5,000 calls hold 78 MB.
    @test growth < 20e6
    @test large_growth < 100e6
    @test value ≈ only(naive_gram([[0; 1;;]], [[0; 3;;]]; bandwidth)) atol = 2e-6
end
