using DistKern

const huge = Bags([randn(Float32, 3_000_000, 2)])
const small = Bags([randn(50, 2) for _ in 1:4])
const kernel = GaussianKernel(1)
const expected = gram(small; kernel)

function announcing(work)
    announced = false
    work() do stage, fraction
        announced || fraction == 0 || (announced = true; println("working"); flush(stdout))
    end
end

one_huge_pair(progress) = gram(huge; kernel, progress)
training(progress) = fit_encoder(small; steps = 1e7, progress)

Base.exit_on_sigint(false)
for work in (one_huge_pair, training)
    try
        announcing(work)
    catch failure
        failure isa InterruptException || rethrow()
        gram(small; kernel) == expected && println("interrupted, and the next call works")
    end
end
Base.exit_on_sigint(true)
announcing(one_huge_pair)
