lent_matrices() = [randn(Xoshiro(bag), Float32, 30, 3) .* (1 + isodd(bag)) for bag in 1:12]
own_scores(x) = predict(fit_model(x, isodd.(1:12); seed = 1), x; type = :score)

"Bags that nothing else shares the matrices with, and a flag that is set once one of those is freed."
@noinline function watched(derive)
    lent, freed = lent_matrices(), Ref(false)
    finalizer(_ -> freed[] = true, lent[3])
    return Ref{Any}(derive(Bags(lent; copy = false))), freed
end

@testset "borrowed matrices live as long as any bags of them" begin
    for derive in (x -> x[1:12], x -> panel(join_panels((a = x, b = x)), :a))
        x, freed = watched(derive)
        GC.gc(), GC.gc()
        @test !freed[]
        @test Base.invokelatest(held -> points(held[]), x) == reduce(vcat, lent_matrices())
        x[] = nothing
        GC.gc(), GC.gc(), GC.gc(), GC.gc()
        @test freed[]
    end
end

@testset "a change reaches no copy, and fails borrowed bags" begin
    lent = lent_matrices()
    copied, borrowed = Bags(lent), Bags(lent; copy = false)
    expected = own_scores(borrowed)
    lent[4][2, 1] += 1
    @test own_scores(copied) == expected
    @test_throws "bag 4 has changed" own_scores(borrowed)
end

@testset "one matrix is borrowed however it is grouped" begin
    matrix = randn(Xoshiro(1), Float16, 4, 60)
    for (ids, sizes) in (((), (sizes = [20, 40],)), ((repeat(1:3, 20),), (;)), ((repeat(["a", "b"], 30),), (;)))
        copied, borrowed = (Bags(matrix, ids...; dims = 2, copy, sizes...) for copy in (true, false))
        @test details(borrowed)[:storage] == "borrowed"
        @test points(borrowed[2]) == points(copied[2])
    end
    @test_throws "always copied" Bags((id = [1, 2], a = [0.5, 1.5]); bag = :id, copy = false)
    @test_throws "always copied" Bags([(a = [0.5, 1.5],)]; copy = false)
end

@testset "files give the model of matrices" begin
    files = joinpath.(mktempdir(), string.(1:12))
    for (file, matrix) in zip(files, lent_matrices())
        serialize(file, (site = fill("x", 30), c = matrix[:, 3], a = matrix[:, 1], b = matrix[:, 2]))
    end
    x = stream_bags(deserialize, files; features = [:a, :b, :c])[1:12]
    GC.gc()
    @test bag_names(x) == files
    @test own_scores(x) == own_scores(Bags(lent_matrices()))
    @test_throws r"cannot read bag .*site" stream_bags(deserialize, files)
    rm(files[5])
    @test_throws "cannot read bag \"$(files[5])\": SystemError" own_scores(x)
end

@testset "a reader's faults name the bag" begin
    @test_throws "bag 2 has changed" points(stream_bags(size -> randn(size, 2), [4, 5])[2])
    @test_throws "bag 2, row 1, column 1 is missing" stream_bags(value -> fill(value, 3, 2), [1.0, NaN])
end
