matrices = ragged(27, [30, 7, 50, 12])
table = long_table(matrices, [:a, :b, :c, :d])
x = Bags(table; bag = :id)
landmarks = fit_landmarks(x; kernel = KERNEL, landmarks = 80)

@testset "embeddings" begin
    E = embed(landmarks, x)
    @test size(E) == (4, 80)
    @test E * E' ≈ naive_gram(matrices) rtol = 1e-3
    @test (Kernel(landmarks), Kernel(fit_landmarks(x))) == (KERNEL, fit_kernel(x))
    @test embed(landmarks, Bags(table[(:c, :b, :a, :id)]; bag = :id)) == E
    path = tempname()
    save_landmarks(path, landmarks)
    @test embed(load_landmarks(path), x) == E
    @test error_kind(() -> load_model(path)) == :format
    @test startswith(repr("text/plain", landmarks), "Landmarks(80 points)\n  features")
end

@testset "chunks" begin
    ranges = Iterators.partition(1:99, 40)
    chunk(rows; options...) = Bags(map(column -> column[rows], table); bag = :id, options...)
    embeddings, names = embed_chunks(landmarks, (chunk(rows) for rows in ranges))
    @test names::Vector{Symbol} == bag_names(x)
    @test embeddings ≈ embed(landmarks, x) rtol = 1e-4

    weights = collect(1.0:99)
    function weighted(rows)
        part = chunk(rows; weights = weights[rows])
        return part => [sum(weights[rows][table.id[rows] .== name]) for name in bag_names(part)]
    end
    @test embed_chunks(weighted, landmarks, ranges).embeddings ≈ embed(landmarks, chunk(1:99; weights)) rtol = 1e-4
    @test size(embed_chunks(landmarks, []).embeddings) == (0, 80)
    @test embed_chunks(first ∘ weighted, landmarks, [1:99]).embeddings == embed(landmarks, chunk(1:99; weights))
    @test_throws "span several chunks" embed_chunks(first ∘ weighted, landmarks, ranges)
    @test_throws "1 totals for 4 bags" embed_chunks(landmarks, [x => [1]])
    @test embed_chunks(landmarks, [Bags(matrices)]) == (embeddings = embed(landmarks, Bags(matrices)), names = nothing)
    @test_throws "others do not" embed_chunks(landmarks, [x, Bags(matrices)])
end

@testset "a tolerance, and a model on landmarks" begin
    rng, flags = Xoshiro(28), iseven.(1:8)
    large, report = Bags([randn(rng, Float32, 10_000, 2) .+ flag for flag in flags]), Dict()
    D = distances(large; kernel = KERNEL, squared = true, tolerance = 0.01, report)
    @test report[:route] == "landmarks" && report[:landmarks] isa Int && report[:estimated_error] <= 0.01
    @test D ≈ distances(large; kernel = KERNEL, squared = true) rtol = 0.01
    model = fit_model(large, flags; landmarks = 16)
    @test predict(model, large) == flags
    @test contains(repr("text/plain", model), r"route +landmarks\n  landmarks +16")
end
