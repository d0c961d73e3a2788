matrices, flags = two_classes(18)
x = Bags(long_table(matrices, collect(21:32)); bag = :id)
encoder = fit_encoder(x; steps = 5)
model = fit_model(x, ifelse.(flags, :high, :low); ids = 21:32, encoder)
probabilities = predict(model, x; type = :prob)

@testset "serialize, here and in a new process" begin
    kernel, context = fit_kernel(x; kernel = "0.1*matern32 + cauchy(1 2 3)"), Context(threads = 1)
    sent = (; x, part = x[[4, 2]], kernel, encoder, model, context)
    path = tempname()
    serialize(path, sent)
    run(julia_process("predict.jl", path))
    answer = deserialize(path)
    @test answer.classes::Vector{Symbol} == predict(model, x)
    @test answer.probabilities == probabilities
    @test answer.gram == gram(sent.part, x; kernel)
    @test answer.encoded == points(encode(encoder, x))
    @test (answer.names, answer.threads) == ([24, 22], 1)
    @test points(answer.x) == points(x)
    @test_throws "needs its bag's id" fit_model(answer.x, flags)
end

@testset "a deep copy outlives its original" begin
    copies = deepcopy((Bags(matrices), fit_model(Bags(matrices), flags), GaussianKernel(2)))
    GC.gc()
    @test predict(copies[2], copies[1]) == flags
    @test copies[3] == GaussianKernel(2)
end

@testset "files" begin
    path = joinpath(mktempdir(), "modèle.safetensors")
    save_model(path, model)
    @test predict(load_model(path), x; type = :prob) == probabilities
    @test predict(load_model(path), x) == string.(predict(model, x))
    @test details(load_model(path)).classes == ["high", "low"]
    @test startswith(repr("text/plain", load_model(path)), "Model(classifier of 2 classes, fitted to 12 bags)\n")
    for labels in (collect(flags), 5 .- 7flags, flags .+ 0.5)
        save_model(path, fit_model(x, labels; ids = 21:32, task = :classify))
        @test predict(load_model(path), x)::typeof(labels) == labels
    end
    bytes = read(path)
    write(path, bytes[1:end-9])
    @test error_kind(() -> load_model(path)) == :format
    bytes[end-9] ⊻= 1
    write(path, bytes)
    @test error_kind(() -> load_model(path)) == :format
    @test error_kind(() -> load_model(path * ".absent")) == :io
    @test error_kind(() -> save_model(joinpath(path, "below a file"), model)) == :io
    save_encoder(path, encoder)
    @test points(encode(load_encoder(path), x)) == points(encode(encoder, x))
    @test error_kind(() -> load_model(path)) == :format
end
