using DistKern

# Prints the bytes of bags that were made, and how far the process grew.
matrices = [ones(500_000, 10)]
Bags(matrices)
before = Sys.maxrss()
for _ in 1:60
    Bags(matrices)[1]
end
println(60 * sizeof(matrices[1]), " ", Sys.maxrss() - before)
