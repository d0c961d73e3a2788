# How Julia values become C arguments. `lower` makes the object that must stay alive, and `word` its address or value.

"Passes a handle as the `dk_<kind> **` that a call fills."
struct Out
    handle::Handle
end

"`dk_matrix` and `dk_matrix_mut`."
struct CMatrix
    data::Ptr{Cvoid}
    dtype::Int32
    rows::Csize_t
    cols::Csize_t
    row_stride::Cptrdiff_t
    col_stride::Cptrdiff_t
end

"A C array whose items point into `owner`."
struct Borrowed{T}
    items::Vector{T}
    owner::Any
end

const NativeFloat = Union{Float64,Float32,Float16}

dtype(::Type{Float64}) = 1
dtype(::Type{Float32}) = 2
dtype(::Type{Float16}) = 3

"A matrix that the library can use where it lies."
const InPlace{T} = Union{
    StridedMatrix{T},
    Adjoint{T,<:StridedMatrix{T}},
    Transpose{T,<:StridedMatrix{T}},
}

CMatrix(matrix::InPlace{T}) where {T<:NativeFloat} =
    CMatrix(pointer(matrix), dtype(T), size(matrix)..., strides(matrix)...)

lower(value) = value
lower(value::Native) = value.handle
lower(text::AbstractString) = String(text)
lower(matrix::AbstractMatrix) = Borrowed([CMatrix(matrix)], matrix)
lower(matrices::Vector{<:AbstractMatrix}) = Borrowed(CMatrix[CMatrix(matrix) for matrix in matrices], matrices)
lower(texts::Vector{String}) = Borrowed(Ptr{Cvoid}[word(text) for text in texts], texts)
lower(values::Vector{<:Native}) = Borrowed(Ptr{Cvoid}[word(value.handle) for value in values], values)

word(value::Union{Ptr{Cvoid},Float64,Int32}) = value
word(count::Int) = Csize_t(count)
word(::Nothing) = C_NULL
word(text::String) = Ptr{Cvoid}(pointer(Base.unsafe_convert(Cstring, text)))
word(values::Vector) = Ptr{Cvoid}(pointer(values))
word(array::Borrowed) = word(array.items)
word(slot::Base.RefValue) = pointer_from_objref(slot)
word(slot::Out) = pointer_from_objref(slot.handle)
function word(handle::Handle)
    # To the library, NULL can mean an argument that was left out.
    handle.pointer == C_NULL && throw(ArgumentError("the native $(handle.kind) is gone; store it with `serialize`"))
    return handle.pointer
end

"The narrowest element type that the library reads and that holds every `T`."
float_type(::Type{T}) where {T} = nonmissingtype(T) in (Float32, Float16) ? nonmissingtype(T) : Float64

function common_float_type(arrays)
    types = unique(float_type(eltype(array)) for array in arrays)
    return length(types) == 1 ? only(types) : Float64
end

is_absent(value) = value === missing || value === nothing

"Copies numbers to `out`. An absent value becomes NaN, which the library takes as missing."
function copy_numbers!(out::AbstractArray{T}, values, what) where {T}
    for (index, value) in enumerate(values)
        value isa Real || is_absent(value) || throw(ArgumentError("$what must hold numbers, not $(repr(value))"))
        out[index] = is_absent(value) ? T(NaN) : T(value)
    end
    return out
end
copy_numbers!(out::AbstractArray, values::AbstractArray{<:Real}, what) = copyto!(out, values)

numbers(values::Vector{Float64}, what) = values
numbers(values, what) = copy_numbers!(Vector{Float64}(undef, length(values)), values, what)

"`matrix` as the library reads it, copied only if its type or layout demands that."
readable(::Type{T}, matrix::AbstractMatrix, what) where {T} =
    matrix isa InPlace{T} ? matrix : copy_numbers!(Matrix{T}(undef, size(matrix)), matrix, what)
readable(matrix::AbstractMatrix, what) = readable(float_type(eltype(matrix)), matrix, what)

"Room for a result. Julia's own refusal would not say how large that is."
function output_matrix(::Type{T}, rows::Integer, columns::Integer) where {T}
    try
        return Matrix{T}(undef, rows, columns)
    catch failure
        failure isa OutOfMemoryError || rethrow()
    end
    needed = Base.format_bytes(sizeof(T) * rows * columns)
    throw(DistKernError(:memory, "a result of $rows x $columns needs $needed, which is more memory than there is"))
end

function writable(matrix::AbstractMatrix)
    matrix isa Union{InPlace{Float64},InPlace{Float32}} && return matrix
    throw(ArgumentError("the output must be a strided matrix of Float64 or Float32, not a $(typeof(matrix))"))
end

"An id, a class or a name as the library knows it. Empty text is a missing value."
text(value) = String(string(value))
text(::Union{Missing,Nothing}) = ""
text(value::AbstractFloat) = isnan(value) ? "" : isinteger(value) ? string(BigInt(value)) : string(Float64(value))

texts(values::Vector{String}) = values
texts(values) = vec(String[text(value) for value in values])
