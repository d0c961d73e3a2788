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

Learns, without labels, a map of the points under which the bags are as distinct as they can be: a network for points,
or a table for count bags. The option `seed`, not Julia's random numbers, decides its start and its batches.

With `when_stopped = :keep`, Ctrl-C or an `InterruptException` from `progress` returns the encoder so far, for
[`resume_encoder`](@ref). [`details`](@ref) has the `loss` and `entropy` of each step; and at each of the
`diagnostic_steps`, the `von_neumann_entropy`, the `variance` and a row of `spectrum`.

```julia
encoder = fit_encoder(x; hidden = [32, 32], steps = 500)
gram(encode(encoder, x); kernel = Kernel(encoder))
```
"""
fit_encoder(x::Bags; options...) = Encoder(compute_new(:encoder, :dk_fit_encoder, (x,), options))

"""
    resume_encoder(encoder, x::Bags; steps, options...) -> Encoder

A copy of `encoder`, trained on until it has had `steps` in all, or the number last asked for. On the same bags, that
equals one run that was never stopped.
"""
resume_encoder(encoder::Encoder, x::Bags; options...) =
    Encoder(compute_new(:encoder, :dk_resume_encoder, (encoder, x), options))

"""
    encode(encoder, x::Bags) -> Bags

The same bags with their points encoded. Named features are matched by name.
"""
encode(encoder::Encoder, x::Bags; options...) = like(x, compute_new(:bags, :dk_encode, (encoder, x), options))

Kernel(encoder::Encoder) = Kernel(create(:kernel, :dk_encoder_kernel, encoder))

"A table encoder's items, each as a bag of one point with the item's name."
encoded_items(encoder::Encoder) = Bags(create(:bags, :dk_encoder_items, encoder), 1, String)

"""
    item_vectors(encoder, [items])

A row for each item of a table encoder, in the order of `details(encoder).item_names`, or for those with these positions
or names. Items unseen in training are at zero.
"""
item_vectors(encoder::Encoder, items = :) = points(encoded_items(encoder)[items])

"""
    item_kernel(encoder, [items]; options...)

The kernel that a table encoder learned between its items, or between those with these positions or names.
"""
item_kernel(encoder::Encoder, items = :; options...) =
    gram(encoded_items(encoder)[items]; kernel = Kernel(encoder), options...)
