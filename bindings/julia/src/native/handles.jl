# Ownership of native objects.

"A value of the package that wraps a [`Handle`](@ref), in its field `handle`."
abstract type Native end

"""
    Handle(kind)

Owns a `dk_<kind>`. It starts empty and a call fills it in place, so an exception at any point leaks nothing.
"""
mutable struct Handle
    pointer::Ptr{Cvoid}  # First, so that the handle's address is this field's.
    const kind::Symbol
    const free::Ptr{Cvoid}
    bytes::Int
    "The handle whose memory this one shares, and which must therefore stay counted."
    parent::Union{Nothing,Handle}
    "The [`Loan`](@ref)s that the native object uses."
    const loans::Vector{Any}

    Handle(kind::Symbol) =
        finalizer(release, new(C_NULL, kind, c_function(Symbol(:dk_, kind, :_free)), 0, nothing, Any[]))
end

# Julia runs every finaliser at exit, even when a signal ends it while worker threads still read the bags.
const EXITING = Ref(false)
stop_releasing() = (EXITING[] = true; nothing)

function release(handle::Handle)
    EXITING[] && return
    pointer, handle.pointer = handle.pointer, C_NULL
    ccall(handle.free, Cvoid, (Ptr{Cvoid},), pointer)
    Threads.atomic_sub!(NATIVE_BYTES, handle.bytes)
    handle.bytes = 0
    return
end

# What a handle points to never changes, so a copy may share it.
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle

const LEAST_COLLECTION_BYTES = 256 * 2^20
const NATIVE_BYTES = Threads.Atomic{Int}(0)
const COLLECTION_BYTES = Threads.Atomic{Int}(LEAST_COLLECTION_BYTES)

"Counts the memory behind `handle`, which the collector cannot see, and collects each time the total doubles."
function count_memory(handle::Handle)
    handle.bytes = native_bytes(handle)
    if Threads.atomic_add!(NATIVE_BYTES, handle.bytes) + handle.bytes > COLLECTION_BYTES[]
        GC.gc(false)
        NATIVE_BYTES[] > COLLECTION_BYTES[] * 3 ÷ 4 && GC.gc(true)
        COLLECTION_BYTES[] = max(LEAST_COLLECTION_BYTES, 2 * NATIVE_BYTES[])
    end
    return handle
end

"Bags report their size, and a model may hold its training points. Other handles are small."
function native_bytes(handle::Handle)
    handle.kind in (:bags, :model) || return 0
    report = describe(handle)
    handle.kind == :bags && return entry(report, :bytes)::Int
    return sizeof(Float64) * entry(report, :points)::Int * max(2, entry(report, :dim)::Int)
end
