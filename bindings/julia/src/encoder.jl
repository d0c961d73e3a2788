"""
    Encoder
    Encoder(model)

A fitted map of points to the unit sphere: from [`fit_encoder`](@ref), or the one inside `model`.
"""
struct Encoder <: Native
    handle::Handle
end

"""
    fit_encoder(x::Bags; options...) -> Encoder

Learns, without labels, a map of the points under which the bags are as distinct as they can be. The option `seed`, not
Julia's random numbers, decides its start and its batches.

```julia
encoder = fit_encoder(x; hidden = [32, 32], steps = 500)
gram(encode(encoder, x); kernel = Kernel(encoder))
```
"""
fit_encoder(x::Bags; options...) = Encoder(compute_new(:encoder, :dk_fit_encoder, (x,), options))

"""
    encode(encoder, x::Bags) -> Bags

The same bags with their points encoded. Named features are matched by name.
"""
encode(encoder::Encoder, x::Bags; options...) = like(x, compute_new(:bags, :dk_encode, (encoder, x), options))

Kernel(encoder::Encoder) = Kernel(create(:kernel, :dk_encoder_kernel, encoder))
