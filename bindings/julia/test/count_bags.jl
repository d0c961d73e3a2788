counts = [3 0 1 0; 0 2 2 0; 1 1 0 5]
shares = counts ./ sum(counts; dims = 2)

@testset "every form gives the same bags" begin
    bag, item, amount = findnz(sparse(counts'))[[2, 1, 3]]
    for x in (
        count_bags(counts), count_bags(counts'; dims = 2), count_bags(sparse(counts)),
        count_bags(sparse(counts'); dims = 2), count_bags(sparse(counts')'), count_bags(bag, item, amount),
        count_bags(Symbol.(bag), string.(item), amount),
    )
        @test gram(x) ≈ shares * shares' atol = 1e-5
    end
    @test gram(count_bags([:p, :p, :q], [7, 8, 7])) ≈ [0.5 0.5; 0.5 1] atol = 1e-5
    @test bag_names(count_bags([:p, :p, :q], [7, 8, 7])) == [:p, :q]
    @test repr(count_bags(counts)) == "Bags(3 bags, 4 items)"
    @test_throws DimensionMismatch count_bags([1, 2], [1, 2], [1])
    @test error_kind(() -> count_bags([1 -1])) == :data
end

@testset "items" begin
    coordinates = only(ragged(22, [4]))
    item_kernel = naive_gram([coordinates[item:item, :] for item in 1:4])
    expected = shares * item_kernel * shares'
    @test gram(count_bags(counts; coordinates); kernel = KERNEL) ≈ expected atol = 1e-5
    @test gram(count_bags(counts; item_kernel)) ≈ expected atol = 1e-5
    x, backwards = count_bags(counts; item_names = 1:4), count_bags(counts[:, 4:-1:1]; item_names = 4:-1:1)
    @test gram(backwards, x; kernel = fit_kernel(x)) ≈ gram(x) atol = 1e-5
end

@testset "a long table" begin
    table = (post = [7, 7, 5], word = ["oak", "elm", "oak"], n = [3, 1, 2])
    entries = count_entries(count_bags(table; bag = :post, item = :word, count = :n))
    @test entries == (bag = [7, 7, 5], item = ["elm", "oak", "oak"], weight = [0.25, 0.75, 1])
    @test gram(count_bags([1 3]), count_bags([1 0; 0 1])) ≈ [0.25 0.75]
    @test_throws "name the table's columns" count_bags(table)
end
