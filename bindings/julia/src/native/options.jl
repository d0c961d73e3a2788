# Keywords as the library's named options. Their names, ranges and defaults are known only there.

const Settings = Dict{Symbol,Any}

"A fresh dictionary of keywords, in one type so that new combinations of them compile nothing."
settings_of(settings::Settings) = copy(settings)
function settings_of(@nospecialize(keywords::Base.Pairs))
    given = getfield(keywords, :data)
    settings = Settings()
    for index in 1:nfields(given)
        settings[fieldname(typeof(given), index)] = getfield(given, index)
    end
    return settings
end

function native_options(settings::Settings)
    options = create(:options, :dk_options_new)
    for (name, value) in settings
        set_option(options, String(name), value)
    end
    return options
end

const Textual = Union{AbstractString,Symbol}
const List = Union{AbstractVector,Tuple,AbstractSet}

set_option(options, name, ::Nothing) = nothing
set_option(options, name, value::Real) = call(:dk_options_set_number, options, name, Float64(value))
set_option(options, name, value::Textual) = call(:dk_options_set_text, options, name, String(value))
function set_option(options, name, values::List)
    if all(value -> value isa Real, values)
        call(:dk_options_set_numbers, options, name, numbers(values, name), length(values))
    else
        call(:dk_options_set_texts, options, name, texts(values), length(values))
    end
end
set_option(options, name, matrix::AbstractMatrix) = set_option(options, name, numbers(permutedims(matrix), name))
set_option(options, name, value) =
    throw(ArgumentError("the keyword `$name` takes numbers or text, not a $(typeof(value))"))

"Sends the callbacks of `options` to `listener`, which the caller must keep alive."
function listen(options::Handle, listener::Listener)
    data = pointer_from_objref(listener)
    call(:dk_options_set_progress, options, @cfunction(on_progress, Int32, (Ptr{Cvoid}, Cstring, Float64)), data)
    call(:dk_options_set_warning, options, @cfunction(on_warning, Cvoid, (Ptr{Cvoid}, Cstring)), data)
end
