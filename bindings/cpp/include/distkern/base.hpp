// Errors, handles, and the conversion of ranges and text for C. Part of <distkern.hpp>.
#ifndef DISTKERN_BASE_HPP
#define DISTKERN_BASE_HPP

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <distkern.h>

namespace distkern {

inline std::string_view version() noexcept { return dk_version(); }
inline std::uint32_t abi_version() noexcept { return dk_abi_version(); }

/// A failure. `status()` is one of the DK_ERROR_ codes, and `what()` names the cause.
class Error : public std::runtime_error {
  public:
    Error(dk_status status, const std::string &message) : std::runtime_error(message), status_(status) {}
    dk_status status() const noexcept { return status_; }

  private:
    dk_status status_;
};

/// Throws the failure of a function of <distkern.h>.
inline void check(dk_status status) {
    if (status != DK_OK) throw Error(status, dk_last_error());
}

/// The code of an element type that is read in place. Specialise it for your 16-bit floats.
template <class T> inline constexpr std::int32_t dtype = 0;
template <> inline constexpr std::int32_t dtype<double> = DK_F64;
template <> inline constexpr std::int32_t dtype<float> = DK_F32;

namespace detail {

template <template <class> class Trait, class T, class = void> inline constexpr bool has = false;
template <template <class> class Trait, class T> inline constexpr bool has<Trait, T, std::void_t<Trait<T>>> = true;

template <class T> using Item = std::decay_t<decltype(*std::begin(std::declval<const T &>()))>;
template <class T> using Element = std::decay_t<decltype(*std::data(std::declval<const T &>()))>;
template <class T> using Strided = decltype(std::declval<const T &>().rowStride() + 0);
template <class T> using Lazy = decltype(std::declval<const T &>().eval());
template <class T> using Readable = std::enable_if_t<dtype<Element<T>> != 0>;
template <class T> using Text = std::enable_if_t<std::is_convertible_v<const T &, std::string_view>>;
template <class T> using Notation = decltype(std::declval<const T &>().notation());
template <class T> using Notations = Notation<Item<T>>;
template <class T> using Texts = Text<Item<T>>;
template <class T> using Flags = std::enable_if_t<std::is_same_v<Item<T>, bool>>;
template <class T> using Table = std::enable_if_t<has<Strided, T> || has<Lazy, T> || has<Item, T>>;

// C takes bare pointers, so only this side can check a length.
inline void check_length(std::size_t length, std::size_t expected, const char *what) {
    if (length == expected) return;
    throw Error(DK_ERROR_ARGUMENT,
                "expected " + std::to_string(expected) + " " + what + ", not " + std::to_string(length));
}

// C would cut text at a NUL, and so could merge two ids. A null pointer is a missing value.
template <class T> std::string to_text(const T &value) {
    if constexpr (std::is_arithmetic_v<T>) {
        char digits[64];
        return std::string(digits, std::to_chars(digits, std::end(digits), value).ptr);
    } else if constexpr (has<Notation, T>) {
        return value.notation();
    } else {
        if constexpr (std::is_pointer_v<T>) {
            if (!value) return {};
        }
        std::string text{std::string_view(value)};
        if (text.find('\0') == text.npos) return text;
        throw Error(DK_ERROR_ARGUMENT, "text cannot hold a NUL, but one follows \"" + std::string(text.c_str()) + '"');
    }
}

// Converts to C's array of strings until the end of the statement that makes it. No texts give NULL.
class CTexts {
  public:
    template <class Range> explicit CTexts(const Range &values) {
        for (const auto &value : values) texts_.push_back(to_text(value));
        for (const auto &text : texts_) pointers_.push_back(text.c_str());
    }
    CTexts(const CTexts &) = delete;
    operator const char * const *() const noexcept { return pointers_.empty() ? nullptr : pointers_.data(); }

  private:
    std::vector<std::string> texts_;
    std::vector<const char *> pointers_;
};

// A parameter that takes any range of numbers; of whole numbers, if T is an integer type.
template <class T> struct List : std::vector<T> {
    List(std::initializer_list<T> values) : std::vector<T>(values) {}
    template <class Range, class = std::enable_if_t<std::is_floating_point_v<T> ? std::is_arithmetic_v<Item<Range>>
                                                                                : std::is_integral_v<Item<Range>>>>
    List(const Range &values) {
        for (const auto &value : values) this->push_back(static_cast<T>(value));
    }
};

// A column of ids as C takes it: one of the two pointers is null.
class Ids {
  public:
    template <class Range> Ids(const Range &ids, std::size_t rows) {
        check_length(static_cast<std::size_t>(std::size(ids)), rows, "ids, one for each row");
        if constexpr (has<Texts, Range>) {
            texts_.emplace(ids);
        } else {
            numbers_.emplace(ids);
        }
    }
    const char *const *texts() const { return texts_ ? static_cast<const char *const *>(*texts_) : nullptr; }
    const double *numbers() const { return numbers_ ? numbers_->data() : nullptr; }

  private:
    std::optional<CTexts> texts_;
    std::optional<List<double>> numbers_;
};

using Weights = std::optional<List<double>>;

inline const double *checked(const Weights &weights, std::size_t count, const char *what = "weights") {
    if (weights) check_length(weights->size(), count, what);
    return weights ? weights->data() : nullptr;
}

// A parameter that borrows the handles of a range of objects, or of a braced list.
template <class Object> struct Borrowed : std::vector<const typename Object::c_type *> {
    struct Lender {
        Lender(const Object &object) : handle(object.get()) {}
        const typename Object::c_type *handle;
    };
    Borrowed(std::initializer_list<Lender> lenders) {
        for (const Lender &lender : lenders) this->push_back(lender.handle);
    }
    template <class Range, class = Item<Range>> Borrowed(const Range &objects) {
        for (const Object &object : objects) this->push_back(object.get());
    }
};

template <class T, void (*Free)(T *)> class Handle {
  public:
    using c_type = T;
    /// Takes over a handle of <distkern.h>.
    explicit Handle(T *owned) noexcept : handle_(owned) {}
    /// The handle for <distkern.h>. After a move it throws, since C reads NULL as "none" in some places.
    T *get() const {
        if (!handle_) throw Error(DK_ERROR_ARGUMENT, "the object was moved from");
        return handle_.get();
    }
    T *release() noexcept { return handle_.release(); }

  private:
    struct Deleter {
        void operator()(T *handle) const noexcept { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

// Calls function(inputs..., &handle).
template <class Made, class Function, class... Inputs> Made make(Function function, const Inputs &...inputs) {
    typename Made::c_type *made = nullptr;
    check(function(inputs..., &made));
    return Made(made);
}

inline std::string to_path(const std::filesystem::path &path) {
    const auto text = path.u8string();
    return to_text(std::string(text.begin(), text.end()));
}

template <class Layout, class Source> Layout strided(Source &source) {
    return {source.data(),
            dtype<Element<Source>>,
            static_cast<std::size_t>(source.rows()),
            static_cast<std::size_t>(source.cols()),
            source.rowStride(),
            source.colStride()};
}

class Call;

} // namespace detail

} // namespace distkern

#endif
