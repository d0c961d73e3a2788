# Embeddings of a fixed length, of whole bags or of their chunks.

"""
    Landmarks

A map from bags to vectors of one length, from [`fit_landmarks`](@ref).
"""
struct Landmarks <: Native
    handle::Handle
end

width(landmarks::Landmarks) = entry(describe(landmarks.handle), :landmarks)::Int

"""
    fit_landmarks(x::Bags; kernel = fit_kernel(x), landmarks, options...) -> Landmarks

Chooses this many `landmarks` for `kernel` that cover the points of `x`, rare populations included.

```julia
landmarks = fit_landmarks(train; landmarks = 256)
E = embed(landmarks, train)
E * E'    # close to gram(train)
```
"""
function fit_landmarks(x::Bags; kernel = nothing, options...)
    inputs = (kernel_for(kernel, x, nothing, options), x)
    return Landmarks(compute_new(:landmarks, :dk_fit_landmarks, inputs, options))
end

Kernel(landmarks::Landmarks) = Kernel(entry(describe(landmarks.handle), :kernel)::String)

"""
    embed(landmarks, x::Bags; report, options...)
    embed(pool::Distributed.AbstractWorkerPool, landmarks, x::Bags; options...)

A row for each bag, whose inner products approximate [`gram`](@ref) and which suits any other learner. Named features
are matched by name. With a `pool`, each worker is sent the landmarks and its share of the bags.
"""
function embed(landmarks::Landmarks, x::Bags; options...)
    out = output_matrix(Float64, length(x), width(landmarks))
    compute(:dk_embed, (landmarks, x), options, out, Reported())
    return out
end

"""
    embed_chunks([load], landmarks, chunks; options...) -> (; embeddings, names)
    embed_chunks(load, pool::Distributed.AbstractWorkerPool, landmarks, sources; options...)

[`embed`](@ref) for a cohort that is never in memory at once. Each item of `chunks`, or what `load` returns for it, is
[`Bags`](@ref); those with one name are parts of one bag. The rows follow `names`, in order of first appearance. Bags
without names are whole, and `names` is then `nothing`.

Bags keep only relative weights, so where weighted or count bags span several chunks, each is `bags => totals`, with
each part's total weight. With a `pool`, the workers call `load`, so no points travel.

```julia
embed_chunks(path -> Bags(read_table(path); bag = :patient), landmarks, paths)
```
"""
embed_chunks(load, landmarks::Landmarks, chunks; options...) =
    merge_chunks(landmarks, (embed_chunk(load, landmarks, chunk; options...) for chunk in chunks))
embed_chunks(landmarks::Landmarks, chunks; options...) = embed_chunks(identity, landmarks, chunks; options...)

"The embeddings, names and total weights of one chunk's parts."
function embed_chunk(load, landmarks::Landmarks, source; options...)
    x, totals = with_totals(load(source))
    totals === nothing || length(totals) == length(x) ||
        throw(DimensionMismatch("there are $(length(totals)) totals for $(length(x)) bags"))
    return embed(landmarks, x; options...), bag_names(x), totals
end

with_totals(x::Bags) = x, get(facts_of(x), :totals, nothing)
with_totals(chunk::Pair{Bags}) = first(chunk), numbers(last(chunk), "the totals")
with_totals(chunk) = throw(ArgumentError("a chunk must be `Bags` or `bags => totals`, not a $(typeof(chunk))"))

function merge_chunks(landmarks::Landmarks, embedded)
    merged, known = create(:chunks, :dk_chunks_new), []
    for (parts, names, totals) in embedded
        rows = zeros(size(parts, 1), 1)
        call(:dk_chunks_add, merged, parts, names === nothing ? nothing : texts(names), totals, rows)
        foreach((row, name) -> row == length(known) && push!(known, name), rows, something(names, ()))
    end
    embeddings = output_matrix(Float64, entry(describe(merged), :bags), width(landmarks))
    isempty(embeddings) || call(:dk_chunks_embeddings, merged, embeddings)
    return (; embeddings, names = length(known) == size(embeddings, 1) ? identity.(known) : nothing)
end
