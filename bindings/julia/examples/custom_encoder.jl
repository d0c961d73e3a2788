# Trains a hand-written encoder without labels, on the pullback of the entropy loss.
#
#     julia --project=bindings/julia bindings/julia/examples/custom_encoder.jl

using DistKern
using Random

"Points in columns. The classes differ in the spread of the first feature, and seven more are louder noise."
function simulate(rng, labels, size)
    return [[(label == :wide ? 1.5 : 0.3) * randn(rng, 1, size); 3 * randn(rng, 7, size)] for label in labels]
end

"The encoder `tanh.(W * X)`, and the pullback from its output to `W`."
function encoder(W, X)
    Z = tanh.(W * X)
    return Z, dZ -> (dZ .* (1 .- Z .^ 2)) * X'
end

function train(W, X, sizes; steps = 150, rate = 0.02)
    inner, outer = GaussianKernel(0.5), GaussianKernel(0.3)
    mean, square, losses = zero(W), zero(W), Float64[]
    for step in 1:steps
        Z, encoder_pullback = encoder(W, X)
        loss, loss_pullback = entropy_loss_pullback(Bags(Z; sizes, dims = 2); inner, outer)
        dW = encoder_pullback(loss_pullback(1))
        # Adam
        mean = 0.9mean + 0.1dW
        square = 0.999square + 0.001dW .^ 2
        W = W - rate * (mean / (1 - 0.9^step)) ./ (sqrt.(square / (1 - 0.999^step)) .+ 1e-8)
        push!(losses, loss)
    end
    return W, losses
end

function main()
    rng = Xoshiro(1)
    labels = repeat([:narrow, :wide], 20)
    seen, unseen = simulate(rng, labels, 60), simulate(rng, labels, 60)
    start = 0.02 * randn(rng, 4, 8)
    trained, losses = train(start, reduce(hcat, seen), size.(seen, 2))

    function accuracy(W)
        encoded(bags) = Bags([first(encoder(W, X)) for X in bags]; dims = 2)
        return count(predict(fit_model(encoded(seen), labels), encoded(unseen)) .== labels) / length(labels)
    end
    before, after = accuracy(start), accuracy(trained)
    println("loss: ", round(losses[1]; digits = 3), " → ", round(losses[end]; digits = 3))
    println("accuracy on new bags: $before → $after")
    return (; losses, before, after)
end

main()
