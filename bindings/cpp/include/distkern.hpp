// distkern for C++17: learning from bags of samples. `docs/cpp.md` is the manual, `docs/options.md` lists the
// options, and <distkern.h> describes each operation under the same name with the prefix dk_.
#ifndef DISTKERN_HPP
#define DISTKERN_HPP

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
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
    } else {
        if constexpr (std::is_pointer_v<T>) {
            if (!value) return {};
        }
        std::string text{std::string_view(value)};
        if (text.find('\0') == text.npos) return text;
        throw Error(DK_ERROR_ARGUMENT, "text cannot hold a NUL, but one follows \"" + std::string(text.c_str()) + '"');
    }
}

// Converts to C's array of strings until the end of the statement that makes it.
class CTexts {
  public:
    template <class Range> explicit CTexts(const Range &values) {
        for (const auto &value : values) texts_.push_back(to_text(value));
        for (const auto &text : texts_) pointers_.push_back(text.c_str());
    }
    CTexts(const CTexts &) = delete;
    operator const char * const *() const noexcept { return pointers_.data(); }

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

inline const double *checked(const Weights &weights, std::size_t count) {
    if (weights) check_length(weights->size(), count, "weights");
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

template <class Function, class T> std::vector<std::byte> to_bytes(Function function, const T *saved) {
    const auto bytes = make<Handle<dk_bytes, dk_bytes_free>>(function, saved);
    const auto *first = static_cast<const std::byte *>(dk_bytes_data(bytes.get()));
    return {first, first + dk_bytes_size(bytes.get())};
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

/// A row-major matrix that owns its values.
class Matrix {
  public:
    Matrix() = default;
    Matrix(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols) {
        try {
            if (cols != 0 && rows > values_.max_size() / cols) throw std::bad_alloc();
            values_.resize(rows * cols);
        } catch (const std::bad_alloc &) {
            throw Error(DK_ERROR_MEMORY,
                        "not enough memory for " + std::to_string(rows) + " x " + std::to_string(cols) + " values");
        }
    }
    std::size_t rows() const noexcept { return rows_; }
    std::size_t cols() const noexcept { return cols_; }
    std::ptrdiff_t rowStride() const noexcept { return static_cast<std::ptrdiff_t>(cols_); }
    std::ptrdiff_t colStride() const noexcept { return 1; }
    double *data() noexcept { return values_.data(); }
    const double *data() const noexcept { return values_.data(); }
    double &operator()(std::size_t row, std::size_t col) { return values_[row * cols_ + col]; }
    double operator()(std::size_t row, std::size_t col) const { return values_[row * cols_ + col]; }
    const std::vector<double> &values() const &noexcept { return values_; }
    std::vector<double> values() &&noexcept { return std::move(values_); }

  private:
    std::size_t rows_ = 0, cols_ = 0;
    std::vector<double> values_;
};

/// An input matrix. It refers to named storage of float or double, and owns whatever else it was made from:
/// a temporary, an evaluated expression, or a copy of nested vectors or of integers.
class View {
  public:
    /// Any memory. Strides count elements, and may be negative.
    template <class T>
    View(const T *data, std::size_t rows, std::size_t cols, std::ptrdiff_t row_stride, std::ptrdiff_t col_stride)
        : layout_{data, dtype<T>, rows, cols, row_stride, col_stride} {
        static_assert(dtype<T> != 0, "specialise distkern::dtype for this element type");
    }

    /// A strided matrix such as Eigen's, a range of rows, or a range of numbers as one column.
    template <class Source, class T = std::remove_cv_t<std::remove_reference_t<Source>>, class = detail::Table<T>>
    View(Source &&source) {
        using namespace detail;
        if constexpr (has<Readable, T> && has<Strided, T>) {
            layout_ = strided<dk_matrix>(keep(std::forward<Source>(source)));
        } else if constexpr (has<Lazy, T>) {
            using Scalar = std::conditional_t<dtype<typename T::Scalar> != 0, typename T::Scalar, double>;
            layout_ = strided<dk_matrix>(keep(source.template cast<Scalar>().eval()));
        } else if constexpr (has<Readable, T>) {
            const auto &kept = keep(std::forward<Source>(source));
            layout_ = {std::data(kept), dtype<Element<T>>, std::size(kept), 1, 1, 1};
        } else if constexpr (has<Item, Item<T>>) {
            *this = View(stack(source));
        } else {
            *this = View(List<double>(source));
        }
    }

    /// A range of numbers as a row-major matrix.
    template <class Source>
    View(Source &&source, std::size_t rows, std::size_t cols) : View(std::forward<Source>(source)) {
        detail::check_length(layout_.cols, 1, "column to reshape");
        if (cols != 0 && rows > SIZE_MAX / cols) throw Error(DK_ERROR_ARGUMENT, "the size of the view overflows");
        detail::check_length(layout_.rows, rows * cols, "values for this shape");
        const std::ptrdiff_t step = layout_.row_stride;
        layout_ = {layout_.data, layout_.dtype, rows, cols, step * static_cast<std::ptrdiff_t>(cols), step};
    }

    View transposed() const {
        View turned = *this;
        std::swap(turned.layout_.rows, turned.layout_.cols);
        std::swap(turned.layout_.row_stride, turned.layout_.col_stride);
        return turned;
    }
    const dk_matrix *get() const noexcept { return &layout_; }

  private:
    template <class Source> const std::remove_reference_t<Source> &keep(Source &&source) {
        if constexpr (std::is_lvalue_reference_v<Source>) {
            return source;
        } else {
            auto owned = std::make_shared<std::remove_cv_t<Source>>(std::forward<Source>(source));
            owned_ = owned;
            return *owned;
        }
    }

    template <class Rows> static Matrix stack(const Rows &rows) {
        Matrix stacked(std::size(rows), std::size(rows) == 0 ? 0 : std::size(*std::begin(rows)));
        double *next = stacked.data();
        for (const auto &row : rows) {
            detail::check_length(std::size(row), stacked.cols(), "values in every row");
            for (const auto &value : row) *next++ = static_cast<double>(value);
        }
        return stacked;
    }

    dk_matrix layout_{};
    std::shared_ptr<const void> owned_;
};

/// How the items of count bags relate. By default, each is like itself only.
struct ItemSpace {
    static ItemSpace from_coordinates(View items_by_features) { return {std::move(items_by_features), {}}; }
    static ItemSpace from_kernel(View items_by_items) { return {{}, std::move(items_by_items)}; }
    std::optional<View> coordinates, kernel;
};

/// Named settings and callbacks, as in `{{"steps", 100}, {"hidden", {32, 32}}, {"transform", "rank"}}`.
/// The call that receives them checks them.
class Options {
  public:
    /// A name with a number, a flag, text, a kernel, or a list of numbers, of texts or of kernels.
    class Setting {
      public:
        template <class T> Setting(std::string_view name, const T &value) : name_(detail::to_text(name)) {
            assign(value);
        }
        template <class T>
        Setting(std::string_view name, std::initializer_list<T> values) : name_(detail::to_text(name)) {
            assign(values);
        }
        Setting(std::string_view name, std::initializer_list<double> values)
            : name_(detail::to_text(name)), numbers_(values) {}

      private:
        template <class T> void assign(const T &value) {
            if constexpr (std::is_arithmetic_v<T>) {
                numbers_ = {static_cast<double>(value)};
            } else if constexpr (detail::has<detail::Text, T>) {
                texts_.emplace(1, detail::to_text(value));
            } else if constexpr (detail::has<detail::Notation, T>) {
                texts_.emplace(1, value.notation());
            } else if constexpr (detail::has<detail::Notations, T>) {
                texts_.emplace();
                for (const auto &kernel : value) texts_->push_back(kernel.notation());
            } else if constexpr (detail::has<detail::Texts, T>) {
                texts_.emplace();
                for (const auto &text : value) texts_->push_back(detail::to_text(text));
            } else {
                numbers_ = detail::List<double>(value);
            }
        }

        friend class Options;
        friend class detail::Call;
        std::string name_;
        std::vector<double> numbers_;
        std::optional<std::vector<std::string>> texts_;
    };

    Options() = default;
    Options(std::initializer_list<Setting> settings) : settings_(settings) {}
    /// A later setting replaces an earlier one of the same name.
    void set(Setting setting) { settings_.push_back(std::move(setting)); }
    bool contains(std::string_view name) const {
        return std::any_of(settings_.begin(), settings_.end(), [&](const auto &each) { return each.name_ == name; });
    }

    /// Returning false cancels the call. An exception cancels it too, and the call then throws that exception.
    std::function<bool(std::string_view stage, double fraction)> on_progress;
    /// An exception makes the call throw it.
    std::function<void(std::string_view message)> on_warning;

  private:
    friend class detail::Call;
    std::vector<Setting> settings_;
};

/// Named facts about a call or an object. `docs/c-abi.md` lists the entries.
class Report : public detail::Handle<dk_report, dk_report_free> {
  public:
    using Handle::Handle;
    std::vector<std::string> names() const {
        std::vector<std::string> found;
        for (dk_entry entry; found.size() < dk_report_count(get()); found.emplace_back(entry.name)) {
            check(dk_report_entry(get(), found.size(), &entry));
        }
        return found;
    }
    bool contains(std::string_view name) const {
        const auto all = names();
        return std::find(all.begin(), all.end(), name) != all.end();
    }
    bool holds_text(std::string_view name) const { return find(name).texts != nullptr; }
    std::vector<double> numbers(std::string_view name) const { return read<double>(name, &dk_entry::numbers); }
    std::vector<std::string> texts(std::string_view name) const { return read<std::string>(name, &dk_entry::texts); }
    double number(std::string_view name) const { return only(numbers(name)); }
    std::string text(std::string_view name) const { return only(texts(name)); }
    /// An entry that holds a matrix row after row, such as a map's "coordinates", which has a row for each bag.
    Matrix matrix(std::string_view name, std::size_t rows) const {
        const auto values = numbers(name);
        Matrix shaped(rows, rows == 0 ? 0 : values.size() / rows);
        detail::check_length(values.size(), rows * shaped.cols(), "values for this many rows");
        std::copy(values.begin(), values.end(), shaped.data());
        return shaped;
    }

  private:
    dk_entry find(std::string_view name) const {
        dk_entry entry;
        check(dk_report_find(get(), detail::to_text(name).c_str(), &entry));
        return entry;
    }
    template <class T, class Field> std::vector<T> read(std::string_view name, Field field) const {
        const dk_entry entry = find(name);
        if (entry.*field) return std::vector<T>(entry.*field, entry.*field + entry.count);
        throw Error(DK_ERROR_ARGUMENT, '"' + std::string(name) + "\" holds " + (entry.texts ? "text" : "numbers"));
    }
    template <class T> static T only(std::vector<T> values) {
        detail::check_length(values.size(), 1, "value in the entry");
        return std::move(values[0]);
    }
};

/// A result, with a report of how it was computed.
template <class T> struct Reported : T { Report report; };

/// Gradients in the points of both sides of a Gram.
struct Gradients {
    Matrix a, b;
};

/// A loss, and its gradient in the points if that was asked for.
struct Loss {
    double loss;
    Matrix gradient;
};

namespace detail {

// The options of one C call, and any exception of its callbacks. Every C function takes its inputs, its options
// and its outputs in that order, so each method below wraps a whole family of them.
class Call {
  public:
    explicit Call(const Options &options) : options_(options), handle_(detail::make<Native>(dk_options_new)) {
        for (const auto &[name, numbers, texts] : options.settings_) {
            // A list of one is the same as dk_options_set_number or dk_options_set_text.
            check(texts ? dk_options_set_texts(get(), name.c_str(), CTexts(*texts), texts->size())
                        : dk_options_set_numbers(get(), name.c_str(), numbers.data(), numbers.size()));
        }
        if (options.on_progress || options.on_warning) check(dk_options_set_progress(get(), progress, this));
        if (options.on_warning) check(dk_options_set_warning(get(), warning, this));
    }
    Call(const Call &) = delete;
    dk_options *get() const { return handle_.get(); }

    // Calls function(inputs..., options, &handle).
    template <class Made, class Function, class... Inputs> Made make(Function function, const Inputs &...inputs) {
        typename Made::c_type *handle = nullptr;
        const dk_status status = function(inputs..., get(), &handle);
        Made made(handle);
        finish(status);
        return made;
    }

    // Calls function(inputs..., options, &matrix).
    template <class Function, class... Inputs> Matrix fill(Matrix result, Function function, const Inputs &...inputs) {
        const auto out = strided<dk_matrix_mut>(result);
        finish(function(inputs..., get(), &out));
        return result;
    }

    // Calls function(inputs..., options, &matrix, &report).
    template <class Function, class... Inputs>
    Reported<Matrix> report(Matrix result, Function function, const Inputs &...inputs) {
        const auto out = strided<dk_matrix_mut>(result);
        Report done = make<Report>([&](auto options, auto made) { return function(inputs..., options, &out, made); });
        return {std::move(result), std::move(done)};
    }

    void finish(dk_status status) const {
        if (thrown_) std::rethrow_exception(thrown_);
        check(status);
    }

  private:
    using Native = Handle<dk_options, dk_options_free>;

    // No exception may unwind through the library. Returns whether the call should go on.
    template <class Callback> bool shield(Callback callback) noexcept {
        try {
            return !thrown_ && callback();
        } catch (...) {
            thrown_ = std::current_exception();
            return false;
        }
    }
    static std::int32_t progress(void *user_data, const char *stage, double fraction) noexcept {
        auto &call = *static_cast<Call *>(user_data);
        return !call.shield([&] { return !call.options_.on_progress || call.options_.on_progress(stage, fraction); });
    }
    static void warning(void *user_data, const char *message) noexcept {
        auto &call = *static_cast<Call *>(user_data);
        call.shield([&] { return call.options_.on_warning(message), true; });
    }

    const Options &options_;
    Native handle_;
    std::exception_ptr thrown_;
};

} // namespace detail

/// Bags of weighted points, made by a Context.
class Bags : public detail::Handle<dk_bags, dk_bags_free> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Bags(dk_bags *owned) noexcept : Handle(owned) {}
    std::size_t size() const { return dk_bags_count(get()); }
    std::size_t point_count() const { return dk_bags_point_count(get()); }
    std::size_t dim() const { return dk_bags_dim(get()); }
    Matrix points() const {
        Matrix copy(point_count(), dim());
        const auto out = detail::strided<dk_matrix_mut>(copy);
        check(dk_bags_points(get(), &out));
        return copy;
    }
    /// For each entry of count bags, bag after bag: the position of its item, and its weight.
    Matrix entries() const {
        Matrix copy(point_count(), 2);
        const auto out = detail::strided<dk_matrix_mut>(copy);
        check(dk_bags_entries(get(), &out));
        return copy;
    }
    Report describe() const { return detail::make<Report>(dk_bags_describe, get()); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_bags_to_bytes, get()); }
    static Bags from_bytes(const void *data, std::size_t size) {
        return detail::make<Bags>(dk_bags_from_bytes, data, size);
    }
};

/// Your own kernel matrix, from `Context::precomputed`. It stands for the bags in a fit or a prediction.
struct Precomputed {
    /// A bag of one point for each row, which is how the library takes the matrix.
    Bags rows;
};

namespace detail {

// A parameter that takes bags or a kernel matrix.
struct Compared {
    Compared(const Bags &given) : bags(given) {}
    Compared(const Precomputed &kernel) : bags(kernel.rows), precomputed(true) {}
    const Bags &bags;
    bool precomputed = false;
};

} // namespace detail

/// A kernel between two points, or between two bags.
class Kernel : public detail::Handle<dk_kernel, dk_kernel_free> {
  public:
    using Handle::Handle;
    static Kernel gaussian(double bandwidth) { return detail::make<Kernel>(dk_kernel_gaussian, bandwidth); }
    /// From text such as "matern52(2)" or "0.5*cauchy(1) + linear". `docs/kernels.md` lists the families.
    static Kernel parse(std::string_view notation) {
        return detail::make<Kernel>(dk_kernel_parse, detail::to_text(notation).c_str());
    }
    static Kernel sum(const detail::Borrowed<Kernel> &terms, const detail::Weights &weights = {}) {
        return detail::make<Kernel>(dk_kernel_sum, terms.data(), detail::checked(weights, terms.size()), terms.size());
    }
    friend Kernel operator+(const Kernel &first, const Kernel &second) { return sum({first, second}); }
    friend Kernel operator*(double weight, const Kernel &kernel) { return sum({kernel}, std::vector<double>{weight}); }
    /// The text that `parse` reads back exactly.
    std::string notation() const { return describe().text("kernel"); }
    Report describe() const { return detail::make<Report>(dk_kernel_describe, get()); }
};

/// An outcome for each bag: a range of texts, of bools or of numbers, or a matrix with a column for each output.
class Labels : public detail::Handle<dk_labels, dk_labels_free> {
  public:
    using Handle::Handle;
    template <class Values, class = detail::Table<Values>> Labels(const Values &values) : Labels(from(values)) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || detail::has<detail::Text, T>>>
    Labels(std::initializer_list<T> values) : Labels(from(values)) {}

    /// Joins the labels to named bags by these ids, which are texts or numbers.
    template <class Range = std::vector<std::string_view>> void set_ids(const Range &ids) {
        check(dk_labels_set_ids(get(), detail::CTexts(ids), std::size(ids)));
    }
    template <class Range = std::vector<std::string_view>> void set_output_names(const Range &names) {
        check(dk_labels_set_output_names(get(), detail::CTexts(names), std::size(names)));
    }
    /// No split inside a fit separates the bags of a group.
    void set_groups(const Labels &groups) { check(dk_labels_set_groups(get(), groups.get())); }
    /// A weight above 0 for each bag in the loss.
    void set_weights(const Labels &weights) { check(dk_labels_set_weights(get(), weights.get())); }
    /// The fold that tests each bag in `cross_validate`: texts, numbers with a column for each round, or bools for
    /// one split that tests the bags that are true.
    void set_folds(const Labels &folds) { check(dk_labels_set_folds(get(), folds.get())); }

  private:
    template <class Values> static Labels from(const Values &values) {
        if constexpr (detail::has<detail::Texts, Values>) {
            return detail::make<Labels>(dk_labels_texts, detail::CTexts(values), std::size(values));
        } else if constexpr (detail::has<detail::Flags, Values>) {
            const detail::List<std::int32_t> flags(values);
            return detail::make<Labels>(dk_labels_flags, flags.data(), flags.size());
        } else {
            return detail::make<Labels>(dk_labels_numbers, View(values).get());
        }
    }
};

/// A distance between bags, with all that it chose from data.
class Comparison : public detail::Handle<dk_comparison, dk_comparison_free> {
  public:
    using Handle::Handle;
    Report describe() const { return detail::make<Report>(dk_comparison_describe, get()); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_comparison_to_bytes, get()); }
    static Comparison from_bytes(const void *data, std::size_t size) {
        return detail::make<Comparison>(dk_comparison_from_bytes, data, size);
    }
};

/// A fitted map from bags to vectors of one length, whose inner products approximate the Gram.
class Landmarks : public detail::Handle<dk_landmarks, dk_landmarks_free> {
  public:
    using Handle::Handle;
    /// The length of an embedding.
    std::size_t size() const { return static_cast<std::size_t>(describe().number("landmarks")); }
    Report describe() const { return detail::make<Report>(dk_landmarks_describe, get()); }
    void save(const std::filesystem::path &path) const {
        check(dk_landmarks_save(get(), detail::to_path(path).c_str()));
    }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_landmarks_to_bytes, get()); }
    static Landmarks load(const std::filesystem::path &path) {
        return detail::make<Landmarks>(dk_landmarks_load, detail::to_path(path).c_str());
    }
    static Landmarks from_bytes(const void *data, std::size_t size) {
        return detail::make<Landmarks>(dk_landmarks_from_bytes, data, size);
    }
};

/// The embeddings of bags that come in chunks. Bags of one name are parts of one bag.
class ChunkedEmbeddings {
  public:
    /// `embedded` is `Context::embed` of `chunk`. Bags keep only relative weights, so weighted and count bags need
    /// `totals`, the total weight of each part. A chunk that is refused changes nothing.
    void add(const Bags &chunk, const Matrix &embedded, const detail::Weights &totals = {}) {
        const Report facts = chunk.describe();
        if (!facts.contains("names")) throw Error(DK_ERROR_DATA, "the bags of a chunk need names or ids");
        if (!totals && (facts.number("weighted") != 0 || facts.contains("items")))
            throw Error(DK_ERROR_DATA, "weighted or count bags forget their total weights, so a chunk needs totals");
        const auto names = facts.texts("names");
        const auto amounts = totals.value_or(facts.numbers("sizes"));
        detail::check_length(amounts.size(), names.size(), "totals");
        detail::check_length(embedded.rows(), names.size(), "embeddings");
        if (!names_.empty()) detail::check_length(embedded.cols(), width_, "values in each embedding");
        const auto usable = [](double total) { return total > 0 && std::isfinite(total); };
        if (!std::all_of(amounts.begin(), amounts.end(), usable))
            throw Error(DK_ERROR_DATA, "the totals of a chunk must be finite and above 0");
        width_ = embedded.cols();
        for (std::size_t part = 0; part < names.size(); ++part) {
            const std::size_t row = row_of(names[part]);
            const double share = amounts[part] / (totals_[row] += amounts[part]);
            for (std::size_t col = 0; col < width_; ++col) {
                double &mean = means_[row * width_ + col];
                mean += share * (embedded(part, col) - mean);
            }
        }
    }
    /// The bags so far, in order of first appearance.
    const std::vector<std::string> &names() const noexcept { return names_; }
    /// A row for each of `names()`.
    Matrix embeddings() const {
        Matrix rows(names_.size(), width_);
        std::copy(means_.begin(), means_.end(), rows.data());
        return rows;
    }

  private:
    std::size_t row_of(const std::string &name) {
        const auto [place, is_new] = rows_.try_emplace(name, names_.size());
        if (is_new) {
            names_.push_back(name);
            totals_.push_back(0);
            means_.resize(names_.size() * width_);
        }
        return place->second;
    }

    std::size_t width_ = 0;
    std::unordered_map<std::string, std::size_t> rows_;
    std::vector<std::string> names_;
    std::vector<double> totals_, means_;
};

/// A fitted map of points to the unit sphere.
class Encoder : public detail::Handle<dk_encoder, dk_encoder_free> {
  public:
    // Not inherited, or `{}` in the place of options could also mean this class.
    explicit Encoder(dk_encoder *owned) noexcept : Handle(owned) {}
    Kernel kernel() const { return detail::make<Kernel>(dk_encoder_kernel, get()); }
    /// A table's items, each as a bag of one point. Their Gram under `kernel()` is the learned item kernel.
    Bags items() const { return detail::make<Bags>(dk_encoder_items, get()); }
    Report describe() const { return detail::make<Report>(dk_encoder_describe, get()); }
    void save(const std::filesystem::path &path) const { check(dk_encoder_save(get(), detail::to_path(path).c_str())); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_encoder_to_bytes, get()); }
    static Encoder load(const std::filesystem::path &path) {
        return detail::make<Encoder>(dk_encoder_load, detail::to_path(path).c_str());
    }
    static Encoder from_bytes(const void *data, std::size_t size) {
        return detail::make<Encoder>(dk_encoder_from_bytes, data, size);
    }
};

/// A fitted classifier or regression.
class Model : public detail::Handle<dk_model, dk_model_free> {
  public:
    using Handle::Handle;
    /// A classifier's classes, in the order of its predictions.
    std::vector<std::string> classes() const { return describe().texts("classes"); }
    std::size_t prediction_width(const Options &options = {}) const {
        std::size_t width = 0;
        check(dk_prediction_width(get(), detail::Call(options).get(), &width));
        return width;
    }
    /// The predictions for the training bags; with the option "held_out", by fits that left each out.
    Matrix fitted(const Options &options = {}) const {
        const auto bags = static_cast<std::size_t>(describe().number("bags"));
        return detail::Call(options).fill({bags, prediction_width(options)}, dk_model_fitted, get());
    }
    Encoder encoder() const { return detail::make<Encoder>(dk_model_encoder, get()); }
    Report describe() const { return detail::make<Report>(dk_model_describe, get()); }
    void save(const std::filesystem::path &path) const { check(dk_model_save(get(), detail::to_path(path).c_str())); }
    std::vector<std::byte> to_bytes() const { return detail::to_bytes(dk_model_to_bytes, get()); }
    static Model load(const std::filesystem::path &path) {
        return detail::make<Model>(dk_model_load, detail::to_path(path).c_str());
    }
    static Model from_bytes(const void *data, std::size_t size) {
        return detail::make<Model>(dk_model_from_bytes, data, size);
    }
};

/// Threads and a device. Many threads may share one, and what it makes may outlive it.
class Context : public detail::Handle<dk_context, dk_context_free> {
    using Call = detail::Call;
    using Compared = detail::Compared;
    using Weights = detail::Weights;

  public:
    using Handle::Handle;
    Context() : Context(Options()) {}
    explicit Context(const Options &options) : Context(Call(options).make<Context>(dk_context_new)) {}
    Context(std::initializer_list<Options::Setting> settings) : Context(Options(settings)) {}
    Report describe() const { return detail::make<Report>(dk_context_describe, get()); }

    /// A bag for each matrix of a range. Each is anything that makes a View, with a row for each point.
    template <class Range = std::vector<View>>
    Bags bags(const Range &matrices, const Options &options = {}, const Weights &weights = {}) const {
        std::vector<View> views;
        std::vector<dk_matrix> layouts;
        std::size_t rows = 0;
        for (auto &&matrix : matrices) {
            layouts.push_back(*views.emplace_back(std::forward<decltype(matrix)>(matrix)).get());
            rows += layouts.back().rows;
        }
        return Call(options).make<Bags>(dk_bags_from_matrices, get(), layouts.data(), layouts.size(),
                                        detail::checked(weights, rows));
    }
    /// Bag i is the rows from offsets[i] up to offsets[i + 1].
    Bags bags_by_offsets(const View &points, const detail::List<std::uint64_t> &offsets, const Options &options = {},
                         const Weights &weights = {}) const {
        if (offsets.empty()) throw Error(DK_ERROR_ARGUMENT, "there are no offsets");
        return Call(options).make<Bags>(dk_bags_new, get(), points.get(), offsets.data(), offsets.size() - 1,
                                        detail::checked(weights, points.get()->rows));
    }
    /// Groups the rows by their ids, which are texts or numbers, in order of first appearance.
    template <class Range = std::vector<std::string_view>>
    Bags bags_by_id(const View &points, const Range &ids, const Options &options = {},
                    const Weights &weights = {}) const {
        const detail::Ids keys(ids, points.get()->rows);
        const double *each = detail::checked(weights, points.get()->rows);
        return keys.texts()
                   ? Call(options).make<Bags>(dk_bags_from_text_ids, get(), points.get(), keys.texts(), each)
                   : Call(options).make<Bags>(dk_bags_from_number_ids, get(), points.get(), keys.numbers(), each);
    }
    /// Count bags from a bags x items matrix.
    Bags count_bags(const View &counts, const Options &options = {}, const ItemSpace &space = {}) const {
        return Call(options).make<Bags>(dk_count_bags_dense, get(), counts.get(), given(space.coordinates),
                                        given(space.kernel));
    }
    /// The same from a sparse matrix in one of the DK_SPARSE_ layouts. Without counts, each entry counts 1.
    Bags count_bags(std::int32_t layout, std::size_t n_bags, std::size_t n_items,
                    const detail::List<std::uint64_t> &bags, const detail::List<std::uint64_t> &items,
                    const Weights &counts = {}, const Options &options = {}, const ItemSpace &space = {}) const {
        const std::size_t entries = layout == DK_SPARSE_CSR ? items.size() : bags.size();
        detail::check_length(bags.size(), layout == DK_SPARSE_CSR ? n_bags + 1 : entries, "values in bags");
        detail::check_length(items.size(), layout == DK_SPARSE_CSC ? n_items + 1 : entries, "values in items");
        return Call(options).make<Bags>(dk_count_bags_sparse, get(), layout, n_bags, n_items, entries, bags.data(),
                                        items.data(), detail::checked(counts, entries), given(space.coordinates),
                                        given(space.kernel));
    }
    /// The same from a long table, whose ids are texts or numbers.
    template <class BagIds = std::vector<std::string_view>, class ItemIds = std::vector<std::string_view>>
    Bags count_bags_by_id(const BagIds &bag_ids, const ItemIds &item_ids, const Weights &counts = {},
                          const Options &options = {}, const ItemSpace &space = {}) const {
        const auto rows = static_cast<std::size_t>(std::size(bag_ids));
        const detail::Ids bags(bag_ids, rows), items(item_ids, rows);
        return Call(options).make<Bags>(dk_count_bags_from_ids, get(), rows, bags.texts(), bags.numbers(),
                                        items.texts(), items.numbers(), detail::checked(counts, rows),
                                        given(space.coordinates), given(space.kernel));
    }
    Bags subset(const Bags &from, const detail::List<std::size_t> &positions) const {
        return detail::make<Bags>(dk_bags_subset, get(), from.get(), positions.data(), positions.size());
    }
    /// A kernel matrix with a row for each bag and a column for each training bag. With the option "feature_names",
    /// its columns are matched to the "bag_names" of the training matrix.
    Precomputed precomputed(const View &kernel, const Options &options = {}) const {
        std::vector<std::uint64_t> offsets{0};
        while (offsets.size() <= kernel.get()->rows) offsets.push_back(offsets.size());
        return {bags_by_offsets(kernel, offsets, options)};
    }
    /// The same bags with one more covariate, such as age. `values` is matched to the bags as labels are.
    Bags with_covariate(const Bags &a, std::string_view name, const Labels &values) const {
        return detail::make<Bags>(dk_bags_with_covariate, get(), a.get(), detail::to_text(name).c_str(), values.get());
    }
    Precomputed with_covariate(const Precomputed &a, std::string_view name, const Labels &values) const {
        return {with_covariate(a.rows, name, values)};
    }

    Kernel fit_kernel(const Bags &a, const Options &options = {}) const {
        return Call(options).make<Kernel>(dk_fit_kernel, get(), a.get());
    }
    Reported<Matrix> gram(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return gram(kernel, a, a, options);
    }
    Reported<Matrix> gram(const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).report({a.size(), b.size()}, dk_gram, get(), kernel.get(), a.get(), other(a, b));
    }
    /// Writes the Gram to a strided matrix of float or double, such as Eigen's, that has its shape already.
    template <class Out>
    Report gram_into(Out &&out, const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        const auto layout = detail::strided<dk_matrix_mut>(out);
        return Call(options).make<Report>([&](auto native, auto report) {
            return dk_gram(get(), kernel.get(), a.get(), other(a, b), native, &layout, report);
        });
    }
    /// A Gram for each kernel, in one pass over the pairs of points.
    Reported<std::vector<Matrix>> grams(const detail::Borrowed<Kernel> &kernels, const Bags &a, const Bags &b,
                                        const Options &options = {}) const {
        std::vector<Matrix> results(kernels.size(), Matrix(a.size(), b.size()));
        std::vector<dk_matrix_mut> outs;
        for (Matrix &result : results) outs.push_back(detail::strided<dk_matrix_mut>(result));
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_grams(get(), kernels.data(), kernels.size(), a.get(), other(a, b), native, outs.data(), report);
        });
        return {std::move(results), std::move(done)};
    }
    Reported<Matrix> self_terms(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return Call(options).report({a.size(), 1}, dk_self_terms, get(), kernel.get(), a.get());
    }
    Reported<Matrix> distances(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return distances(kernel, a, a, options);
    }
    Reported<Matrix> distances(const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).report({a.size(), b.size()}, dk_distances, get(), kernel.get(), a.get(), other(a, b));
    }

    /// The gradient of sum(upstream * gram(kernel, a)) in the points.
    Reported<Matrix> gram_backward(const Kernel &kernel, const Bags &a, const View &upstream,
                                   const Options &options = {}) const {
        return Call(options).report({a.point_count(), a.dim()}, [&](auto native, auto out, auto report) {
            return dk_gram_backward(get(), kernel.get(), a.get(), nullptr, upstream.get(), native, out, nullptr,
                                    report);
        });
    }
    /// The gradients of sum(upstream * gram(kernel, a, b)) in the points of each side.
    Reported<Gradients> gram_backward(const Kernel &kernel, const Bags &a, const Bags &b, const View &upstream,
                                      const Options &options = {}) const {
        Gradients both{{a.point_count(), a.dim()}, {b.point_count(), b.dim()}};
        const dk_matrix_mut outs[] = {detail::strided<dk_matrix_mut>(both.a), detail::strided<dk_matrix_mut>(both.b)};
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_gram_backward(get(), kernel.get(), a.get(), b.get(), upstream.get(), native, outs, outs + 1,
                                    report);
        });
        return {std::move(both), std::move(done)};
    }
    Reported<Loss> entropy_loss(const Kernel &inner, const Kernel &outer, const Bags &a,
                                const Options &options = {}) const {
        return loss({}, inner, outer, a, options);
    }
    Reported<Loss> entropy_loss_and_gradient(const Kernel &inner, const Kernel &outer, const Bags &a,
                                             const Options &options = {}) const {
        return loss({a.point_count(), a.dim()}, inner, outer, a, options);
    }
    /// How distinct the bags are: the spectrum, entropies and variances of their kernel matrix.
    Report diagnostics(const Kernel &inner, const Kernel &outer, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Report>(dk_diagnostics, get(), inner.get(), outer.get(), a.get());
    }

    /// `method` is "sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density" or "hausdorff".
    Comparison fit_comparison(const Bags &a, std::string_view method, const Options &options = {}) const {
        return Call(options).make<Comparison>(dk_fit_comparison, get(), a.get(), detail::to_text(method).c_str());
    }
    Matrix compare(const Comparison &comparison, const Bags &a, const Options &options = {}) const {
        return compare(comparison, a, a, options);
    }
    Matrix compare(const Comparison &comparison, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).fill({a.size(), b.size()}, dk_compare, get(), comparison.get(), a.get(), other(a, b));
    }
    Landmarks fit_landmarks(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Landmarks>(dk_fit_landmarks, get(), kernel.get(), a.get());
    }
    /// A row for each bag, whose inner products approximate the Gram.
    Reported<Matrix> embed(const Landmarks &landmarks, const Bags &a, const Options &options = {}) const {
        return Call(options).report({a.size(), landmarks.size()}, dk_embed, get(), landmarks.get(), a.get());
    }

    /// With the option "when_stopped" set to "keep", `on_progress` returning false gives the encoder so far.
    Encoder fit_encoder(const Bags &a, const Options &options = {}) const {
        return Call(options).make<Encoder>(dk_fit_encoder, get(), a.get());
    }
    /// A copy of the encoder, trained on until it has had the option "steps" in all, or the number last asked for.
    Encoder resume_encoder(const Encoder &encoder, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Encoder>(dk_resume_encoder, get(), encoder.get(), a.get());
    }
    Bags encode(const Encoder &encoder, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Bags>(dk_encode, get(), encoder.get(), a.get());
    }
    Model fit_model(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Model>(dk_fit_model, a, options, labels.get(), nullptr);
    }
    Model fit_model(const Bags &a, const Labels &labels, const Encoder &encoder, const Options &options = {}) const {
        return study<Model>(dk_fit_model, a, options, labels.get(), encoder.get());
    }
    /// A row for each bag: the outputs of a regression, or an index into `model.classes()`. The option "type" gives
    /// probabilities, scores, intervals or novelty.
    Matrix predict(const Model &model, Compared a, const Options &options = {}) const {
        if (a.precomputed && model.describe().text("method") != "precomputed")
            throw Error(DK_ERROR_ARGUMENT, "the model was fitted to bags, so it cannot predict from a kernel matrix");
        return Call(options).fill({a.bags.size(), model.prediction_width(options)}, dk_predict, get(), model.get(),
                                  a.bags.get());
    }
    /// The name of each bag's predicted class.
    std::vector<std::string> classify(const Model &model, Compared a, const Options &options = {}) const {
        const auto classes = model.classes();
        if (options.contains("type")) throw Error(DK_ERROR_OPTION, "classify takes no \"type\"; use predict");
        std::vector<std::string> names;
        for (double index : predict(model, a, options).values())
            names.push_back(classes[static_cast<std::size_t>(index)]);
        return names;
    }

    /// How well `fit_model` with these arguments would predict new bags. `docs/validation.md` lists the entries.
    Report cross_validate(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Report>(dk_cross_validate, a, options, labels.get(), nullptr);
    }
    Report cross_validate(const Bags &a, const Labels &labels, const Encoder &encoder,
                          const Options &options = {}) const {
        return study<Report>(dk_cross_validate, a, options, labels.get(), encoder.get());
    }
    /// Each point's pull on its bag's score: the rows of `a.points()` or `a.entries()`, and a column for each class
    /// or output.
    Matrix explain(const Model &model, const Bags &a, const Options &options = {}) const {
        const Report facts = model.describe();
        const auto width =
            facts.contains("classes") ? model.classes().size() : static_cast<std::size_t>(facts.number("outputs"));
        return Call(options).fill({a.point_count(), width}, dk_explain, get(), model.get(), a.get());
    }
    /// The "importance" of each feature, and the "covariate_importance" of each covariate.
    Report feature_importance(const Model &model, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Report>(dk_feature_importance, get(), model.get(), a.get());
    }
    /// Kernel PCA: the bags' "coordinates", the share that each axis "explained", and on request the "distances".
    Report map_bags(Compared a, const Options &options = {}) const {
        return study<Report>(dk_map_bags, a, options, nullptr);
    }
    Report map_bags(const Bags &a, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_map_bags, a, options, encoder.get());
    }
    /// Whether two bags come from one distribution: a "statistic", its "null" values and a "p_value".
    Report test_bags(const Bags &pair, const Options &options = {}) const {
        return study<Report>(dk_test_bags, pair, options, nullptr);
    }
    Report test_bags(const Bags &pair, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_test_bags, pair, options, encoder.get());
    }
    /// Like `test_bags`, for whether the bags differ by their labels.
    Report test_groups(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Report>(dk_test_groups, a, options, labels.get(), nullptr);
    }
    Report test_groups(const Bags &a, const Labels &labels, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_test_groups, a, options, labels.get(), encoder.get());
    }

  private:
    // Calls function(context, bags, inputs..., options, &handle), with the method that a kernel matrix needs.
    template <class Made, class Function, class... Inputs>
    Made study(Function function, Compared a, const Options &options, const Inputs &...inputs) const {
        Call call(options);
        if (a.precomputed) {
            if (options.contains("method")) throw Error(DK_ERROR_OPTION, "a precomputed kernel takes no \"method\"");
            check(dk_options_set_text(call.get(), "method", "precomputed"));
        }
        return call.make<Made>(function, get(), a.bags.get(), inputs...);
    }

    static const dk_matrix *given(const std::optional<View> &view) { return view ? view->get() : nullptr; }

    // NULL halves the work when both sides are one object.
    static const dk_bags *other(const Bags &a, const Bags &b) { return &a == &b ? nullptr : b.get(); }

    Reported<Loss> loss(Matrix gradient, const Kernel &inner, const Kernel &outer, const Bags &a,
                        const Options &options) const {
        Loss result{0, std::move(gradient)};
        const auto out = detail::strided<dk_matrix_mut>(result.gradient);
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_entropy_loss(get(), inner.get(), outer.get(), a.get(), native, &result.loss,
                                   out.rows == 0 ? nullptr : &out, report);
        });
        return {std::move(result), std::move(done)};
    }
};

} // namespace distkern

#endif
