# What the library uses after a call has returned: borrowed matrices, and readers. Each handle keeps its own loans
# alive, since a release callback would run in a finaliser, where it could take no lock.

"Passes `owner` as the `user_data` of a function that makes bags, which then keep it alive."
mutable struct Loan
    const owner::Any
end

word(loan::Loan) = pointer_from_objref(loan)

loans_of(@nospecialize(argument)) = Any[]
loans_of(loan::Loan) = Any[loan]
loans_of(handle::Handle) = handle.loans
loans_of(array::Borrowed) =
    array.owner isa Vector{<:Native} ? Any[loan for x in array.owner for loan in x.handle.loans] : Any[]

"New bags take the loans among the arguments of their call, unless they have new points."
function pass_on_loans(name::Symbol, arguments::Vector{Any})
    made = isempty(arguments) ? nothing : last(arguments)
    made isa Out && made.handle.kind == :bags && name != :dk_encode || return
    foreach(argument -> append!(made.handle.loans, loans_of(argument)), arguments)
end

const BORROWING = Dict(
    :dk_bags_new => :dk_bags_borrow,
    :dk_bags_from_text_ids => :dk_bags_borrow_text_ids,
    :dk_bags_from_number_ids => :dk_bags_borrow_number_ids,
    :dk_bags_from_matrices => :dk_bags_borrow_matrices,
)

"A reader's owner is a function of a position. It gives a matrix, and the names of its columns or `nothing`."
function on_read(data::Ptr{Cvoid}, bag::Csize_t, slot::Ptr{Cvoid})
    try
        matrix, names = (unsafe_pointer_to_objref(data)::Loan).owner(Int(bag) + 1)
        points, columns = lower(matrix), lower(names)
        GC.@preserve points columns ccall(
            c_function(:dk_slot_fill), Cvoid, (Ptr{Cvoid}, Ptr{Cvoid}, Ptr{Cvoid}), slot, word(points), word(columns),
        )
    catch failure
        ccall(c_function(:dk_slot_fail), Cvoid, (Ptr{Cvoid}, Ptr{UInt8}), slot, message_of(failure))
    end
    return
end

"Nothing may be thrown through the library, not even by `showerror`."
function message_of(@nospecialize(failure))
    try
        return sprint(showerror, failure)
    catch
        return "the reader threw a $(typeof(failure))"
    end
end
