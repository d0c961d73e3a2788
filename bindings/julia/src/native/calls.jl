# The two ways into the library: `call` for any function with a status, `compute` for one that takes a context.

const LIBRARY = Ref(C_NULL)

function open_library()
    path = locate_library()
    path === nothing && error(
        "DistKern found no $LIBRARY_FILE with ABI version $ABI_VERSION or later. " *
        (in_checkout() ? "Run `make` in $(checkout_folder())." : "Run `import Pkg; Pkg.build(\"DistKern\")`."),
    )
    LIBRARY[] = dlopen(path)
    return
end

c_function(name::Symbol) = dlsym(LIBRARY[], name)::Ptr{Cvoid}

"The release of the library that is loaded."
library_version() = VersionNumber(unsafe_string(ccall(c_function(:dk_version), Cstring, ())))

"""
    DistKernError <: Exception

A failure that the library reports. `msg` names the cause, and `kind` is one of `:argument`, `:option`, `:data`,
`:memory`, `:cancelled`, `:io`, `:format`, `:device`, `:numerical` and `:internal`. The arguments stay usable.
"""
struct DistKernError <: Exception
    kind::Symbol
    msg::String
end

Base.showerror(io::IO, failure::DistKernError) = print(io, "DistKernError: ", failure.msg)

const ERROR_KINDS = (:argument, :option, :data, :memory, :cancelled, :io, :format, :device, :numerical, :internal)

"""
The C call itself, during which other threads may collect garbage without waiting for this one. That is sound because
`words` are plain bits, whose owners the caller keeps alive, and the library stores no reference to a Julia object in
another. A `@cfunction` leaves this state on entry, after any collection under way, and restores it on return.
"""
@generated function status_of(address::Ptr{Cvoid}, words::Tuple)
    names = [Symbol(:word, index) for index in 1:fieldcount(words)]
    native = :($(Expr(:$, :address))($((:($name::$T) for (name, T) in zip(names, fieldtypes(words)))...))::Int32)
    safely = VERSION >= v"1.12" ? :(@ccall gc_safe = true $native) : quote
        state = @ccall jl_gc_safe_enter()::Int8
        status = @ccall $native
        @ccall jl_gc_safe_leave(state::Int8)::Cvoid
        status
    end
    return :(($(names...),) = words; $safely)
end

function failure_of(address::Ptr{Cvoid}, words::Tuple)
    return uninterrupted() do
        status = status_of(address, words)
        status == 0 && return nothing
        message = unsafe_string(ccall(c_function(:dk_last_error), Cstring, ()))
        return DistKernError(get(ERROR_KINDS, status, :internal), message)
    end
end

"""
    call(name, arguments...)

Calls a C function and throws if it fails. The C types follow from the arguments: an `Int` is a `size_t`, `nothing`
is NULL, a matrix is a `dk_matrix *`, a vector is an array, and a `Ref` or an `Out` is filled.
"""
function call(name::Symbol, @nospecialize(arguments...))
    owners = Any[lower(arguments[index]) for index in 1:length(arguments)]
    pass_on_loans(name, owners)
    failure = GC.@preserve owners failure_of(c_function(name), (Any[word(owner) for owner in owners]...,))
    failure === nothing || throw(failure)
    return
end

"[`call`](@ref) for a function whose last argument is a new `dk_<kind>`."
function create(kind::Symbol, name::Symbol, @nospecialize(arguments...))
    handle = Handle(kind)
    call(name, arguments..., Out(handle))
    return count_memory(handle)
end

"The result of a function that only counts something in a handle."
count_of(name::Symbol, handle::Handle) =
    GC.@preserve handle Int(ccall(c_function(name), Csize_t, (Ptr{Cvoid},), word(handle)))

"Stands for the `dk_report **` among the outputs of [`compute`](@ref), and enables the keyword `report`."
struct Reported end

"""
    compute(name, inputs, keywords, outputs...)

Calls `name(context, inputs..., options, outputs...)`, with the user's `keywords` as the options, and with interrupts,
progress and warnings.
"""
function compute(name::Symbol, @nospecialize(inputs::Tuple), @nospecialize(keywords), @nospecialize(outputs...))
    settings = settings_of(keywords)
    context = take_context!(settings)
    listener = Listener(pop!(settings, :progress, nothing))
    arguments = Any[outputs...]
    facts = nothing
    if last(arguments) isa Reported
        facts = pop!(settings, :report, nothing)::Union{Nothing,AbstractDict}
        arguments[end] = facts === nothing ? nothing : Out(Handle(:report))
    end
    options = native_options(settings)
    keeps_work = text(get(settings, :when_stopped, nothing)) == "keep"
    try
        GC.@preserve listener begin
            listen(options, listener)
            call(name, context, inputs..., options, arguments...)
        end
    catch
        listener.exception === nothing && rethrow()
        keeps_work = false
    finally
        release(options)
    end
    log_warnings(listener)
    if listener.exception !== nothing
        exception = something(listener.exception)
        keeps_work && exception isa InterruptException || throw(exception)
    end
    facts === nothing || foreach(fact -> push!(facts, fact), entries(last(arguments).handle))
    return
end

"[`compute`](@ref) for a function whose output is a new `dk_<kind>`."
function compute_new(kind::Symbol, name::Symbol, @nospecialize(inputs::Tuple), @nospecialize(keywords))
    handle = Handle(kind)
    compute(name, inputs, keywords, Out(handle))
    return count_memory(handle)
end

"[`compute`](@ref) for a function whose output is a report."
compute_entries(name::Symbol, @nospecialize(inputs::Tuple), @nospecialize(keywords)) =
    entries(compute_new(:report, name, inputs, keywords))
