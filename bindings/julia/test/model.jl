@enum Outcome ill well

@testset "classes come back as $(eltype(pair))" for pair in (
    [:yes, :no], ["é", "患"], [false, true], [0, 1], UInt8[1, 0], Float32[0, 1], [well, ill], ['b', 'a'],
)
    (train, flags), (test, _) = two_classes(10), two_classes(11)
    labels = pair[flags .+ 1]
    model = fit_model(Bags(train), labels)
    @test predict(model, Bags(test))::typeof(labels) == labels
    @test fitted(model) == details(model).observed == labels
    probabilities = predict(model, Bags(test); type = :prob)
    @test classes(model)[argmax.(eachrow(probabilities))] == labels
    @test sum(probabilities; dims = 2) ≈ ones(12)
    @test predict(model, Bags(test)[5]; type = :prob) ≈ probabilities[5:5, :] atol = 1e-5
end

@testset "numbers" begin
    matrices, flags = two_classes(12)
    x, labels = Bags(matrices), 10 .- 7flags
    @test predict(fit_model(x, labels; task = :classify), x)::Vector{Int} == labels
    model = fit_model(x, labels)
    @test classes(model) === nothing
    @test predict(model, x)::Vector{Float64} ≈ labels rtol = 0.05
    @test fitted(model) + residuals(model) ≈ labels
    both = fit_model(x, [labels -2labels]; output_names = [:one, :two])
    @test predict(both, x) ≈ [labels -2labels] rtol = 0.05
    @test fitted(both) + residuals(both) ≈ [labels -2labels]
    @test details(both).output_names == ["one", "two"]
    @test_throws "needs a classifier" predict(model, x; type = :prob)
    @test_throws "need a regression" residuals(fit_model(x, flags))
end

@testset "labels are joined by ids of type $(eltype(ids))" for ids in (collect(100_000:100_011), "é" .* ('a':'l'))
    matrices, flags = two_classes(13)
    table = long_table(matrices, ids)
    x = Bags(table; bag = :id)
    scores(model) = predict(model, x; type = :score)
    expected = scores(fit_model(Bags(matrices), flags))
    order = randperm(Xoshiro(1), 12)
    per_row = flags[indexin(table.id, ids)]
    @test scores(fit_model(x, flags[order]; ids = ids[order])) == expected
    @test scores(fit_model(x, Dict(ids .=> flags))) == scores(fit_model(x, reverse(ids .=> flags))) == expected
    @test scores(fit_model(x, per_row; ids = table.id)) == expected
    @test predict(fit_model(x[1:8], Dict(ids .=> flags)), x[9:12]) == flags[9:12]
    backwards = Bags(map(reverse, table); bag = :id)
    @test scores(fit_model(backwards, Dict(ids .=> flags))) ≈ expected atol = 1e-2
    @test_throws "needs its bag's id" fit_model(x, flags)
    @test_throws "have no label: \"$(ids[1])\"" fit_model(x, flags[2:end]; ids = ids[2:end])
    @test_throws "varies within bag \"$(ids[1])\"" fit_model(x, [!per_row[1]; per_row[2:end]]; ids = table.id)
    @test_throws "bags have no names" fit_model(Bags(matrices), Dict(ids .=> flags))
    leaky = Bags(merge(table, (y = per_row,)); bag = :id, features = [:a, :y])
    @test_throws "\"y\" is the outcome itself" fit_model(leaky, flags; ids)

    # With one patient for each class, nothing is left to validate on; that shows that the groups were joined.
    @test_throws "at least two groups" fit_model(x, flags[order]; ids = ids[order], groups = flags[order])
    @test_throws "at least two groups" fit_model(x, flags; ids, groups = Dict(ids .=> flags))
    @test predict(fit_model(x, flags; ids, groups = cld.(1:12, 2)), x) == flags
end

@testset "features are matched by name" begin
    matrices, flags = two_classes(14)
    table = long_table([bag .* [1 2 3] for bag in matrices], collect(1:12))
    x = Bags(table; bag = :id)
    for encoder in (nothing, fit_encoder(x; steps = 5))
        model = fit_model(x, flags; ids = 1:12, encoder)
        scores(table) = predict(model, Bags(table; bag = :id); type = :score)
        @test feature_names(model) == ["a", "b", "c"]
        @test scores(table[(:c, :b, :a, :id)]) == scores((; extra = table.a .^ 2, table...)) == scores(table)
        @test_throws r"lack .*\"b\"" scores(table[(:id, :a, :c)])
    end
end

@testset "encoders" begin
    matrices, flags = two_classes(15)
    x = Bags(permutedims.(matrices); dims = 2)
    encoder = fit_encoder(x; steps = 20, outputs = 4, bandwidth = 2)
    encoded = points(encode(encoder, x))
    @test size(encoded) == (4, 180)
    @test sum(abs2, encoded; dims = 1) ≈ ones(1, 180) rtol = 1e-5
    @test Kernel(encoder) == GaussianKernel(2)
    @test length(details(encoder).loss) == 20
    model = fit_model(x, flags; encoder)
    @test predict(model, x) == flags
    @test points(encode(Encoder(model), x)) == encoded
    @test_throws DistKernError Encoder(fit_model(x, flags))
end

@testset "bad labels" begin
    x = Bags(first(two_classes(16, 4)))
    @test_throws "label of bag 2 is missing or not finite" fit_model(x, [1.5, Inf, 2, 3])
    @test_throws "every bag is missing" fit_model(x, fill(missing, 4))
    @test_throws "3 labels for 4 bags" fit_model(x, 1:3)
    @test_throws "at least two classes" fit_model(x, fill(:a, 4))
    @test_throws "these have one: \"b\"" fit_model(x, [:a, :a, :a, :b])
    @test_throws "would be one class" fit_model(x, [:a, "a", :b, :b])
    @test_throws "as a matrix" fit_model(x, [[1, 2] for _ in 1:4])
    @test_throws "must be a vector" fit_model(x, :y)
end

@testset "show" begin
    matrices, flags = two_classes(17)
    x = Bags(matrices; feature_names = ["u", "v", "w"])
    model = fit_model(x, flags)
    @test repr(x) == "Bags(12 bags, 180 points, 3 features)"
    @test repr(KERNEL) == "Kernel(\"gaussian(bandwidth=1.5)\")"
    @test repr(fit_encoder(x; steps = 0, hidden = [4], outputs = 2)) == "Encoder(3 → 4 → 2)"
    @test repr(Context(threads = 1, device = :cpu)) == "Context(cpu, 1 thread)"
    @test contains(repr("text/plain", model), r"classifier of 2 classes.*\n  classes +false, true\n  features +u, v, w")
    @test all(name -> haskey(Docs.meta(DistKern), Docs.Binding(DistKern, name)), names(DistKern))
    @test DistKern.library_version() >= v"0.1.0"
end
