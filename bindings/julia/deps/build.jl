# Gives the package a library: a prebuilt one that the user names, the checkout's, an installed one, or one compiled from
# the repository that it came from.

using Libdl: dlclose, dlext, dlopen, dlpath, dlsym
import LibGit2
import TOML

include(joinpath("..", "src", "native", "locate.jl"))

const ADVICE = "Set DISTKERN_LIBRARY to a prebuilt $LIBRARY_FILE, then run `Pkg.build(\"DistKern\")`."

function compile(source, target)
    cargo = @something Sys.which("cargo") Sys.which(joinpath(homedir(), ".cargo", "bin", "cargo")) error(
        "DistKern found no installed $LIBRARY_FILE, and no `cargo` to compile one. " *
        "Install Rust, or set DISTKERN_LIBRARY to a prebuilt library. Then run `Pkg.build(\"DistKern\")`.",
    )
    run(Cmd(`$cargo build --release --locked --lib --target-dir $target`; dir = source))
    return joinpath(target, "release", LIBRARY_FILE)
end

"What the manifest says about where this package came from."
function manifest_entry()
    manifest = TOML.parsefile(joinpath(dirname(Base.active_project()), "Manifest.toml"))
    entry = only(manifest["deps"]["DistKern"])
    haskey(entry, "repo-url") || error("DistKern was not added from a git URL, so its source is unknown. $ADVICE")
    return entry
end

"Pkg copies only the package's own folder, but keeps the whole repository as a bare clone in the depot."
function clones_of(url)
    folders = filter(isdir, joinpath.(DEPOT_PATH, "clones"))
    # The manifest may hold a local path relative to itself, where the clone holds it in full.
    is_origin(origin) = origin == url || !isabspath(url) && endswith(origin, "/" * replace(url, r"^(\.\.?/?)+" => ""))
    return filter([clone for folder in folders for clone in readdir(folder; join = true)]) do clone
        isfile(joinpath(clone, "config")) || return false
        is_origin(LibGit2.with(repo -> LibGit2.getconfig(repo, "remote.origin.url", ""), LibGit2.GitRepo(clone)))
    end
end

"The object that a git revision names, or `nothing`."
function lookup(repo, revision)
    try
        return LibGit2.GitObject(repo, revision)
    catch failure
        failure isa LibGit2.GitError && failure.code == LibGit2.Error.ENOTFOUND || rethrow()
        return nothing
    end
end

"""
The latest commit that holds this very package, in the history of the revision that the user asked for. Other branches
are never searched: a clone also holds pull requests, whose code nobody asked to run.
"""
function source_commit(repo, entry)
    revision = entry["repo-rev"]
    for name in ("remotes/cache/heads/$revision", "remotes/origin/$revision", revision, "remotes/cache/tags/$revision")
        tip = lookup(repo, "$name^{commit}")
        tip === nothing && continue
        walker = LibGit2.GitRevWalker(repo)
        LibGit2.push!(walker, LibGit2.GitHash(tip))
        for commit in walker
            folder = lookup(repo, "$commit:$(rstrip(entry["repo-subdir"], '/'))")
            folder !== nothing && string(LibGit2.GitHash(folder)) == entry["git-tree-sha1"] && return commit
        end
    end
    return nothing
end

function export_source(entry, folder)
    for clone in clones_of(entry["repo-url"])
        repo = LibGit2.GitRepo(clone)
        commit = source_commit(repo, entry)
        commit === nothing && continue
        println("Compiling distkern from commit $commit of $(entry["repo-url"])")
        GC.@preserve folder LibGit2.checkout_tree(
            repo, LibGit2.peel(LibGit2.GitTree, LibGit2.GitCommit(repo, commit));
            options = LibGit2.CheckoutOptions(
                checkout_strategy = LibGit2.Consts.CHECKOUT_FORCE | LibGit2.Consts.CHECKOUT_DONT_UPDATE_INDEX,
                target_directory = Base.unsafe_convert(Cstring, folder),
            ),
        )
        return folder
    end
    error("The depot holds no clone of $(entry["repo-url"]) with this version of DistKern. $ADVICE")
end

"Replaces the built library with a new file, since a running Julia may have the old one mapped."
function place(write)
    draft = built_library() * ".new"
    rm(draft; force = true)
    write(draft)
    mv(draft, built_library(); force = true)
end

function build()
    given = given_library()
    if given !== nothing
        println("Copying the prebuilt library $given")
        return place(draft -> cp(given, draft; follow_symlinks = true))
    end
    if in_checkout() && (is_usable(checkout_library()) || installed_library() === nothing)
        is_usable(checkout_library()) || compile(checkout_folder(), joinpath(checkout_folder(), "target"))
        return
    end
    installed = installed_library()
    if installed !== nothing
        # A link keeps it found where pkg-config's or the loader's variables are no longer set.
        path = abspath(dlpath(installed))
        println("Using the installed library $path")
        # Windows lets few users make links.
        return place(draft -> (Sys.iswindows() ? cp : symlink)(path, draft))
    end
    mktempdir() do folder
        source = export_source(manifest_entry(), mkdir(joinpath(folder, "source")))
        library = compile(source, joinpath(folder, "target"))
        place(draft -> cp(library, draft))
    end
end

build()
