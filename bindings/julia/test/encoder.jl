counts = [3 0 1 0; 0 2 2 0; 1 4 0 0; 5 1 1 0]
documents = count_bags(counts; item_names = [:cat, :dog, :fish, :yak])

@testset "a table" begin
    table = fit_encoder(documents; steps = 6, outputs = 3)
    @test repr(table) == "Encoder(4 items → 3)"
    @test details(table).item_names == ["cat", "dog", "fish", "yak"]
    @test vec(sum(abs2, item_vectors(table); dims = 2)) ≈ [1, 1, 1, 0] rtol = 1e-5
    shares = counts ./ sum(counts; dims = 2)
    @test shares * item_kernel(table) * shares' ≈ gram(encode(table, documents); kernel = Kernel(table)) rtol = 1e-5
    @test item_kernel(table, [:fish, :cat]) ≈ item_kernel(table)[[3, 1], [3, 1]] rtol = 1e-5
    @test_throws DistKernError item_kernel(fit_encoder(Bags(ragged(25)); steps = 0))

    bag, words, weight = count_entries(documents)
    item = Vector{Int}(indexin(words, details(table).item_names))
    @test sparse(bag, item, weight, 4, 4) ≈ shares
    model = fit_model(documents, [1.0, 2, 4, 1]; encoder = table)
    @test sparsevec(bag, weight .* explain(model, documents)) ≈ predict(model, documents) rtol = 1e-4
end

@testset "diagnostics along training" begin
    history = details(fit_encoder(documents; steps = 6, diagnostics_every = 2))
    @test history.diagnostic_steps == [0, 2, 4]
    @test sum(history.spectrum; dims = 2) ≈ ones(3, 1)
    @test -log.(vec(sum(abs2, history.spectrum; dims = 2))) ≈ history.entropy[[1, 3, 5]] rtol = 1e-4
    @test details(fit_encoder(documents; steps = 1)).variance isa Vector
    @test isempty(details(fit_encoder(documents; steps = 1, diagnostics_every = 0)).spectrum)
    @test details(fit_encoder(documents; steps = 1, preset = :paper)).learning_rate != history.learning_rate
end

@testset "training stops, is saved and resumes" begin
    x, path = Bags(ragged(26)), tempname()
    stop(exception) = (_, fraction) -> fraction > 0 && throw(exception)
    stopped = fit_encoder(x; steps = 1e7, when_stopped = :keep, progress = stop(InterruptException()))
    save_encoder(path, stopped)
    steps = details(stopped).steps + 3
    @test points(encode(resume_encoder(load_encoder(path), x; steps), x)) == points(encode(fit_encoder(x; steps), x))
    @test_throws InterruptException fit_encoder(x; steps = 1e7, progress = stop(InterruptException()))
    @test_throws "a bug" fit_encoder(x; steps = 1e7, when_stopped = :keep, progress = stop(ErrorException("a bug")))
end
