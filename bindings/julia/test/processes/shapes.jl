using DistKern

function peak_after(turns)
    for turn in 1:turns
        gram(Bags([rand(turn % 97 + 1, 40)]); kernel = GaussianKernel(1))
        turn % 500 == 0 && GC.gc(false)
    end
    return Int(Sys.maxrss())
end

settled = peak_after(2000)
later = peak_after(5000)
x = Bags([repeat([0.0; 1;;], 50_000), repeat([0.0; 3;;], 50_000)])
kernel = fit_kernel(x)
value = gram(x; kernel)[1, 2]
println(join((later - settled, Int(Sys.maxrss()) - later, only(details(kernel).bandwidth), value), " "))
