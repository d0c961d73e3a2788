# Files that every language reads, and Julia's own serialisation.

"""
    save_model(path, model)

Saves a model in the format that C, C++ and R read too. After a failure, an earlier file is intact. The file holds no
ids, labels or fitted values, and its classes are text, numbers or logical values. `serialize` keeps everything.
"""
save_model(path::AbstractString, model::Model) = call(:dk_model_save, model, path)

"""
    load_model(path) -> Model

Loads a model that any language saved. Its classes are `String`, `Bool`, `Int` or `Float64`.
"""
load_model(path::AbstractString) = Model(create(:model, :dk_model_load, path))

"""
    save_encoder(path, encoder)

Saves an encoder in the format that C, C++ and R read too. After a failure, an earlier file is intact.
"""
save_encoder(path::AbstractString, encoder::Encoder) = call(:dk_encoder_save, encoder, path)

"""
    load_encoder(path) -> Encoder

Loads an encoder that any language saved.
"""
load_encoder(path::AbstractString) = Encoder(create(:encoder, :dk_encoder_load, path))

"""
    save_landmarks(path, landmarks)

Saves landmarks in the format that C, C++ and R read too. After a failure, an earlier file is intact.
"""
save_landmarks(path::AbstractString, landmarks::Landmarks) = call(:dk_landmarks_save, landmarks, path)

"""
    load_landmarks(path) -> Landmarks

Loads landmarks that any language saved.
"""
load_landmarks(path::AbstractString) = Landmarks(create(:landmarks, :dk_landmarks_load, path))

"""
    save_populations(path, found)

Saves populations in the format that every language reads. After a failure, an earlier file is intact. The file holds
no ids, labels or shares of the bags. `serialize` keeps everything.
"""
save_populations(path::AbstractString, found::Populations) = call(:dk_populations_save, found, path)

"""
    load_populations(path) -> Populations

Loads populations that any language saved.
"""
load_populations(path::AbstractString) = Populations(create(:populations, :dk_populations_load, path), String)

function to_bytes(handle::Handle)
    bytes = create(:bytes, Symbol(:dk_, handle.kind, :_to_bytes), handle)
    saved = GC.@preserve bytes begin
        data = ccall(c_function(:dk_bytes_data), Ptr{UInt8}, (Ptr{Cvoid},), word(bytes))
        copy(unsafe_wrap(Array, data, count_of(:dk_bytes_size, bytes)))
    end
    release(bytes)
    return saved
end

from_bytes(kind::Symbol, bytes::Vector{UInt8}) = create(kind, Symbol(:dk_, kind, :_from_bytes), bytes, length(bytes))

function serialize_as(stream::AbstractSerializer, T::Type, parts...)
    Serialization.serialize_type(stream, T)
    foreach(part -> serialize(stream, part), parts)
end

# This serves every wrapper whose handle has `_to_bytes` and `_from_bytes`.
Serialization.serialize(stream::AbstractSerializer, handle::Handle) =
    serialize_as(stream, Handle, handle.kind, to_bytes(handle))
Serialization.deserialize(stream::AbstractSerializer, ::Type{Handle}) =
    from_bytes(deserialize(stream), deserialize(stream))

Serialization.serialize(stream::AbstractSerializer, kernel::Kernel) = serialize_as(stream, Kernel, notation(kernel))
Serialization.deserialize(stream::AbstractSerializer, ::Type{Kernel}) = Kernel(deserialize(stream)::String)

Serialization.serialize(stream::AbstractSerializer, context::Context) = serialize_as(stream, Context, context.settings)
Serialization.deserialize(stream::AbstractSerializer, ::Type{Context}) = Context(deserialize(stream)::Settings)
