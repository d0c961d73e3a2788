module DistKernSparseArraysExt

using DistKern: DistKern, numbers
using LinearAlgebra: Adjoint, Transpose
using SparseArrays: SparseMatrixCSC, nnz, nonzeros, rowvals

const SPARSE_CSR, SPARSE_CSC = Int32(1), Int32(2)

function DistKern.count_inputs(counts::SparseMatrixCSC, dims::Int)
    stored = 1:nnz(counts)
    rows, offsets = UInt64.(view(rowvals(counts), stored) .- 1), UInt64.(counts.colptr .- 1)
    amounts = numbers(view(nonzeros(counts), stored), "the counts")
    # With a bag in each column, compressed columns are the compressed rows of bags × items.
    inputs = if dims == 1
        (SPARSE_CSC, size(counts)..., length(stored), rows, offsets, amounts)
    else
        (SPARSE_CSR, reverse(size(counts))..., length(stored), offsets, rows, amounts)
    end
    return :dk_count_bags_sparse, inputs
end

DistKern.count_inputs(counts::Union{Adjoint{<:Real,S},Transpose{<:Real,S}}, dims::Int) where {S<:SparseMatrixCSC} =
    DistKern.count_inputs(parent(counts), 3 - dims)

end
