# Columns that are not numbers reach the library as positions in one list of texts. It makes their features.

holds_numbers(column) =
    eltype(column) <: Union{Real,Missing} || all(value -> value isa Real || is_absent(value), column)

"Values such as dates may describe whole bags, but as categories no two of them would be alike."
holds_categories(column) = !any(value -> value isa Union{AbstractTime,AbstractArray,Tuple,Complex}, column)

"Each value's place in `levels`, which gains the column's texts. Empty text is missing."
function codes!(levels::Vector{String}, column)
    known = Dict{eltype(column),Float64}()
    code(name::String) = isempty(name) ? NaN : length(push!(levels, name)) - 1
    return Float64[get!(() -> code(text(value)), known, value) for value in column]
end

"The `columns` with codes in those of text and in the caller's `text_features`, which `settings` then explains."
function with_codes(columns::Columns, settings::Settings)
    pop!(settings, :text_levels, nothing) === nothing ||
        throw(ArgumentError("`text_levels` is for codes in a matrix; give a table the texts themselves"))
    asked = something(pop!(settings, :text_features, nothing), ())
    asked = String[first(columns[find_column(columns, name)]) for name in (asked isa Textual ? [asked] : asked)]
    coded, levels = String[name for (name, column) in columns if name in asked || !holds_numbers(column)], String[]
    numeric = Columns([name => name in coded ? codes!(levels, column) : column for (name, column) in columns])
    isempty(coded) || (settings[:text_features] = coded)
    isempty(levels) || (settings[:text_levels] = levels)
    return numeric, coded
end

function check_categories(x::Bags, columns::Columns)
    for name in get(facts_of(x), :categories, String[])
        holds_categories(last(columns[find_column(columns, name)])) || throw(ArgumentError(
            "the feature \"$name\" must hold numbers or categories; recode it, or name the `features` to use",
        ))
    end
end

"The keywords with which `Bags` makes a fit's `features` from the columns `names`. A level's feature is `column=level`."
function reading_keywords(features::Vector{String}, names::Vector{String})
    function source(feature)
        owners = filter(name -> name == feature || startswith(feature, name * "="), names)
        return isempty(owners) ? feature : argmax(length, owners)
    end
    sources = unique(source.(features))
    return (; features = sources, text_features = setdiff(sources, features))
end
