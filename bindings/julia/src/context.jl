"""
    Context(; options...)

Threads and a device, from options such as `threads` and `device`. Pass it to any computation as `context`; those
without one share a context that uses every core. Tasks may use one context at the same time.

```julia
gram(x; context = Context(threads = 1))
```
"""
struct Context <: Native
    handle::Handle
    settings::Settings

    function Context(settings::Settings)
        options = native_options(merge(Settings(:index_base => 1), settings))
        return new(create(:context, :dk_context_new, options), settings)
    end
end

Context(; options...) = Context(settings_of(options))

const DEFAULT_CONTEXT = Ref{Union{Nothing,Context}}(nothing)
const DEFAULT_CONTEXT_LOCK = ReentrantLock()

function default_context()
    @lock DEFAULT_CONTEXT_LOCK begin
        DEFAULT_CONTEXT[] === nothing && (DEFAULT_CONTEXT[] = Context())
        return DEFAULT_CONTEXT[]::Context
    end
end

const SHARED_CONTEXTS = Dict{Settings,Context}()

"A context with this process's share of the cores, when `workers` run on its machine. A set number of threads stands."
function shared_context(context::Union{Nothing,Context}, workers::Integer)
    whole = @something context default_context()
    workers > 1 && something(get(whole.settings, :threads, nothing), 0) == 0 || return whole
    settings = merge(whole.settings, Settings(:threads => max(1, Int(facts_of(whole)[:threads]) ÷ workers)))
    return @lock DEFAULT_CONTEXT_LOCK get!(() -> Context(settings), SHARED_CONTEXTS, settings)
end

take_context!(settings::Settings) = @something(pop!(settings, :context, nothing), default_context())::Context
