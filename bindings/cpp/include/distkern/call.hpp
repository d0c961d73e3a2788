// Options, reports, and one call of a C function with them. Part of <distkern.hpp>.
#ifndef DISTKERN_CALL_HPP
#define DISTKERN_CALL_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "matrix.hpp"

namespace distkern {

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
            } else if constexpr (detail::has<detail::Text, T> || detail::has<detail::Notation, T>) {
                texts_.emplace(1, detail::to_text(value));
            } else if constexpr (detail::has<detail::Texts, T> || detail::has<detail::Notations, T>) {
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

/// One axis of a report's entry. `labels` is empty, or has a text for each position.
struct Dimension {
    std::string name;
    std::size_t size;
    std::vector<std::string> labels;
};

/// A report's entry with its axes. The last runs along the columns, and the others down the rows.
struct Array : Matrix {
    std::vector<Dimension> shape;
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
    double number(std::string_view name) const { return only(name, numbers(name)); }
    std::size_t count(std::string_view name) const { return static_cast<std::size_t>(number(name)); }
    std::string text(std::string_view name) const { return only(name, texts(name)); }
    /// Any entry of numbers. One without axes is a single row.
    Array array(std::string_view name) const {
        dk_shape found;
        check(dk_report_shape(get(), detail::to_text(name).c_str(), &found));
        std::vector<Dimension> shape;
        std::size_t rows = 1;
        for (const dk_dimension *axis = found.dimensions; shape.size() < found.rank; ++axis) {
            shape.push_back({axis->name, axis->len, {axis->labels, axis->labels + (axis->labels ? axis->len : 0)}});
            if (shape.size() < found.rank) rows *= axis->len;
        }
        return {matrix(name, rows), std::move(shape)};
    }
    /// An entry's numbers, divided among this many rows.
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
    template <class T> static T only(std::string_view name, std::vector<T> values) {
        detail::check_length(values.size(), 1, ("value in \"" + std::string(name) + '"').c_str());
        return std::move(values[0]);
    }
};

/// The "false_positive_rate" and "true_positive_rate" at each "threshold". Scores of NaN are left out.
inline Report roc_curve(const detail::List<double> &scores, const std::vector<bool> &positive) {
    detail::check_length(positive.size(), scores.size(), "flags, one for each score");
    const detail::List<std::int32_t> flags(positive);
    return detail::make<Report>(dk_roc_curve, scores.data(), flags.data(), flags.size());
}

/// A table's name in an error, and the names of its columns.
struct Columns {
    std::string owner;
    std::vector<std::string> names;
};

/// Throws unless all the tables have the `wanted` columns or, with none, the same ones in any order.
inline void check_columns(const std::vector<Columns> &tables, const std::vector<std::string> &wanted = {}) {
    std::vector<const char *> names, owners, needed;
    std::vector<std::uint64_t> offsets{0};
    for (const Columns &table : tables) {
        for (const std::string &name : table.names) names.push_back(name.c_str());
        owners.push_back(table.owner.c_str());
        offsets.push_back(names.size());
    }
    for (const std::string &name : wanted) needed.push_back(name.c_str());
    check(
        dk_check_columns(names.data(), offsets.data(), owners.data(), owners.size(), needed.data(), needed.size()));
}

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

} // namespace distkern

#endif
